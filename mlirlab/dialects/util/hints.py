"""Ops that hand a value on unchanged, and only tell the compiler something about it.

The barrier claims to read memory, which keeps our passes from folding it too.
"""

import re
from collections.abc import Sequence
from typing import Annotated

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.constants import HiddenConstant
from mlirlab.dialects.util.dialect import util
from mlirlab.ir import (
    MAY_FAIL,
    PASSES_POISON,
    PURE,
    READS,
    Array,
    DialectAttr,
    Evaluator,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Type,
    TypeAttr,
    Value,
    scalar_of,
)
from mlirlab.ir.kinds import InstanceKind, ListKind
from mlirlab.runtime.numerics import same, unsigned
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer


@util.op(
    "optimization_barrier", READS | PASSES_POISON, spellings=["util.do_not_optimize", "iree_input.optimization_barrier"]
)
class OptimizationBarrier(Op):
    """Its operands, about which the compiler may assume nothing."""

    syntax = "attr-dict Typed($inputs)"
    other_syntax = ("($inputs) attr-dict : type($inputs)",)
    example = "%one = arith.constant 1 : i32\n%hidden = util.optimization_barrier %one : i32"
    inputs: Operands
    outputs: Results

    def infer(self) -> list[Type]:
        return [value.type for value in self.inputs]

    def semantics(self) -> Evaluator:
        return same


@util.op("unfoldable_constant")
class UnfoldableConstant(HiddenConstant):
    """A constant that the compiler may not look into. Tests use it so that their ops really run."""

    example = "%x = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>"
    separator = ":"


class _AssumptionLists(ListKind[tuple[DialectAttr, ...]]):
    def __init__(self) -> None:
        super().__init__(ListKind(InstanceKind(DialectAttr, "an assumption")))
        self.noun = "a list of assumptions for each operand"


_Assumptions = Annotated[tuple[tuple[DialectAttr, ...], ...], _AssumptionLists()]


@util.op("assume.int", PURE | MAY_FAIL)
class AssumeInt(CustomSyntax):
    """Its operands, with a promise about each one's range and divisor. A broken promise is an error here."""

    example = "%c8 = arith.constant 8 : index\n%n = util.assume.int %c8<umin = 4, umax = 64, udiv = 4> : index"
    inputs: Operands[IndexType | IntegerType]
    assumptions: _Assumptions  # for each operand, a list of which at least one holds
    outputs: Results

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        def assumption() -> DialectAttr:
            return DialectAttr("#util.int.assumption", " ".join(parser.enclosed("<")[1:-1].split()))

        def assumed() -> tuple[Value, tuple[DialectAttr, ...]]:
            value = parser.operand()
            return value, tuple(parser.bracketed("[", assumption, "]")) if parser.token == "[" else (assumption(),)

        inputs, assumptions = zip(*parser.separated(assumed))
        parser.expect(":")
        parser.check_types(inputs, parser.types())
        state.attributes.update(parser.dictionary())
        state.fields.update(inputs=inputs, assumptions=assumptions)

    def print(self, printer: Printer) -> None:
        def listed(options: Sequence[DialectAttr]) -> str:
            text = ", ".join(f"<{option.body}>" for option in options)
            return text if len(options) == 1 else f"[{text}]"

        items = (printer.value(value) + listed(options) for value, options in zip(self.inputs, self.assumptions))
        printer.words(", ".join(items), f": {printer.types(self.inputs)}", printer.dictionary(self, ["assumptions"]))

    def infer(self) -> list[Type]:
        return [value.type for value in self.inputs]

    def verify(self) -> None:
        self.require(len(self.assumptions) == len(self.inputs), "it needs a list of assumptions for each operand")

    def semantics(self) -> Evaluator:
        def assume(inputs: tuple[Array, ...]) -> tuple[Array, ...]:
            for value, operand, options in zip(inputs, self.inputs, self.assumptions):
                number = int(unsigned(scalar_of(operand.type))(value))
                if options and not any(_holds(option.body or "", number) for option in options):
                    promised = " or ".join(f"<{option.body}>" for option in options)
                    raise MLIRError(f"{operand} is {number}, but the program was compiled for {promised}")
            return inputs

        return assume


def _holds(assumption: str, number: int) -> bool:
    bounds = {name: int(digits) for name, digits in re.findall(r"(\w+) ?= ?(\d+)", assumption)}
    return bounds.get("umin", 0) <= number <= bounds.get("umax", number) and number % (bounds.get("udiv") or 1) == 0


@util.op("numeric.optional_narrow", PURE)
class NumericOptionalNarrow(Op):
    """Its operand, whose values are known to fit a narrower type."""

    syntax = "$operand : type($operand) as $semantic_type attr-dict"
    example = "%x = arith.constant 3.0 : f32\n%y = util.numeric.optional_narrow %x : f32 as ui2"
    operand: Operand
    semantic_type: TypeAttr
    result: Result

    def infer(self) -> Type:
        return self.operand.type

    def semantics(self) -> Evaluator:
        return same
