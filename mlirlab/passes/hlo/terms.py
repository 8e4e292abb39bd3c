"""Formulas on whole tensors, which build StableHLO ops."""

from __future__ import annotations

from collections.abc import Sequence

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects import tensor
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.stablehlo.elementwise import Binary
from mlirlab.ir import Array, Op, TensorType, Type, Value, index
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo.operators import Operators
from mlirlab.rewrite import Builder


def constant(build: Builder, number: Array | float, element: Type, shape: Sequence[int] = ()) -> Value:
    return hlo.constant(build, number, TensorType(tuple(shape), element))


def size_list(build: Builder, sizes: Sequence[tensor.Size]) -> Value:
    """As the operand of a `dynamic_` op."""
    values = [tensor.size_value(build, size) for size in sizes]
    return build(tensor.FromElements, values, type=TensorType((len(values),), index))


def broadcast(
    build: Builder, value: Value, dims: Sequence[int], sizes: Sequence[tensor.Size], stays: Sequence[int] = ()
) -> Value:
    """`stays` lists the dynamic dimensions that are known not to be stretched."""
    type = value.type_as(TensorType).with_shape(static(sizes))
    if type.is_static:
        return build(hlo.BroadcastInDim, value, broadcast_dimensions=dims, type=type)
    return build(
        hlo.DynamicBroadcastInDim,
        value,
        size_list(build, sizes),
        broadcast_dimensions=dims,
        known_nonexpanding_dimensions=stays or None,
        type=type,
    )


class Term(Operators):
    """A tensor. All terms of one formula have the same `sizes`, to which Python numbers are broadcast."""

    def __init__(self, build: Builder, value: Value, sizes: Sequence[tensor.Size] | None = None) -> None:
        self.build, self.value = build, value
        self.tensor_type, self.element = value.type_as(TensorType), scalar_of(value.type)
        self.sizes = tensor.sizes_of(build, value) if sizes is None else sizes

    def beside(self, value: Value) -> Term:
        return Term(self.build, value, self.sizes)

    def like(self, number: Term | float) -> Term:
        if isinstance(number, Term):
            return number
        if self.tensor_type.is_static:
            return self.beside(constant(self.build, number, self.element, self.tensor_type.shape))
        return self.beside(broadcast(self.build, constant(self.build, number, self.element), (), self.sizes))

    def apply(self, op: type[Op], *others: Term | float) -> Term:
        return self.beside(self.build(op, self.value, *(self.like(other).value for other in others)))

    def binary(self, op: type[Binary], lhs: Term | float, rhs: Term | float) -> Term:
        return self.like(lhs).apply(op, rhs)

    def compare(self, direction: str, other: Term | float) -> Term:
        return self.beside(self.build(hlo.Compare, self.value, self.like(other).value, comparison_direction=direction))

    def choose(self, if_true: Term | float, if_false: Term | float) -> Term:
        """One of the two must be a term, which gives the other its type."""
        model = next(choice for choice in (if_true, if_false) if isinstance(choice, Term))
        return self.apply(hlo.Select, model.like(if_true), model.like(if_false))

    def to(self, element: Type, op: type[Op] = hlo.Convert) -> Term:
        if element == self.element:
            return self
        return self.beside(self.build(op, self.value, type=self.tensor_type.with_element(element)))

    def __neg__(self) -> Term:
        return self.apply(hlo.Neg)

    def __abs__(self) -> Term:
        return self.apply(hlo.Abs)

    def __pow__(self, exponent: Term | float) -> Term:
        return self.apply(hlo.Sqrt) if exponent == 0.5 else self.apply(hlo.Pow, exponent)
