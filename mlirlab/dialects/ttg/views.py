"""Views of shared memory. They copy nothing: a write through one shows in all the others."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.tt.batch import agreed
from mlirlab.dialects.tt.dialect import CONVERSION, TakesBatches
from mlirlab.dialects.ttg.dialect import MemDescType, shared, ttg
from mlirlab.dialects.ttg.memory import MemDesc
from mlirlab.ir import (
    MAY_FAIL,
    MOVES_DATA,
    PURE,
    Array,
    Evaluator,
    IntegerType,
    Ints32,
    Operand,
    Operands,
    Result,
    Shape,
)
from mlirlab.ir.types import is_permutation


def _example(view: str, block: str) -> str:
    return f"""
        %c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %t = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
        %buffer = ttg.local_alloc %t : (tensor<2x4xi32>) -> {shared("2x4xi32")}
        %view = $OP %buffer{view} : {shared("2x4xi32")} -> {shared(block)}
        %seen = ttg.local_load %view : {shared(block)} -> tensor<{block}>
    """


class View(TakesBatches):
    traits = PURE | MOVES_DATA
    syntax = f"$source {CONVERSION}"
    source: Operand[MemDescType]
    result: Result[MemDescType]

    @property
    def whole(self) -> Shape:
        return self.source.type.block.shape

    @property
    def shape(self) -> Shape:
        return self.result.type.block.shape

    def verify(self) -> None:
        source, result = self.source.type.block, self.result.type.block
        self.require(source.element == result.element, f"a view of {source.element} cannot hold {result.element}")

    def require_shape(self, shape: Shape) -> None:
        self.require(shape == self.shape, f"the view has the shape {list(shape)}, but its type says {list(self.shape)}")

    def window(self, buffer: MemDesc, offsets: Sequence[Array | int]) -> MemDesc:
        """The box that starts there. The result's type leaves out leading sizes of 1."""
        starts = [offset if isinstance(offset, int) else int(agreed(offset)) for offset in offsets]
        sizes = (1,) * (len(self.whole) - len(self.shape)) + self.shape
        if not all(0 <= start <= whole - size for start, size, whole in zip(starts, sizes, self.whole)):
            raise MLIRError(f"a view of {list(sizes)} at {starts} is out of bounds for the shape {list(self.whole)}")
        box = tuple(slice(start, start + size) for start, size in zip(starts, sizes))
        return buffer.view(buffer.cells[box].reshape(self.shape))

    def require_window(self, offset_count: int) -> None:
        rank = len(self.whole)
        self.require(offset_count == rank, f"expected {rank} offsets, found {offset_count}")
        self.require(len(self.shape) <= rank, "a view cannot have more dimensions than its source")


@ttg.op("memdesc_index", MAY_FAIL)
class MemDescIndex(View):
    """One slice along the first dimension, such as one stage of a pipelined loop's buffer."""

    syntax = f"$source[$index] {CONVERSION}"
    other_syntax = (f"$source, $index {CONVERSION}",)
    example = _example("[%c1]", "4xi32")
    index: Operand[IntegerType]

    def verify(self) -> None:
        super().verify()
        self.require(self.whole, "a buffer with no dimensions cannot be indexed")
        self.require_shape(self.whole[1:] or (1,))

    def semantics(self) -> Evaluator:
        zeros = [0] * (len(self.whole) - 1)
        return lambda buffer, index: self.window(buffer, [index, *zeros])


@ttg.op("memdesc_subslice", MAY_FAIL)
class MemDescSubslice(View):
    """The box that starts at these constant offsets, and has the shape of the result."""

    syntax = f"$source$offsets {CONVERSION}"
    example = _example("[0, 2]", "2x2xi32")
    offsets: Ints32

    def verify(self) -> None:
        super().verify()
        self.require_window(len(self.offsets))

    def semantics(self) -> Evaluator:
        return lambda buffer: self.window(buffer, self.offsets)


@ttg.op("memdesc_subview", MAY_FAIL)
class MemDescSubview(View):
    """The box that starts at these offsets. In 2025 it was split into `memdesc_index` and `memdesc_subslice`."""

    syntax = f"$source[$offsets] {CONVERSION}"
    example = _example("[%c1, %c0]", "2xi32")
    offsets: Operands[IntegerType]

    def verify(self) -> None:
        super().verify()
        self.require_window(len(self.offsets))

    def semantics(self) -> Evaluator:
        return self.window


@ttg.op("memdesc_trans")
class MemDescTrans(View):
    """Dimension `i` of the view is dimension `order[i]` of the source."""

    example = _example(" {order = array<i32: 1, 0>}", "4x2xi32")
    order: Ints32

    def verify(self) -> None:
        super().verify()
        self.require(is_permutation(self.order, len(self.whole)), "order must name each dimension once")
        self.require_shape(tuple(self.whole[dim] for dim in self.order))

    def semantics(self) -> Evaluator:
        return lambda buffer: buffer.view(buffer.cells.transpose(self.order))


@ttg.op("memdesc_reshape")
class MemDescReshape(View):
    """The same elements, in the same order, in another shape."""

    example = _example("", "4x2xi32")

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type.block, self.result.type.block
        self.require(source.size == result.size, f"the source has {source.size} elements, but the view {result.size}")

    def semantics(self) -> Evaluator:
        return lambda buffer: buffer.view(buffer.cells.reshape(self.shape))
