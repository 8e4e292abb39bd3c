"""What all StableHLO ops share: one shape rule that infers types, verifies, and checks dynamic sizes at run time."""

from collections.abc import Callable, Iterable, Sequence, Sized
from typing import ClassVar, TypeVar

import numpy as np

from mlirlab.dialects.families.shapes import shape_text
from mlirlab.ir import (
    DYNAMIC,
    PURE,
    Array,
    Dialect,
    Evaluator,
    IndexType,
    IntegerType,
    ScalarType,
    Shape,
    ShapedType,
    TensorType,
    Type,
    Value,
    element_of,
    i1,
    shape_of,
)
from mlirlab.ir.fields import MANY
from mlirlab.ir.types import scalar_of, shapes_agree
from mlirlab.runtime.interfaces import ClaimsSizes
from mlirlab.runtime.numerics import check_shape

stablehlo = Dialect("stablehlo", also=["mhlo"], constant="stablehlo.constant")
mhlo = Dialect("mhlo")  # for the ops that StableHLO did not take over
stablehlo.not_modelled("""
    all_gather all_reduce all_to_all collective_broadcast collective_permute collective_reduce reduce_scatter
    cross-replica-sum infeed outfeed send recv async_start async_update async_done uniform_quantize uniform_dequantize
    bitcast domain fusion trace stochastic_convert sparse_dot minimum_broadcast_shapes
""")

TYPES = "attr-dict : functional-type"

Item = TypeVar("Item")


class TensorOp(ClaimsSizes):
    """A subclass defines `shape_rule` and `evaluator`. The rule and the evaluator take one argument per operand field.

    The rule checks the operands' shapes, in which sizes may be dynamic, and returns the result's, or a list of them.
    """

    traits = PURE
    takes_sizes: ClassVar[bool] = False  # the values of an operand decide the shape of the result
    shape_rule: ClassVar[Callable[..., Shape | list[Shape]]]

    def evaluator(self) -> Evaluator:
        raise NotImplementedError

    def result_elements(self) -> Sequence[Type]:
        return [element_of(self.operands[0].type)]

    def declared_elements(self) -> Sequence[Type]:
        """For an op whose result may have any element type."""
        return [element_of(value.type) for value in self.results or self.operands[:1]]

    @property
    def element(self) -> ScalarType:
        """The element type of the first operand, for an op that is not quantized."""
        return scalar_of(self.operands[0].type)

    @property
    def result_element(self) -> ScalarType:
        return scalar_of(self.results[0].type)

    @property
    def is_quantized(self) -> bool:
        return not all(isinstance(element_of(value.type), ScalarType) for value in (*self.operands, *self.results))

    def infer(self) -> Sequence[Type] | None:
        if (self.results and self.is_quantized) or not are_ranked(self.operands):
            return None
        shapes = self._result_shapes([shape_of(operand.type) for operand in self.operands])
        return [TensorType(shape, element) for shape, element in zip(shapes, self.result_elements())]

    def _result_shapes(self, flat: list[Shape]) -> list[Shape]:
        parts = ((field, flat[field.span(self)]) for field in self.schema.operands)
        shapes = self.shape_rule(*(part if field.arity == MANY else part[0] for field, part in parts))
        return shapes if isinstance(shapes, list) else [shapes]

    def refusal(self) -> str | None:
        return "quantized types are not supported" if self.is_quantized else None

    def claims_sizes(self) -> bool:
        return self.takes_sizes or not all(value.type.is_static for value in (*self.operands, *self.results))

    def semantics(self) -> Evaluator:
        compute = self.evaluator()
        if not self.claims_sizes():
            return compute
        field_count = len(self.schema.operands)  # the regions come after these

        def checked(*arguments: Array | tuple[Array, ...]) -> object:
            arrays: list[Array] = []
            for argument in arguments[:field_count]:
                arrays += argument if isinstance(argument, tuple) else [argument]
            for shape, result in zip(self._result_shapes([np.shape(array) for array in arrays]), self.results):
                if DYNAMIC not in shape:
                    check_shape(shape, result.type.dtype)
            return compute(*arguments)

        return checked

    # Checks for shape rules.

    def common_shape(self, shapes: Iterable[Sequence[int]], what: str = "the operands") -> Shape:
        """The one shape that all these stand for, with every size that any of them knows."""
        shapes = list(shapes)
        self.require(shapes, "it needs at least one operand")
        common = tuple(shapes[0])
        for shape in shapes[1:]:
            if not shapes_agree(common, shape):
                raise self.error(f"{what} must match, but have the sizes {shape_text(common)} and {shape_text(shape)}")
            common = tuple(map(max, common, shape))  # DYNAMIC is below every size
        return common

    def require_dims(self, dims: Sequence[int], rank: int, what: str) -> None:
        if len(set(dims)) != len(dims) or not all(0 <= dim < rank for dim in dims):
            raise self.error(f"expected {what} to be distinct dimensions below the rank {rank}, found {list(dims)}")

    def require_length(self, length: int, **lists: Sized) -> None:
        for name, items in lists.items():
            self.require(len(items) == length, f"expected {name} to have {length} entries, found {len(items)}")

    def require_scalars(self, shapes: Iterable[Shape], what: str) -> None:
        for shape in shapes:
            self.require(shape == (), f"expected {what} to have rank 0, found the shape {shape_text(shape)}")

    def require_one_element_type(self, *values: Value) -> None:
        if self.is_quantized:
            return
        for value in values[1:]:
            if element_of(value.type) != element_of(values[0].type):
                raise self.error(
                    f"{values[0]} and {value} must hold one element type, but are {values[0].type} and {value.type}",
                    hint="use stablehlo.convert",
                )

    def require_integers(self, *values: Value) -> None:
        for value in values:
            element = element_of(value.type)
            is_integer = isinstance(element, IntegerType | IndexType) and element != i1
            self.require(is_integer, f"expected {value} to hold integers, but it is {value.type}")


def are_ranked(values: Iterable[Value]) -> bool:
    return all(isinstance(value.type, ShapedType) and value.type.ranked for value in values)


def pick(items: Sequence[Item], positions: Iterable[int]) -> tuple[Item, ...]:
    return tuple(items[position] for position in positions)


def others(rank: int, *dims: Sequence[int]) -> tuple[int, ...]:
    """The dimensions that none of these lists names."""
    return tuple(dim for dim in range(rank) if not any(dim in listed for listed in dims))


def replaced(items: Sequence[Item], position: int, item: Item) -> tuple[Item, ...]:
    return (*items[:position], item, *items[position + 1 :])


def ceil_division(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor


def along(values: Array, dim: int, rank: int) -> Array:
    """A vector as an array that varies only along `dim`."""
    return np.reshape(values, replaced((1,) * rank, dim, len(values)))
