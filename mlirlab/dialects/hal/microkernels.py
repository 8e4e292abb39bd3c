"""The microkernels that IREE links into its CPU kernels: C functions for the innermost loops of data tiling.

Each buffer is a memref or, once the caller is an `llvm.func`, an address. Its offset and strides count elements.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.ir import FloatType, IntegerType, ScalarType
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

_F16, _BF16, _F32 = map(FloatType, ("f16", "bf16", "f32"))
_I8, _I16, _I32 = map(IntegerType, (8, 16, 32))

# The lowest byte of the flags tells the element types.
_TYPE_MASK = 0xFF
_MMT4D_TYPES: dict[int, tuple[ScalarType, ScalarType, ScalarType]] = {
    1: (_F32, _F32, _F32),
    2: (_I8, _I8, _I32),
    3: (_F16, _F16, _F32),
    4: (_F16, _F16, _F16),
    5: (_BF16, _BF16, _F32),
    6: (_BF16, _BF16, _BF16),
    7: (_I16, _I16, _I32),
    9: (_I16, _I8, _I32),
}
_ACCUMULATE = 0x100


def _tiles(run: Run, type: ScalarType, place: Sequence[MemRef | int], shape: Sequence[int]) -> MemRef:
    """`place` is a buffer, an offset and the stride of the first axis. The other axes have no gaps."""
    buffer, offset, stride = place
    assert not isinstance(offset, MemRef) and not isinstance(stride, MemRef)
    strides = [stride, *row_major_strides(shape[1:])]
    if not isinstance(buffer, MemRef):
        return run.state(AddressSpace).memref_at(buffer, type.dtype, offset, shape, strides)
    return MemRef(buffer.buffer.view(type.dtype), offset, shape, strides, buffer.allocation)


def _mmt4d(run: Run, *arguments: int) -> Sequence[RuntimeValue]:
    """`linalg.mmt4d`. Floats are summed in f32, and rounded to a narrower result only at the end."""
    m, n, k, m0, n0, k0, flags = map(int, arguments[9:16])
    if flags & _TYPE_MASK not in _MMT4D_TYPES:
        raise CannotRun(f"mlirlab has no iree_uk_mmt4d for the element types {flags & _TYPE_MASK}")
    lhs_type, rhs_type, out_type = _MMT4D_TYPES[flags & _TYPE_MASK]
    wide = np.float32 if isinstance(out_type, FloatType) else np.int32
    lhs = _tiles(run, lhs_type, arguments[0:3], [m, k, m0, k0]).array.astype(wide)
    rhs = _tiles(run, rhs_type, arguments[3:6], [n, k, n0, k0]).array.astype(wide)
    out = _tiles(run, out_type, arguments[6:9], [m, n, m0, n0])
    total = np.tensordot(lhs, rhs, ([1, 3], [1, 3])).transpose(0, 2, 1, 3)
    if flags & _ACCUMULATE:
        total = total + out.array.astype(wide)
    out.part_to_write(...)[...] = total
    return [np.int32(0)]


MICROKERNELS: dict[str, Callable[..., Sequence[RuntimeValue]]] = {"iree_uk_mmt4d": _mmt4d}
