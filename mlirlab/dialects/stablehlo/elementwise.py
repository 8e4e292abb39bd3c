"""The family of ops that compute each element from the elements at the same position. Nothing broadcasts.

Its members are in operators.py, functions.py, choices.py and conversions.py.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from mlirlab.dialects.stablehlo import arithmetic
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, FLOAT, INTEGER, kind_of, part_of
from mlirlab.dialects.stablehlo.dialect import TensorOp
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    ELEMENTWISE,
    PURE,
    FunctionType,
    HasFormula,
    Op,
    Operand,
    Result,
    Shape,
    TensorType,
    Type,
    element_of,
    i1,
    like,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.syntax import Directive, OpState, Parser, Printer


class SameType(Directive):
    """One type for the named operands and the result, or else a function type."""

    def operand_types(self, result: Type) -> list[Type]:
        return [result] * len(self.names)

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token == "(":
            signature = parser.function_type()
        else:
            result = parser.type()
            signature = FunctionType(tuple(self.operand_types(result)), (result,))
        parser.check_types([state.fields[name] for name in self.names], signature.inputs)
        state.types = list(signature.results)

    def print(self, printer: Printer, op: Op) -> None:
        inputs = [operand.type for operand in op.operands]
        is_short = inputs == self.operand_types(op.result.type)
        printer.write(str(op.result.type if is_short else FunctionType(tuple(inputs), (op.result.type,))))


class ComplexTypes(SameType):
    def operand_types(self, result: Type) -> list[Type]:
        return [like(result, part_of(element_of(result)))] * 2


class Elementwise(TensorOp, HasFormula):
    """`functions` has an entry for each kind of element that the op takes."""

    traits = PURE | ELEMENTWISE
    functions: ClassVar[Mapping[str, ArrayFunction]] = {}
    is_exact: ClassVar[bool] = False  # NumPy gets the last bit right, so there is no need to compute in f64
    result: Result[TensorType]

    def shape_rule(self, *shapes: Shape) -> Shape:
        return self.common_shape(shapes)

    def verify(self) -> None:
        self.require_one_element_type(*self.operands)
        if self.functions:
            self.require_kinds(self.functions)

    def require_kinds(self, kinds: Collection[str]) -> None:
        if not self.is_quantized and kind_of(self.element) not in kinds:
            raise self.error(f"expected {' or '.join(kinds)} elements, found {self.operands[0].type}")

    def evaluator(self) -> ArrayFunction:
        kind = kind_of(self.element)
        function = self.functions[kind]
        if kind == INTEGER:
            return numerics.integer_function(
                function, self.element, read=lambda _: numerics.same
            )  # the type has a sign
        if kind == BOOLEAN or self.is_exact:
            return function
        return arithmetic.in_double(function, self.element, self.result_element)


class Unary(Elementwise):
    syntax = "$operand attr-dict : SameType($operand)"
    other_syntax = ("($operand) attr-dict : SameType($operand)",)
    example = with_samples("%r = $OP %signed : tensor<4xf32>")
    operand: Operand[TensorType]


class Binary(Elementwise):
    syntax = "$lhs, $rhs attr-dict : SameType($lhs, $rhs)"
    other_syntax = ("($lhs, $rhs) attr-dict : SameType($lhs, $rhs)",)
    example = with_samples("%r = $OP %u, %v : tensor<3xf32>")
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]


class Predicate(Elementwise):
    """Gives true or false for each element."""

    def result_elements(self) -> Sequence[Type]:
        return [i1]


def numbers(function: ArrayFunction, **exceptions: ArrayFunction) -> dict[str, ArrayFunction]:
    """The `functions` of an op on all numbers. Each keyword names a kind that has another function."""
    return {INTEGER: function, FLOAT: function, COMPLEX: function} | exceptions


def inexact(function: ArrayFunction, **exceptions: ArrayFunction) -> dict[str, ArrayFunction]:
    """The same, for an op on floats and complex numbers."""
    return {FLOAT: function, COMPLEX: function} | exceptions
