"""Taking a window out of a tensor, and putting one in."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import memref
from mlirlab.dialects.families.slices import WINDOW, Windowed, static
from mlirlab.dialects.memref.views import subview_type
from mlirlab.dialects.scf.parallel import Forall, InParallel
from mlirlab.dialects.tensor.dialect import tensor
from mlirlab.dialects.tensor.elements import MATRIX
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    REARRANGES,
    Array,
    Evaluator,
    MemRefType,
    Operand,
    Result,
    ShapedType,
    TensorType,
    Type,
    Value,
)
from mlirlab.rewrite import BufferBuilder, Bufferizable, Builder
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues, ViewLike
from mlirlab.runtime.interfaces import UpdatesDestination
from mlirlab.runtime.numerics import slices


def take_slice(
    source: Array, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int], kept: list[int]
) -> np.ndarray:
    """A view of the window, with only the dimensions in `kept`."""
    window = source[slices(offsets, sizes, strides, source.shape)]
    return window if len(kept) == window.ndim else window.reshape([window.shape[axis] for axis in kept])


def put_slice(
    source: Array,
    dest: np.ndarray,
    offsets: Sequence[int],
    sizes: Sequence[int],
    strides: Sequence[int],
    kept: list[int],
) -> np.ndarray:
    window = take_slice(dest, offsets, sizes, strides, kept)
    if window.shape != source.shape:
        raise MLIRError(f"the source has the shape {list(source.shape)}, but the slice has {list(window.shape)}")
    window[...] = source
    return dest


def subview(build: Builder, whole: Value, op: Windowed, part: ShapedType) -> Value:
    """The op's window of a memref, with the dimensions that `part` has."""
    window = op.offsets, op.sizes, op.strides
    type = subview_type(whole.type_as(MemRefType), *window, op.kept_dims(part))
    view = build(memref.SubView, whole, *window, type=type)
    view.name = "subview"
    return view


@tensor.op("extract_slice", PURE | MAY_FAIL | REARRANGES)
class ExtractSlice(Windowed, ViewLike, Bufferizable):
    """The window with these offsets, sizes and strides. The result type may drop dimensions of size 1."""

    syntax = f"$source{WINDOW} attr-dict : type($source) to type($result)"
    example = f"""
        {MATRIX}
        %right = tensor.extract_slice %t[0, 1] [2, 2] [1, 1] : tensor<2x3xi32> to tensor<2x2xi32>
    """
    operand_order = ("source",)
    source: Operand[TensorType]
    result: Result[TensorType]

    def infer(self) -> Type | None:
        return None if self.results else self.source.type.with_shape(static(self.sizes))

    def verify(self) -> None:
        self.verify_window(self.source.type, self.result.type)
        self.verify_bounds(self.source.type)

    def viewed_box(self, given: OperandValues) -> Sequence[range] | None:
        return given.box(self.offsets, self.sizes, self.strides)

    def bufferize(self, build: BufferBuilder) -> Value:
        return subview(build, build.buffer(self.source), self, self.result.type)

    def semantics(self) -> Evaluator:
        kept = self.kept_dims(self.result.type)
        return lambda source, offsets, sizes, strides: take_slice(source, offsets, sizes, strides, kept)


class SliceInsertion(Windowed, MemoryAccess, Bufferizable):
    syntax = f"$source into $dest{WINDOW} attr-dict : type($source) into type($dest)"
    operand_order = ("source", "dest")
    source: Operand[TensorType]
    dest: Operand[TensorType]

    def verify(self) -> None:
        self.verify_window(self.dest.type, self.source.type)
        self.verify_bounds(self.dest.type)

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def written_operands(self) -> Sequence[Value]:
        return [self.dest]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, given.box(self.offsets, self.sizes, self.strides) if operand is self.dest else None)]

    def semantics(self) -> Evaluator:
        kept = self.kept_dims(self.source.type)
        return lambda source, dest, offsets, sizes, strides: put_slice(source, dest, offsets, sizes, strides, kept)


@tensor.op("insert_slice", PURE | MAY_FAIL)
class InsertSlice(SliceInsertion, UpdatesDestination):
    """A copy of the destination with one window replaced."""

    example = f"""
        {MATRIX}
        %zeros = arith.constant dense<0> : tensor<2xi32>
        %changed = tensor.insert_slice %zeros into %t[0, 1] [2, 1] [1, 1] : tensor<2xi32> into tensor<2x3xi32>
    """
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.dest.type

    def bufferize(self, build: BufferBuilder) -> Sequence[Value]:
        build.op(memref.Copy, build.buffer(self.source), subview(build, build.destinations[0], self, self.source.type))
        return build.destinations


@tensor.op("parallel_insert_slice", PURE | MAY_FAIL)
class ParallelInsertSlice(SliceInsertion):
    """Writes one iteration's window into a shared output of `scf.forall`."""

    example = Forall.example

    def verify(self) -> None:
        loop = self.parent.parent if isinstance(self.parent, InParallel) else None
        if not isinstance(loop, Forall):
            raise self.error("this can only stand in scf.forall.in_parallel")
        self.require(self.dest in loop.shared_outs, "the destination must be one of the loop's shared_outs")
        super().verify()
