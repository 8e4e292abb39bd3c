"""Work that is handed to a device in one piece. Its ops run one after another, even where they need not."""

from collections.abc import Sequence

from mlirlab.dialects.families.dims import Ties, require_ties
from mlirlab.dialects.stream.dialect import AWAIT, EXTRAS, ON, Placed, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.syntax import (
    Entry,
    entry_texts,
    parse_entry,
    parse_results,
    require_sizes,
    results_text,
    sizes_in,
)
from mlirlab.dialects.stream.types import ResourceType, TimepointType
from mlirlab.ir import (
    EVEN_OPERANDS,
    PASSES_POISON,
    PURE,
    TERMINATOR,
    WRITES,
    Evaluator,
    Flag,
    IndexType,
    Op,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    Value,
)
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.values import Body, RuntimeValue
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

_ASYNC = example("""
    %joined, %done = stream.async.execute with(%in as %a: !external{%size}) -> !external{%size} {
      %both:2 = stream.async.concurrent with(%a as %b: !external{%size}) -> (!external{%c8}, !external{%size}) {
        %pair = stream.async.slice %b[%c0 to %c8] : !external{%size} -> !external{%c8}
        %nines = stream.async.splat %nine : i32 -> !external{%size}
        stream.yield %pair, %nines : !external{%c8}, !external{%size}
      }
      %c = stream.async.update %both#0, %both#1[%c0 to %c8] : !external{%c8} -> %both#1 as !external{%size}
      stream.yield %c : !external{%size}
    } => !stream.timepoint
    %out = stream.timepoint.await %done => %joined : !external{%size}
""")
COMMANDS = example("""
    %new = stream.resource.alloc uninitialized : !external{%size}
    %done = stream.cmd.execute with(%in as %a: !external{%size}, %new as %b: !external{%size}) {
      stream.cmd.invalidate %a[%c0 for %size] : !external{%size}
      stream.cmd.discard %b[%c0 for %size] : !external{%size}
      stream.cmd.concurrent {
        stream.cmd.serial {
          stream.cmd.fill %nine, %b[%c0 for %size] : i32 -> !external{%size}
          stream.cmd.copy %a[%c8], %b[%c4], %c8 : !external{%size} -> !external{%size}
        }
      }
      stream.cmd.flush %b[%c0 for %size] : !external{%size}
    } => !stream.timepoint
    %out = stream.timepoint.await %done => %new : !external{%size}
""")


@stream.op("yield", PURE | TERMINATOR | PASSES_POISON | EVEN_OPERANDS)
class Yield(Op):
    """Ends a region of work, and gives the resources that it made."""

    syntax = "attr-dict SizedList($resources, $sizes)"
    example = _ASYNC
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]


_CAPTURES = "Captures($resources, $sizes, $tied_operands, $result_sizes, $body)"


class Captures(Directive["_Capturing"]):
    """`with(%outer as %inner: !stream.resource<*>{%size}) -> results { ... }`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        def capture() -> tuple[Value, Value, Entry]:
            outer = parser.operand()
            parser.expect("as")
            inner = parser.argument()
            parser.expect(":")
            entry = parse_entry(parser)
            parser.check_type(outer, entry.type)
            inner.type = entry.type
            return outer, inner, entry

        parser.expect("with")
        captures = parser.bracketed("(", capture, ")")
        resources = [outer for outer, _, _ in captures]
        results = parse_results(parser, resources) if parser.accept("->") else []
        state.types = [entry.type for entry in results]
        state.fields.update(
            resources=resources,
            sizes=sizes_in([entry for _, _, entry in captures]),
            result_sizes=sizes_in(results),
            tied_operands=[entry.tie for entry in results],
            body=parser.region([inner for _, inner, _ in captures]),
        )

    def print(self, printer: Printer, op: "_Capturing") -> None:
        captures = zip(op.resources, op.body.args, entry_texts(printer, op.resources, op.sizes))
        texts = (f"{printer.value(outer)} as {printer.value(inner)}: {type}" for outer, inner, type in captures)
        printer.write(f"with({', '.join(texts)})")
        if isinstance(op, _Producing) and op.outputs:
            types = entry_texts(printer, op.outputs, op.result_sizes, op.tied_operands, op.resources)
            printer.words("->", results_text(types))
        printer.region(op.body)


class _Capturing(Placed):
    terminator = Yield
    implicit_terminator = True
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    body: Region

    def verify(self) -> None:
        require_sizes(self, self.resources, self.sizes)
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, [resource.type for resource in self.resources], "the body's arguments")


class _Producing(_Capturing):
    traits = PURE
    example = _ASYNC
    result_sizes: Operands[IndexType]
    tied_operands: Ties | None = None
    outputs: Results[ResourceType]

    def verify(self) -> None:
        super().verify()
        require_sizes(self, self.outputs, self.result_sizes)
        require_ties(self, self.tied_operands, len(self.resources), len(self.outputs))
        if isinstance(end := self.body.entry.last, Yield):
            self.require(len(end.resources) == len(self.outputs), "its body must yield a resource for each result")


@stream.op("async.execute")
class AsyncExecute(_Producing):
    """Ops that a device runs by itself: the resources that they make, and the time at which it has made them."""

    syntax = f"{ON} {AWAIT} {_CAPTURES} => type($result_timepoint) {EXTRAS}"
    await_timepoint: OptionalOperand[TimepointType]
    result_timepoint: Result[TimepointType]

    def semantics(self) -> Evaluator:
        count = len(self.outputs)

        def execute(resources: Sequence[MemRef], _: object, __: object, timepoint: None, body: Body) -> object:
            made: Sequence[RuntimeValue] = body(*resources)[:count]  # the rest are their sizes
            return [*made, None]

        return execute


@stream.op("async.concurrent")
class AsyncConcurrent(_Producing):
    """Ops that do not depend on each other."""

    syntax = f"{ON} {_CAPTURES} {EXTRAS}"

    def semantics(self) -> Evaluator:
        count = len(self.outputs)
        return lambda resources, sizes, result_sizes, body: body(*resources)[:count]


@stream.op("cmd.execute", WRITES)
class CmdExecute(_Capturing):
    """Commands that a device runs by itself, on memory that is there already; and the time at which it is done."""

    syntax = f"{{? once $once ?}} {ON} {AWAIT} Captures($resources, $sizes, $body) => type($result) {EXTRAS}"
    example = COMMANDS
    await_timepoint: OptionalOperand[TimepointType]
    once: Flag = False
    result: Result[TimepointType]

    def semantics(self) -> Evaluator:
        def execute(resources: Sequence[MemRef], sizes: Sequence[int], timepoint: None, body: Body) -> None:
            body(*resources)

        return execute


class _Grouping(Op):
    traits = WRITES
    syntax = f"$body {EXTRAS}"
    example = COMMANDS
    terminator = Yield
    implicit_terminator = True
    body: Region

    def verify(self) -> None:
        self.require(self.body.blocks and not self.body.args, "it needs a body that takes no arguments")

    def semantics(self) -> Evaluator:
        return lambda body: body()


@stream.op("cmd.serial")
class CmdSerial(_Grouping):
    """Commands that must run in order."""


@stream.op("cmd.concurrent")
class CmdConcurrent(_Grouping):
    """Commands that may run in any order, or at once."""
