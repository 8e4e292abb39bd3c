"""Shows that a kernel's undefined values did not matter, without running it again.

An undefined f32 is a NaN here. Sums, products and `maximumf` hand a NaN on, as do ops that only move elements. So if a
kernel does nothing else with floats and has written no NaN, then nothing undefined has reached memory. One op that
could swallow a NaN, such as a comparison or `maxnumf`, leaves the question to runtime/replay.py.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from mlirlab.dialects import arith, bufferization, iree_linalg_ext, linalg, memref, scf, tensor, vector
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.iree_tensor_ext import DispatchTensorLoad, DispatchTensorStore, DispatchTensorType
from mlirlab.ir import Array, BranchLike, CallLike, Function, MemRefType, Op, ScalarType, element_of, f32, scalar_of
from mlirlab.ir.traits import BROADCASTS, MOVES_DATA, REARRANGES
from mlirlab.runtime.interfaces import MakesEmpty, MovesElements
from mlirlab.runtime.undefined import UndefinedValues

_ARITHMETIC = arith.AddF, arith.SubF, arith.MulF, arith.DivF, arith.MaximumF, arith.MinimumF, vector.FMA
_CONTROL = scf.For, scf.Forall, vector.Mask, linalg.Structured, BranchLike, Yielding, arith.Select
_MOVING = (
    *(MovesElements, vector.Insert, vector.InsertStridedSlice, vector.FromElements, vector.ToElements, vector.Shuffle),
    *(vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore, vector.TransferWrite),
    *(memref.Load, memref.Store, memref.SubView, memref.Cast, memref.AssumeAlignment, memref.Dim),
    *(bufferization.ToBuffer, memref.Copy, iree_linalg_ext.MapStore),
    *(tensor.InsertSlice, tensor.ParallelInsertSlice, tensor.Dim, DispatchTensorLoad, DispatchTensorStore),
)


class NegativeNans(UndefinedValues):
    """Unwritten memory holds the same NaN. The sign makes it a change if the kernel stores one of its own there."""

    def contents(self, op: Op, element: ScalarType, sentinels: Array) -> Array:
        contents = super().contents(op, element, sentinels)
        return np.negative(contents) if element == f32 else contents


def nan_clears(
    suspects: Iterable[Op], kernel: Function, before: Sequence[np.ndarray], after: Sequence[np.ndarray]
) -> bool:
    """`before` and `after` are the bytes of the bindings, in a run with `NegativeNans`."""
    are_nans = all(isinstance(op, MakesEmpty) and element_of(op.result.type) == f32 for op in suspects)
    return are_nans and all(map(_keeps_nans, kernel.body.walk())) and not any(map(_has_new_nan, before, after))


def _keeps_nans(op: Op) -> bool:
    buffers = [value.type for value in op.results if isinstance(value.type, MemRefType | DispatchTensorType)]
    if any(type.element != f32 for type in buffers):  # it might show a NaN as something else
        return False
    if isinstance(op, CallLike):
        return False
    if all(element_of(value.type) != f32 for value in op.operands):
        return True
    if isinstance(op, vector.Contraction | vector.OuterProduct | vector.Reduction | vector.MultiDimReduction):
        return op.kind == "add" and scalar_of(op.result.type) == f32
    return op.has(REARRANGES | BROADCASTS | MOVES_DATA) or isinstance(op, (*_ARITHMETIC, *_CONTROL, *_MOVING))


def _has_new_nan(before: np.ndarray, after: np.ndarray) -> bool:
    old, new = (data[: data.size - data.size % f32.dtype.itemsize].view(np.uint32) for data in (before, after))
    return bool(np.isnan(new[old != new].view(np.float32)).any())
