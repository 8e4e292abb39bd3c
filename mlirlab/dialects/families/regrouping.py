"""What `collapse_shape` and `expand_shape` share, on tensors and on memrefs."""

import math

from mlirlab.diagnostics import plural
from mlirlab.ir import (
    DYNAMIC,
    REARRANGES,
    IntLists,
    Operand,
    Result,
    Shape,
    ShapedType,
    TensorType,
)
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import MovesElements


def _product(sizes: list[int]) -> int:
    return DYNAMIC if DYNAMIC in sizes else math.prod(sizes)


class Regrouping(MovesElements, ViewLike):
    """Each group of `reassociation` lists the dimensions of the expanded side that make one of the collapsed side."""

    traits = REARRANGES
    syntax = "$source $reassociation attr-dict : type($source) into type($result)"
    source: Operand[TensorType]
    reassociation: IntLists
    result: Result[TensorType]

    def collapsed(self, shape: Shape) -> Shape:
        return tuple(_product([shape[axis] for axis in group]) for group in self.reassociation)

    def verify_groups(self, expanded: ShapedType) -> None:
        groups = self.reassociation
        self.require(expanded.ranked, f"{expanded} has no rank")
        if not groups:
            self.require(set(expanded.shape) <= {1, DYNAMIC}, f"{expanded} must hold one element to match a 0-d tensor")
        elif not all(groups) or [axis for group in groups for axis in group] != list(range(expanded.rank)):
            raise self.error(f"the groups must list the {plural(expanded.rank, 'dimension')} of {expanded} in order")

    def verify_sides(self, expanded: ShapedType, collapsed: ShapedType) -> None:
        self.verify_groups(expanded)
        expected = expanded.with_shape(self.collapsed(expanded.shape))
        if expected.element != collapsed.element or not shapes_agree(expected.shape, collapsed.shape):
            raise self.error(f"these groups turn {expanded} into {expected}, but the other type is {collapsed}")
