"""Comparing elements, and choosing between them."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.arith.choices import RELATIONS
from mlirlab.dialects.stablehlo import arithmetic
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, kind_of
from mlirlab.dialects.stablehlo.attributes import COMPARISON_TYPES, DIRECTIONS, enum
from mlirlab.dialects.stablehlo.dialect import TYPES, stablehlo
from mlirlab.dialects.stablehlo.elementwise import Binary, Elementwise, Predicate, SameType
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.operators import Max, Min
from mlirlab.ir import (
    Array,
    IntegerType,
    Op,
    Operand,
    Shape,
    TensorType,
    Type,
    i1,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import MasksPoison
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.syntax import OpState, Parser, Printer


@stablehlo.op("compare")
class Compare(Binary, Predicate):
    """Compares elements. With TOTALORDER, NaNs and the two zeros have their own places in the order."""

    syntax = f"$comparison_direction, $lhs, $rhs{{? , $compare_type ?}} {TYPES}"
    other_syntax = (f"($lhs, $rhs) {TYPES}",)
    example = with_samples("%r = stablehlo.compare LT, %u, %v, FLOAT : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>")
    comparison_direction: Annotated[str, enum("comparison_direction", DIRECTIONS)]
    compare_type: Annotated[str, enum("comparison_type", COMPARISON_TYPES)] | None = None

    @property
    def is_total(self) -> bool:
        return self.compare_type == "TOTALORDER" and kind_of(self.lhs.type.element) == FLOAT

    def refusal(self) -> str | None:
        if self.is_quantized:
            return super().refusal()
        is_ordering = self.comparison_direction not in ("EQ", "NE")
        if is_ordering and isinstance(self.element, IntegerType) and self.element != i1:
            contrary = "SIGNED" if is_unsigned(self.element) else "UNSIGNED"
            if self.compare_type == contrary:
                return f"the comparison type {contrary} does not fit {self.element}"
        return None

    def evaluator(self) -> ArrayFunction:
        relation, element = RELATIONS[self.comparison_direction.lower()], self.element
        if self.is_total:
            return lambda *pair: relation(*(arithmetic.total_order_key(value, element) for value in pair))
        return relation


class SelectionTypes(SameType):
    """The types of the condition and of the result, or else a function type."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token == "(":
            return super().parse(parser, state)
        condition = parser.type()
        parser.expect(",")
        state.types = [parser.type()]
        parser.check_types([state.fields[name] for name in self.names], [condition, *state.types * 2])

    def print(self, printer: Printer, op: Op) -> None:
        pred, on_true, on_false = op.operands
        if on_true.type == on_false.type == op.result.type:
            printer.write(printer.types([pred, op.result]))
        else:
            super().print(printer, op)


@stablehlo.op("select")
class Select(Elementwise, MasksPoison):
    """The second operand where the first holds, and the third elsewhere. The first may be a scalar."""

    syntax = "$pred, $on_true, $on_false attr-dict : SelectionTypes($pred, $on_true, $on_false)"
    example = with_samples("%r = stablehlo.select %mask, %x, %y : tensor<3xi1>, tensor<3xf32>")
    formula = "{} ? {} : {}"
    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]

    def shape_rule(self, *shapes: Shape) -> Shape:
        pred, *choices = shapes
        return self.common_shape(choices if pred == () else shapes)

    def result_elements(self) -> Sequence[Type]:
        return [self.on_true.type.element]

    def verify(self) -> None:
        self.require(self.pred.type.element == i1, f"expected the condition to hold i1, but it is {self.pred.type}")
        self.require_one_element_type(self.on_true, self.on_false)

    def evaluator(self) -> ArrayFunction:
        return numerics.select

    def poisoned_lanes(self, values: Sequence[Array], masks: Sequence[Array]) -> Array:
        return masks[0] | np.where(values[0], masks[1], masks[2])


@stablehlo.op("clamp")
class Clamp(Elementwise):
    """`min(max(operand, low), high)`. The bounds may be scalars."""

    syntax = "$min, $operand, $max attr-dict : SameType($min, $operand, $max)"
    example = with_samples(
        "%r = stablehlo.clamp %zero, %signed, %one : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>"
    )
    min: Operand[TensorType]
    operand: Operand[TensorType]
    max: Operand[TensorType]

    def shape_rule(self, *shapes: Shape) -> Shape:
        low, operand, high = shapes
        return self.common_shape([operand, *(bound for bound in (low, high) if bound != ())])

    def evaluator(self) -> ArrayFunction:
        greater, lesser = Max.functions[kind_of(self.element)], Min.functions[kind_of(self.element)]
        return lambda low, operand, high: lesser(greater(operand, low), high)
