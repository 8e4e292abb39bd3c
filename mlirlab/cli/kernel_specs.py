"""Makes the Jupyter kernels of one server load the magics as they start, and writes nothing into a user's profile."""

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager

LOAD_MAGICS = "--IPKernelApp.extra_extensions=mlirlab.magics"


class WithMagics(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        spec = super().get_kernel_spec(kernel_name)
        if "ipykernel_launcher" in spec.argv:
            spec.argv = [*spec.argv, LOAD_MAGICS]
        return spec
