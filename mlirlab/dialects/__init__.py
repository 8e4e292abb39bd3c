"""A module or package per dialect, named as the dialect is. Each is imported when its first op is met."""

from pkgutil import iter_modules

from mlirlab.ir.registry import provide
from mlirlab.syntax.old_forms import provide_old_forms

# Where else a dialect's ops go by: older prefixes, and names with no prefix at all.
_OTHER_PREFIXES = {
    "builtin": ("module", "unrealized_conversion_cast"),
    "func": ("return", "call", "call_indirect", "builtin"),
    "stablehlo": ("mhlo",),
    "chlo": ("mhlo",),
    "tensor": ("linalg",),
    "linalg": ("tensor",),
    "iree_tensor_ext": ("flow",),
    "flow": ("iree_input",),
    "hal": ("iree_input",),
    "util": ("iree_input",),
    "iree_encoding": ("iree_linalg_ext",),
    "bufferization": ("memref",),
    "ttg": ("triton_gpu", "tt"),
    "ttng": ("triton_nvidia_gpu",),
    "amdg": ("amdgpu",),
}

_names = [module.name for module in iter_modules(__path__) if module.name not in ("families", "std")]
for _name in _names:
    provide(f"{__name__}.{_name}", _name)
for _name in _names:
    provide(f"{__name__}.{_name}", *_OTHER_PREFIXES.get(_name, ()))
provide_old_forms(f"{__name__}.std")
