"""Loops whose iterations may run in any order. We run them in ascending order."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np

from mlirlab.dialects.families.loops import steps
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.scf.dialect import CONTROL, Yield, scf
from mlirlab.ir import (
    MUTATES_ARGUMENTS,
    NO_TERMINATOR,
    PURE,
    SHARES_SCOPE,
    TERMINATOR,
    AnyAttr,
    Block,
    Bounds,
    Carried,
    DestinationStyle,
    Evaluator,
    IndexType,
    LoopLike,
    Mixed,
    Op,
    Operand,
    Operands,
    Region,
    Regions,
    Results,
    TensorType,
    Type,
    Value,
    index,
)
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.interfaces import UpdatesInPlace
from mlirlab.runtime.values import Body, RuntimeValue
from mlirlab.syntax import CustomSyntax, Directive, OpState, Parser, Printer, Upgradable

Limits = Sequence[int]
Reduction = tuple[RuntimeValue, Body]
"""What `scf.reduce` hands to its loop for each result: a value, and the region that combines two."""

_SUM = """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %sum = scf.parallel (%i) = (%c0) to (%c5) step (%c1) init (%c0) -> index {
      scf.reduce(%i : index) {
      ^bb0(%a: index, %b: index):
        %c = arith.addi %a, %b : index
        scf.reduce.return %c : index
      }
    }
"""
_TILES = """
    %zeros = arith.constant dense<0.0> : tensor<6xf32>
    %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %tiled = scf.forall (%i) = (0) to (6) step (2) shared_outs(%out = %zeros) -> (tensor<6xf32>) {
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %pair into %out[%i] [2] [1] : tensor<2xf32> into tensor<6xf32>
      }
    }
"""


def _points(lower: Limits, upper: Limits, step: Limits) -> Iterable[tuple[RuntimeValue, ...]]:
    return product(*(steps(*bounds, np.int64) for bounds in zip(lower, upper, step)))


def _parse_bounds(parser: Parser, state: OpState, item: Callable[[], Value | int]) -> None:
    for keyword, name in (("=", "lower"), ("to", "upper"), ("step", "step")):
        parser.expect(keyword)
        state.fields[name] = parser.bracketed("(", item, ")")


def _bounds_text(printer: Printer, op: "Parallel | Forall") -> str:
    return "= ({}) to ({}) step ({})".format(*map(printer.values, (op.lower, op.upper, op.step)))


@scf.op("reduce.return", PURE | TERMINATOR)
class ReduceReturn(Op):
    """Gives the combination of two values of a reduction."""

    syntax = "$value attr-dict : type($value)"
    example = _SUM
    value: Operand


class Reductions(Directive["Reduce"]):
    """`(%a, %b : f32, i32) { ... }, { ... }`. Until 2024 there was one op per value: `(%a) : f32 { ... }`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        values = []
        if parser.accept("("):
            values = parser.operands()
            is_old = parser.accept(")")
            parser.expect(":")
            parser.check_types(values, parser.types())
            if not is_old:
                parser.expect(")")
        state.fields.update(values=values, combiners=parser.separated(parser.region) if values else ())

    def print(self, printer: Printer, op: "Reduce") -> None:
        printer.write(f"({printer.typed_values(op.values)})" if op.values else "")
        for position, region in enumerate(op.regions):
            printer.write("," if position else "")
            printer.region(region, label=True)


@scf.op("reduce", CONTROL | TERMINATOR | SHARES_SCOPE)
class Reduce(Op):
    """Ends the body of `scf.parallel`, with a value for each result and a region that combines two of them."""

    syntax = "~Reductions($values, $combiners) attr-dict"
    example = _SUM
    terminator = ReduceReturn
    values: Operands
    combiners: Regions

    def verify(self) -> None:
        self.require(len(self.values) == len(self.combiners), "each value needs one region")
        for value, region in zip(self.values, self.combiners):
            self.require_types(region.args, [value.type] * 2, "the arguments of its region")
            require_yields(region, [value.type])

    def semantics(self) -> Evaluator:
        return lambda values, combiners: list(zip(values, combiners))


@scf.op("parallel", CONTROL)
class Parallel(LoopLike, CustomSyntax, Upgradable):
    """A nest of loops with independent iterations, and optional reductions."""

    example = _SUM
    terminator, implicit_terminator = Reduce, True
    lower: Operands[IndexType]
    upper: Operands[IndexType]
    step: Operands[IndexType]
    inits: Operands
    outputs: Results
    body: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        variables = parser.bracketed("(", lambda: parser.argument(index), ")")
        _parse_bounds(parser, state, parser.operand)
        inits = parser.bracketed("(", parser.operand, ")") if parser.accept("init") else []
        state.types = parser.result_types() if parser.accept("->") else []
        parser.check_types(inits, state.types)
        state.fields.update(inits=inits, body=parser.region(variables))
        state.attributes.update(parser.dictionary())

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Gather the `scf.reduce` ops that once stood before an `scf.yield` into one terminator."""
        for region in state.regions or [state.fields["body"]]:
            block = region.entry
            if isinstance(block.last, Yield) and not block.last.operands:
                block.last.erase()
            reduces = [op for op in block if isinstance(op, Reduce)]
            if len(reduces) != 1 or reduces[0] is not block.last:
                fields = {
                    "values": [v for op in reduces for v in op.values],
                    "combiners": [r.clone() for op in reduces for r in op.regions],
                }
                for op in reduces:
                    op.erase()
                block.insert(Reduce(fields, location=state.location))

    def print(self, printer: Printer) -> None:
        printer.words(f"({printer.values(self.body.args)})", _bounds_text(printer, self))
        printer.words(f"init ({printer.values(self.inits)}) -> ({printer.types(self.inits)})" if self.inits else "")
        printer.region(self.body)
        printer.words(printer.dictionary(self))

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def verify(self) -> None:
        self.require(len(self.lower) == len(self.upper) == len(self.step) > 0, "each loop needs two bounds and a step")
        self.require_types(self.body.args, [index] * len(self.step), "the induction variables")
        require_yields(self.body, self.infer())

    def bounds(self) -> list[Bounds]:
        return list(map(Bounds, self.body.args, self.lower, self.upper, self.step))

    def semantics(self) -> Evaluator:
        def loop(
            lower: Limits,
            upper: Limits,
            step: Limits,
            totals: Sequence[RuntimeValue],
            body: Callable[..., Sequence[Reduction]],
        ) -> Sequence[RuntimeValue]:
            for point in _points(lower, upper, step):
                totals = [combine(total, value)[0] for total, (value, combine) in zip(totals, body(*point))]
            return totals

        return loop


@scf.op(
    "forall.in_parallel",
    CONTROL | TERMINATOR | NO_TERMINATOR | SHARES_SCOPE,
    spellings=["scf.foreach_thread.perform_concurrently"],
)
class InParallel(Op):
    """Ends the body of `scf.forall`, and holds the writes of one iteration to the shared outputs."""

    syntax = "$body attr-dict"
    example = _TILES
    body: Region

    def complete(self) -> None:
        if not self.body.blocks:
            self.body.append(Block())

    def semantics(self) -> Evaluator:
        return lambda body: body()


@scf.op("forall", PURE | MUTATES_ARGUMENTS, spellings=["scf.foreach_thread"])
class Forall(LoopLike, DestinationStyle, UpdatesInPlace, CustomSyntax, Upgradable, Bufferizable):
    """A nest of independent iterations, each of which writes its own slice of the shared outputs."""

    example = _TILES
    terminator, implicit_terminator = InParallel, True
    ir_names = {"lower": "staticLowerBound", "upper": "staticUpperBound", "step": "staticStep"}
    lower: Mixed
    upper: Mixed
    step: Mixed
    inits: Operands[TensorType]
    outputs: Results
    mapping: AnyAttr | None = None
    body: Region

    @property
    def induction_variables(self) -> list[Value]:
        return self.body.args[: len(self.upper)]

    @property
    def shared_outs(self) -> list[Value]:
        return self.body.args[len(self.upper) :]

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        variables = parser.bracketed("(", lambda: parser.argument(index), ")")
        if parser.accept("in"):
            state.fields["upper"] = parser.bracketed("(", parser.index_or_operand, ")")
        else:
            _parse_bounds(parser, state, parser.index_or_operand)
        shared, inits = parser.assignments() if parser.accept("shared_outs") else ([], [])
        state.types = parser.result_types() if parser.accept("->") else []
        parser.check_types(inits, state.types)
        for argument, init in zip(shared, inits):
            argument.type = init.type
        state.fields.update(inits=inits, body=parser.region(variables + shared))
        state.attributes.update(parser.dictionary())

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.is_generic and state.spelling != cls.name:  # it had only counts and outputs
            state.segments = (0, len(state.operands) - len(state.types or ()), 0, len(state.types or ()))

    def complete(self) -> None:
        if not self.lower and not self.step:
            self.update(lower=[0] * len(self.upper), step=[1] * len(self.upper))

    def print(self, printer: Printer) -> None:
        is_normal = set(self.lower) <= {0} and set(self.step) <= {1}
        bounds = f"in ({printer.values(self.upper)})" if is_normal else _bounds_text(printer, self)
        printer.words(f"({printer.values(self.induction_variables)})", bounds)
        if self.inits:
            printer.words(
                f"shared_outs{printer.assignments(self.shared_outs, self.inits)} -> ({printer.types(self.inits)})"
            )
        printer.region(self.body)
        printer.words(printer.dictionary(self))

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def verify(self) -> None:
        self.require(len(self.lower) == len(self.upper) == len(self.step), "each loop needs two bounds and a step")
        self.require_types(self.body.args, [*[index] * len(self.upper), *self.infer()], "the arguments of the body")

    def bounds(self) -> list[Bounds]:
        return list(map(Bounds, self.induction_variables, self.lower, self.upper, self.step))

    def carried(self) -> list[Carried]:
        return list(map(Carried, self.inits, self.shared_outs, self.results))

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        return self.destination_positions()

    def owns(self, value: Value, is_overwritten: Callable[[Value], bool]) -> bool:
        return value.owner is self

    def semantics(self) -> Evaluator:
        def loop(
            lower: Limits, upper: Limits, step: Limits, outputs: Sequence[RuntimeValue], body: Body
        ) -> Sequence[RuntimeValue]:
            for point in _points(lower, upper, step):
                body(*point, *outputs)
            return outputs

        return loop
