"""Formulas on whole tensors, which build StableHLO ops."""

from collections.abc import Sequence
from typing import Any

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects import tensor
from mlirlab.dialects.families.slices import static
from mlirlab.ir import TensorType, Type, Value, index
from mlirlab.ir.attributes import constant_attribute
from mlirlab.passes.hlo.operators import Operators
from mlirlab.rewrite import Builder


def constant(build: Builder, number: Any, element: Type, shape: Sequence[int] = ()) -> Value:
    return build(hlo.Constant, value=constant_attribute(number, TensorType(tuple(shape), element)))


def size_list(build: Builder, sizes: Sequence[tensor.Size]) -> Value:
    """As the operand of a `dynamic_` op."""
    values = [tensor.size_value(build, size) for size in sizes]
    return build(tensor.FromElements, values, type=TensorType((len(values),), index))


def broadcast(build: Builder, value: Value, dims: Sequence[int], sizes: Sequence[tensor.Size], **hints: Any) -> Value:
    type = value.type.with_shape(static(sizes))
    if type.is_static:
        return build(hlo.BroadcastInDim, value, broadcast_dimensions=dims, type=type)
    shape = size_list(build, sizes)
    return build(hlo.DynamicBroadcastInDim, value, shape, broadcast_dimensions=dims, type=type, **hints)


class Term(Operators):
    """A tensor. All terms of one formula have the same `sizes`, to which Python numbers are broadcast."""

    def __init__(self, build: Builder, value: Value, sizes: Sequence[tensor.Size] | None = None) -> None:
        self.build, self.value, self.element = build, value, value.type.element
        self.sizes = tensor.sizes_of(build, value) if sizes is None else sizes

    def beside(self, value: Value) -> "Term":
        return Term(self.build, value, self.sizes)

    def like(self, number: Any) -> "Term":
        if isinstance(number, Term):
            return number
        if self.value.type.is_static:
            return self.beside(constant(self.build, number, self.element, self.value.type.shape))
        return self.beside(broadcast(self.build, constant(self.build, number, self.element), (), self.sizes))

    def apply(self, cls: Any, *others: Any, **fields: Any) -> "Term":
        return self.beside(self.build(cls, self.value, *(self.like(other).value for other in others), **fields))

    def binary(self, name: str, lhs: Any, rhs: Any) -> Any:
        return self.like(lhs).apply(f"stablehlo.{name}", rhs)

    def compare(self, direction: str, other: Any) -> Any:
        return self.apply(hlo.Compare, other, comparison_direction=direction)

    def choose(self, if_true: Any, if_false: Any) -> "Term":
        model = if_true if isinstance(if_true, Term) else if_false
        return self.apply(hlo.Select, model.like(if_true), model.like(if_false))

    def to(self, element: Type, cls: Any = hlo.Convert) -> "Term":
        return self if element == self.element else self.apply(cls, type=self.value.type.with_element(element))

    def __neg__(self) -> "Term":
        return self.apply(hlo.Neg)

    def __abs__(self) -> "Term":
        return self.apply(hlo.Abs)

    def __pow__(self, exponent: Any) -> "Term":
        return self.apply(hlo.Sqrt) if exponent == 0.5 else self.apply(hlo.Pow, exponent)
