"""Comparisons, and `select`."""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.families.elementwise import FASTMATH, INTEGERS, Binary, Elementwise, FloatBinary
from mlirlab.ir import Array, Enum, Evaluator, Operand, Result, ScalarType, ShapedType, Type, element_of, i1, like
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import MasksPoison
from mlirlab.syntax import Directive, OpState, Parser, Printer

RELATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
IntegerPredicate = Annotated[str, Enum("eq ne slt sle sgt sge ult ule ugt uge")]
FloatPredicate = Annotated[str, Enum("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")]

# An unordered predicate is the negation of an ordered one.
_ORDERED: dict[str, Callable[[Array, Array], Array]] = {
    **{f"o{name}": relation for name, relation in RELATIONS.items()},
    "one": lambda a, b: (a < b) | (a > b),
    "ord": lambda a, b: (a == a) & (b == b),
    "false": lambda a, b: (a == b) & np.False_,
}
_NEGATIONS = {
    "ueq": "one",
    "une": "oeq",
    "ugt": "ole",
    "uge": "olt",
    "ult": "oge",
    "ule": "ogt",
    "uno": "ord",
    "true": "false",
}


def integer_comparison(predicate: str, element: ScalarType) -> Evaluator:
    relation = RELATIONS[predicate[-2:]]
    read = numerics.unsigned(element) if predicate.startswith("u") else numerics.signed(element)
    if element.width > 64:
        return lambda a, b: np.asarray(relation(read(a), read(b)), bool)[()]
    return relation if read is numerics.same else lambda a, b: relation(read(a), read(b))


@arith.op("cmpi")
class CmpI(Binary):
    """Compares integers, as signed (`slt`) or as unsigned (`ult`)."""

    syntax = "$predicate, $lhs, $rhs attr-dict : type($lhs, $rhs)"
    example = """
        %a = arith.constant -1 : i32
        %b = arith.constant 1 : i32
        %below = arith.cmpi ult, %a, %b : i32
    """
    elements = INTEGERS
    predicate: IntegerPredicate

    def infer(self) -> Type:
        return like(self.lhs.type, i1)

    def hint(self, element: Type) -> str:
        return "for floats, use arith.cmpf"

    def evaluator(self) -> Evaluator:
        return integer_comparison(self.predicate, self.element)


@arith.op("cmpf")
class CmpF(FloatBinary):
    """Compares floats. If either is NaN, an ordered predicate (`olt`) is false and an unordered one (`ult`) true."""

    syntax = f"$predicate, $lhs, $rhs {FASTMATH} attr-dict : type($lhs, $rhs)"
    example = """
        %a = arith.constant dense<[1.0, 3.0, 0x7FC00000]> : vector<3xf32>  // the last is a NaN
        %b = arith.constant dense<2.0> : vector<3xf32>
        %below = arith.cmpf ult, %a, %b : vector<3xf32>
    """
    predicate: FloatPredicate

    def infer(self) -> Type:
        return like(self.lhs.type, i1)

    def hint(self, element: Type) -> str:
        return "for integers, use arith.cmpi"

    def evaluator(self) -> Evaluator:
        if self.predicate in _ORDERED:
            return _ORDERED[self.predicate]
        opposite = _ORDERED[_NEGATIONS[self.predicate]]
        return lambda a, b: ~opposite(a, b)


class SelectTypes(Directive["Select"]):
    """The result's type, after the condition's if that is not plain i1."""

    def parse(self, parser: Parser, state: OpState) -> None:
        condition_type: Type = i1
        type = parser.type()
        if parser.accept(","):
            condition_type, type = type, parser.type()
        parser.check_types([state.fields[name] for name in self.names], [condition_type, type, type])

    def print(self, printer: Printer, op: "Select") -> None:
        printer.write(printer.types([op.result] if op.condition.type == i1 else [op.condition, op.result]))


@arith.op("select")
class Select(Elementwise, MasksPoison, Bufferizable):
    """The second operand where the condition holds, and the third elsewhere."""

    syntax = "$condition, $if_true, $if_false attr-dict : SelectTypes($condition, $if_true, $if_false)"
    example = """
        %false = arith.constant false
        %a = arith.constant 1.0 : f32
        %b = arith.constant 2.0 : f32
        %chosen = arith.select %false, %a, %b : f32
    """
    function = numerics.select
    formula = "{} ? {} : {}"
    condition: Operand
    if_true: Operand
    if_false: Operand
    result: Result

    def infer(self) -> Type:
        return self.if_true.type

    def verify(self) -> None:
        self.require(
            element_of(self.condition.type) == i1, f"the condition must be i1, but it is {self.condition.type}"
        )
        self.require_types([self.if_false], [self.if_true.type], "the third operand")
        if isinstance(self.condition.type, ShapedType):
            self.require_same_shape(self.condition, self.result)

    def semantics(self) -> Evaluator:
        return super().semantics() if isinstance(self.condition.type, ShapedType) else self.evaluator()

    def poisoned_lanes(self, values: Sequence[Array], masks: Sequence[Array]) -> Array:
        return masks[0] | np.where(values[0], masks[1], masks[2])
