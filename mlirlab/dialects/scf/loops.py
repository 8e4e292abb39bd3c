"""Sequential loops."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.dialects.families.loops import CarryingLoop, Counter, checked_range
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.scf.dialect import CONTROL, Yield, scf
from mlirlab.ir import (
    MAY_FAIL,
    TERMINATOR,
    Bounds,
    Edge,
    Evaluator,
    Flag,
    FunctionType,
    IndexType,
    IntegerType,
    KnownValues,
    LoopLike,
    Op,
    Operand,
    Operands,
    Region,
    RegionBranch,
    Results,
    i1,
    index,
)
from mlirlab.ir.affine import ceil_div
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime import numerics
from mlirlab.runtime.values import Body, RuntimeValue
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer


@scf.op("for")
class For(CarryingLoop, CustomSyntax):
    """Counts from a lower bound up to, but not including, an upper bound. `iter_args` carry values around the loop."""

    example = """
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c5 = arith.constant 5 : index
        %sum = scf.for %i = %c0 to %c5 step %c1 iter_args(%partial = %c0) -> (index) {
          %next = arith.addi %partial, %i : index
          scf.yield %next : index
        }
    """
    terminator = Yield
    operand_order = ("lower", "upper", "step")
    lower: Operand[IndexType | IntegerType]
    upper: Operand[IndexType | IntegerType]
    step: Operand[IndexType | IntegerType]
    unsignedCmp: Flag = False

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.fields["unsignedCmp"] = parser.accept("unsigned")
        variable = parser.argument()
        for keyword, name in (("=", "lower"), ("to", "upper"), ("step", "step")):
            parser.expect(keyword)
            state.fields[name] = parser.operand()
        carried = cls.parse_iter_args(parser, state)
        variable.type = parser.type() if parser.accept(":") else index
        parser.check_types([state.fields[name] for name in cls.operand_order], [variable.type] * 3)
        state.fields["body"] = parser.region([variable, *carried])
        state.attributes.update(parser.dictionary())

    def print(self, printer: Printer) -> None:
        variable, lower, upper, step = map(printer.value, (self.induction_variable, self.lower, self.upper, self.step))
        printer.words("unsigned" if self.unsignedCmp else "", f"{variable} = {lower} to {upper} step {step}")
        self.print_iter_args(printer)
        printer.words("" if self.lower.type == index else f": {self.lower.type}")
        printer.region(self.body)
        printer.words(printer.dictionary(self, {"unsignedCmp"}))

    def verify(self) -> None:
        self.require_types([self.upper, self.step], [self.lower.type] * 2, "the upper bound and the step")
        self.verify_body(self.lower.type)

    def bounds(self) -> list[Bounds]:
        if self.unsignedCmp or self.lower.type == i1:  # bounds are read as signed, and `true` is stored as 1
            return [Bounds(self.induction_variable, None, None, None)]
        return [Bounds(self.induction_variable, self.lower, self.upper, self.step)]

    def trip_count(self, known: KnownValues) -> int | None:
        limits = [limit for limit in map(known, (self.lower, self.upper, self.step)) if limit is not None]
        if len(limits) < 3:
            return None
        lower, upper, step = (int(self._reading()(np.asarray(limit))) for limit in limits)
        return max(0, ceil_div(upper - lower, step)) if step > 0 else None

    def _reading(self) -> numerics.Convert:
        type = self.lower.type
        return numerics.unsigned(type) if self.unsignedCmp else numerics.signed(type)

    def trips(self) -> Callable[..., range]:
        read = self._reading()
        return lambda *bounds: checked_range(*map(read, bounds))

    def counter(self) -> Counter:
        type = self.lower.type
        return numerics.wrap(type) if self.unsignedCmp or type.width > 64 else type.dtype.type


_DOUBLING = """
    %c1 = arith.constant 1 : i32
    %c100 = arith.constant 100 : i32
    %power = scf.while (%n = %c1) : (i32) -> i32 {
      %small = arith.cmpi slt, %n, %c100 : i32
      scf.condition(%small) %n : i32
    } do {
    ^bb0(%m: i32):
      %doubled = arith.addi %m, %m : i32
      scf.yield %doubled : i32
    }
"""


@scf.op("condition", CONTROL | TERMINATOR)
class Condition(Op):
    """Ends the first region of `scf.while`: its values go on to the second region, or become the results."""

    syntax = "($condition) attr-dict Typed($values)"
    example = _DOUBLING
    condition: Operand[IntegerType]
    values: Operands

    def verify(self) -> None:
        self.require(isinstance(self.parent, While), "this can only end the first region of scf.while")
        self.require_types([self.condition], [i1], "the condition")


@scf.op("while", CONTROL | MAY_FAIL)
class While(LoopLike, RegionBranch, CustomSyntax, Bufferizable):
    """Runs the first region, and while its condition holds, the second and the first again."""

    example = _DOUBLING
    inits: Operands
    outputs: Results
    before: Region
    after: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        arguments, inits = parser.assignments() if parser.token == "(" else ([], [])
        parser.expect(":")
        signature = parser.function_type()
        parser.check_types(inits, signature.inputs)
        for argument, type in zip(arguments, signature.inputs):
            argument.type = type
        before = parser.region(arguments)
        parser.expect("do")
        state.fields.update(inits=inits, before=before, after=parser.region())
        state.types = list(signature.results)
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())

    def print(self, printer: Printer) -> None:
        signature = FunctionType(tuple(v.type for v in self.inits), tuple(v.type for v in self.results))
        printer.words(printer.assignments(self.before.args, self.inits) if self.inits else "", f": {signature}")
        printer.region(self.before)
        printer.words("do")
        printer.region(self.after, label=True)
        printer.words(f"attributes {printer.dictionary(self)}" if self.attributes else "")

    def verify(self) -> None:
        carried, forwarded = ([value.type for value in values] for values in (self.inits, self.results))
        for region, wanted in ((self.before, Condition), (self.after, Yield)):
            self.require(region.blocks, "it needs two regions")
            region.entry.terminator.require(
                isinstance(region.entry.terminator, wanted), f"this region of scf.while must end with {wanted.name}"
            )
        self.require_types(self.before.args, carried, "the arguments of the first region")
        self.require_types(self.after.args, forwarded, "the arguments of the second region")
        require_yields(self.before, [i1, *forwarded])
        require_yields(self.after, carried)

    def edges(self) -> list[Edge]:
        forwarded = self.before.yielded[1:]
        return [
            Edge(None, self.before, self.inits, self.before.args),
            Edge(self.before, self.after, forwarded, self.after.args),
            Edge(self.before, None, forwarded, self.results),
            Edge(self.after, self.before, self.after.yielded, self.before.args),
        ]

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        goes_on = known(self.before.yielded[0]) if edge.source is self.before else None
        return goes_on is None or bool(goes_on) == (edge.target is self.after)

    def region_label(self, region: Region) -> str:
        return "condition" if region is self.before else "body"

    def semantics(self) -> Evaluator:
        def loop(carried: Sequence[RuntimeValue], before: Body, after: Body) -> Sequence[RuntimeValue]:
            while True:
                go_on, *values = before(*carried)
                if not go_on:
                    return values
                carried = after(*values)

        return loop
