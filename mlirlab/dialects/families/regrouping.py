"""What `collapse_shape` and `expand_shape` share, on tensors and on memrefs."""

import math
from collections.abc import Sequence
from typing import ClassVar

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import arith
from mlirlab.dialects.families.slices import static
from mlirlab.ir import (
    DYNAMIC,
    REARRANGES,
    IntLists,
    Mixed,
    Op,
    Operand,
    Result,
    Shape,
    ShapedType,
    TensorType,
    Value,
    i64,
    shape_of,
)
from mlirlab.ir.attributes import DenseArray
from mlirlab.ir.types import shapes_agree
from mlirlab.rewrite import Builder
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import MovesElements
from mlirlab.syntax import OpState, Upgradable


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


class Expanding(Regrouping, Upgradable):
    syntax = "$source $reassociation output_shape [$output_shape] attr-dict : type($source) into type($result)"
    other_syntax = (Regrouping.syntax,)
    dim_op: ClassVar[type[Op]]  # gives a dynamic size of its source
    output_shape: Mixed

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until 2024 there was no `output_shape`: a group had one dynamic size at most, found by division."""
        if "output_shape" in state.fields or "static_output_shape" in state.attributes or not state.types:
            return
        if state.is_generic:
            if not state.operands:
                raise MLIRError("the operand source is missing")
            groups = cls.schema.fields["reassociation"].kind.read(state.attributes.get("reassociation", ()))
            sizes = cls._implied_sizes(state, state.operands[0], groups)
            state.operands += [size for size in sizes if isinstance(size, Value)]
            state.attributes["static_output_shape"] = DenseArray(i64, static(sizes))
        else:
            state.fields["output_shape"] = cls._implied_sizes(
                state, state.fields["source"], state.fields["reassociation"]
            )

    @classmethod
    def _implied_sizes(cls, state: OpState, source: Value, groups: Sequence[Sequence[int]]) -> list[int | Value]:
        shape = shape_of(state.types[0]) if state.types else ()
        sizes: list[int | Value] = [1 if size == DYNAMIC else size for size in shape]
        build = Builder(state.block, location=state.location)
        for axis, (whole, group) in enumerate(zip(shape_of(source.type), groups)):
            dynamic = [inner for inner, size in enumerate(shape) if inner in group and size == DYNAMIC]
            if len(dynamic) > 1:
                raise MLIRError("a group with several dynamic sizes needs an output_shape")
            if not dynamic:
                continue
            known = math.prod(size for inner, size in enumerate(shape) if inner in group and size != DYNAMIC) or 1
            if whole != DYNAMIC:
                sizes[dynamic[0]] = whole // known
                continue
            total = build(cls.dim_op, source, arith.constant(build, axis))
            sizes[dynamic[0]] = total if known == 1 else build(arith.DivUI, total, arith.constant(build, known))
        return sizes
