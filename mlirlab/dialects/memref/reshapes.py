"""Views that merge or split dimensions."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.regrouping import Regrouping
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.memref.dialect import MATRIX, memref
from mlirlab.dialects.memref.expanding import Expanding
from mlirlab.dialects.memref.layouts import Layout, follows_from, known_sizes
from mlirlab.dialects.memref.metadata import Dim
from mlirlab.ir import DYNAMIC, MAY_FAIL, PURE, Evaluator, MemRefType, Operand, Result, Shape, Type
from mlirlab.ir.types import row_major_strides, times
from mlirlab.runtime.interfaces import ClaimsSizes
from mlirlab.runtime.memory import MemRef

Groups = Sequence[Sequence[int]]


def is_collapsible(layout: Layout, groups: Groups, certainly: bool = False) -> bool:
    """Whether each group's elements are evenly spaced. Unless `certainly`, a ? is taken to be what it must."""
    for group in groups:
        axes = [axis for axis in group if layout.sizes[axis] != 1]
        for outer, inner in zip(axes, axes[1:]):
            pair = layout.strides[outer], times(layout.sizes[inner], layout.strides[inner])
            has_gap = certainly if DYNAMIC in pair else pair[0] != pair[1]
            if has_gap:
                return 0 in layout.sizes
    return True


class BufferRegrouping(Regrouping, ClaimsSizes):
    traits = PURE | MAY_FAIL
    source: Operand[MemRefType]  # type: ignore[assignment]
    result: Result[MemRefType]  # type: ignore[assignment]

    def strides(self, source: Layout, sizes: Shape) -> Shape:
        raise NotImplementedError

    def layout(self, source: Layout, sizes: Shape) -> Layout:
        return Layout(source.offset, sizes, self.strides(source, sizes))

    def type_with(self, sizes: Shape) -> MemRefType:
        source = self.source.type
        if source.layout is None:
            return source.with_shape(sizes)
        return self.layout(Layout.of_type(source), sizes).as_type(source)

    def claims_sizes(self) -> bool:
        return not self.source.type.is_static

    def verify_layout(self) -> None:
        result = self.result.type
        expected = self.type_with(result.shape)
        if not follows_from(Layout.of_type(result), Layout.of_type(expected)):
            raise self.error(f"expected the result type {expected}, found {result}")


@memref.op("collapse_shape")
class CollapseShape(BufferRegrouping):
    """Merges each group of neighbouring dimensions into one. There must be no gaps between them."""

    example = f"{MATRIX}\n%flat = memref.collapse_shape %m [[0, 1]] : memref<4x6xf32> into memref<24xf32>"

    def strides(self, source: Layout, sizes: Shape) -> Shape:
        """A group steps as its innermost dimension does, leaving out those of size 1."""
        strides = []
        for group in self.reassociation:
            axis = next((axis for axis in reversed(group) if source.sizes[axis] != 1), group[0])
            may_be_unit = source.sizes[axis] == DYNAMIC and axis != group[0]
            strides.append(DYNAMIC if may_be_unit else source.strides[axis])
        return tuple(strides)

    def infer(self) -> Type | None:
        self.verify_groups(self.source.type)
        return None if self.results else self.type_with(self.collapsed(self.source.type.shape))

    def verify(self) -> None:
        source = self.source.type
        self.verify_sides(source, self.result.type)
        has_no_gaps = is_collapsible(Layout.of_type(source), self.reassociation)
        self.require(has_no_gaps, f"the dimensions of {source} have gaps between them", hint="copy it first")
        self.verify_layout()

    def semantics(self) -> Evaluator:
        def collapse(source: MemRef) -> MemRef:
            if not is_collapsible(Layout.of(source), self.reassociation):
                raise MLIRError(f"the dimensions of {source} have gaps between them")
            return source.window(*self.layout(Layout.of(source), self.collapsed(source.shape)))

        return collapse


@memref.op("expand_shape")
class ExpandShape(BufferRegrouping, Expanding):
    """Splits each dimension into a group of dimensions."""

    example = f"""{MATRIX}
%deep = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 2, 3] : memref<4x6xf32> into memref<4x2x3xf32>"""
    dim_op = Dim

    def strides(self, source: Layout, sizes: Shape) -> Shape:
        within = (row_major_strides([sizes[axis] for axis in group]) for group in self.reassociation)
        strides = [times(stride, step) for stride, steps in zip(source.strides, within) for step in steps]
        return tuple(strides) if self.reassociation else (1,) * len(sizes)

    def infer(self) -> Type | None:
        return None if self.results else self.type_with(static(self.output_shape))

    def verify(self) -> None:
        result = self.result.type
        self.verify_sides(result, self.source.type)
        sizes = static(self.output_shape)
        self.require(result.admits(sizes), f"output_shape {list(self.output_shape)} does not match {result}")
        self.verify_layout()

    def semantics(self) -> Evaluator:
        def expand(source: MemRef, output_shape: Sequence[int]) -> MemRef:
            sizes = known_sizes(output_shape)
            if self.collapsed(sizes) != source.shape:
                raise MLIRError(f"the shape {list(source.shape)} cannot be split into {list(sizes)}")
            return source.window(*self.layout(Layout.of(source), sizes))

        return expand
