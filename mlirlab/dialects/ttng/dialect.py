from mlirlab.ir import DEVICE_CODE, Dialect

ttng = Dialect("ttng", also=["triton_nvidia_gpu"], traits=DEVICE_CODE)
