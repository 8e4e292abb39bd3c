"""Steps that run other steps."""

from collections.abc import Sequence
from typing import Annotated

from mlirlab.diagnostics import Note, plural
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.ir import (
    ISOLATED,
    AnyAttr,
    Enum,
    Flag,
    Op,
    Operands,
    OptionalOperand,
    Region,
    Regions,
    Results,
    Symbol,
    SymbolRef,
    Value,
    i32,
    rewriter,
)
from mlirlab.ir.symbols import lookup
from mlirlab.passes.transform.base import NamedSequence, Yield
from mlirlab.passes.transform.dialect import Item, OpHandle, Payload, TransformType, transform
from mlirlab.passes.transform.examples import MATMUL, TILE, scheduling
from mlirlab.passes.transform.state import Silenceable, State, Step
from mlirlab.rewrite import Decline
from mlirlab.syntax import Directive, OpState, Parser, Printer

Failures = Annotated[str, Enum("propagate suppress", i32, first=1)]

WITH_SEQUENCES = f"""{MATMUL}
    transform.named_sequence @is_matmul(%op: !op {{transform.readonly}}) -> !op {{
      transform.match.operation_name %op ["linalg.matmul"] : !op
      transform.yield %op : !op
    }}
    transform.named_sequence @tile(%mm: !op {{transform.consumed}}) {{
      {TILE}
      transform.yield
    }}
"""


def sequence_named(user: Op, symbol: SymbolRef) -> NamedSequence:
    found = lookup(user, symbol)
    if not isinstance(found, NamedSequence):
        raise user.error(f"{symbol} is not a transform.named_sequence")
    return found


def require_marks(user: Op, sequence: NamedSequence) -> None:
    for position in range(len(sequence.function_type.inputs)):
        if sequence.is_marked(position, "readonly") == sequence.is_marked(position, "consumed"):
            message = f"each argument of @{sequence.sym_name} must be {{transform.readonly}} or {{transform.consumed}}"
            raise user.error(message, Note("it is defined here", sequence.location))


def require_count(op: Op, found: Sequence[object], wanted: Sequence[object], what: str) -> None:
    op.require(len(found) == len(wanted), f"expected {len(wanted)} for the number of {what}, found {len(found)}")


class _Holder(Step):
    terminator, implicit_terminator = Yield, True

    def verify_body(self, body: Region, argument_count: int) -> None:
        self.require(len(body.blocks) == 1, "it needs a body")
        found = len(body.args)
        self.require(found == argument_count, f"its body must take {plural(argument_count, 'handle')}, not {found}")
        require_yields(body, [result.type for result in self.results])


class SequenceOperands(Directive["SequenceOp"]):
    """`%root, %more : !transform.any_op, !transform.any_op`, in which the types may stand in parentheses."""

    def parse(self, parser: Parser, state: OpState) -> None:
        values = parser.operands()
        if values:
            parser.expect(":")
            parser.check_types(values, parser.result_types() if parser.token == "(" else parser.types())
            state.fields.update(root=values[0], extra_bindings=values[1:])

    def print(self, printer: Printer, op: "SequenceOp") -> None:
        types = printer.types(op.operands)
        if op.root:
            printer.write(f"{printer.values(op.operands)} : {f'({types})' if op.extra_bindings else types}")


@transform.op("sequence")
class SequenceOp(_Holder):
    """Runs its steps in order. With `failures(suppress)`, one that cannot apply is skipped."""

    syntax = (
        "SequenceOperands($root, $extra_bindings) {? -> type($outputs) ?} failures($failure_propagation_mode) "
        "attr-dict-with-keyword $body"
    )
    example = scheduling(
        MATMUL,
        f"""
        transform.sequence %all : !op failures(suppress) {{
        ^bb0(%mm: !op):
          {TILE}
        }}
        """,
        all="linalg.matmul",
    )
    root: OptionalOperand[OpHandle]
    extra_bindings: Operands[TransformType]
    failure_propagation_mode: Failures
    outputs: Results[OpHandle]
    body: Region

    def verify(self) -> None:
        self.verify_body(self.body, len(self.operands) or 1)

    def apply(self, state: State) -> Sequence[Payload]:
        arguments = [state.payload(handle) for handle in self.operands] or [[state.root]]
        return state.run_block(self.body.entry, arguments, self.failure_propagation_mode == "suppress")


@transform.op("include")
class Include(Step):
    """Runs a named sequence on these handles."""

    syntax = "$target failures($failure_propagation_mode) ($arguments) attr-dict : functional-type"
    example = scheduling(
        WITH_SEQUENCES, "transform.include @tile failures(propagate) (%mm) : (!op) -> ()", mm="linalg.matmul"
    )
    target: Symbol
    failure_propagation_mode: Failures
    arguments: Operands[TransformType]
    arg_attrs: AnyAttr | None = None
    res_attrs: AnyAttr | None = None
    outputs: Results[TransformType]

    def verify_symbols(self) -> None:
        sequence = sequence_named(self, self.target)
        self.require_types(self.arguments, sequence.function_type.inputs, "the arguments")
        require_count(self, self.results, sequence.function_type.results, "results")
        require_marks(self, sequence)

    def consumed(self) -> Sequence[Value]:
        sequence = sequence_named(self, self.target)
        positions = range(len(sequence.function_type.inputs))
        return [
            handle for position, handle in zip(positions, self.arguments) if sequence.is_marked(position, "consumed")
        ]

    def apply(self, state: State) -> Sequence[Payload]:
        arguments = [state.payload(handle) for handle in self.arguments]
        return sequence_named(self, self.target).call(state, arguments, self.failure_propagation_mode == "suppress")


@transform.op("foreach")
class Foreach(_Holder):
    """Runs its body once for each op of a handle, or for each position of several, and gathers what it yields."""

    syntax = (
        "$targets {? with_zip_shortest $with_zip_shortest ?} : type($targets) {? -> type($outputs) ?} $body attr-dict"
    )
    example = SequenceOp.example.replace("sequence %all : !op failures(suppress)", "foreach %all : !op")
    targets: Operands[TransformType]
    with_zip_shortest: Flag = False
    outputs: Results[TransformType]
    body: Region

    def verify(self) -> None:
        self.require(self.targets, "it needs a handle to go over")
        self.verify_body(self.body, len(self.targets))

    def apply(self, state: State) -> Sequence[Payload]:
        payloads = [state.payload(handle) for handle in self.targets]
        lengths = [len(payload) for payload in payloads]
        if len(set(lengths)) > 1 and not self.with_zip_shortest:
            raise Decline(f"its handles must be equally long, but their lengths are {lengths}")
        gathered: list[list[Item]] = [[] for _ in self.results]
        for items in zip(*payloads):
            for result, part in zip(gathered, state.run_block(self.body.entry, [[item] for item in items])):
                result += part
        return gathered


class RegionList(Directive["Alternatives"]):
    """`{ ... }, { ... }`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.names[0]] = parser.separated(parser.region)

    def print(self, printer: Printer, op: "Alternatives") -> None:
        for position, region in enumerate(op.alternatives):
            printer.write("," if position else "")
            printer.region(region, label=True)


@transform.op("alternatives", ISOLATED)
class Alternatives(_Holder):
    """Tries each region on the scope, such as a function, until one succeeds. What a failed one did is undone."""

    syntax = "{? $scope : type($scope) ?} {? -> type($outputs) ?} attr-dict-with-keyword RegionList($alternatives)"
    example = scheduling(
        MATMUL,
        f"""
        transform.alternatives %f : !op {{
        ^bb0(%function: !op):
          transform.match.operation_empty %function : !op
        }}, {{
        ^bb0(%function: !op):
          %mm = transform.structured.match ops{{["linalg.matmul"]}} in %function : (!op) -> !op
          {TILE}
        }}
        """,
        f="func.func",
    )
    scope: OptionalOperand[OpHandle]
    outputs: Results[OpHandle]
    alternatives: Regions

    def verify(self) -> None:
        for region in self.alternatives:
            self.verify_body(region, 1)

    def consumed(self) -> Sequence[Value]:
        return self.operands

    def apply(self, state: State) -> Sequence[Payload]:
        scopes = state.ops(self.scope) if self.scope else [state.root]
        for scope in scopes:
            self.require(scope not in self.ancestors(), "its scope must not hold the schedule itself")
            self.require(scope.has(ISOLATED), f"its scope must be isolated, as a function is, but is {scope.name}")
        reasons = []
        for region in self.alternatives:
            untouched = [scope.clone() for scope in scopes]
            try:
                results = state.run_block(region.entry, [scopes])
            except Silenceable as failure:
                reasons.append(Note(failure.message, failure.location))
                state.journal.remark(self, f"an alternative was undone: {failure.message}")
                scopes = _restored(scopes, untouched, state)
                continue
            for copy in untouched:
                copy.erase()
            return results
        raise Silenceable(f"{self.name}: every alternative failed", self.location, notes=reasons)


def _restored(scopes: Sequence[Op], untouched: list[Op], state: State) -> list[Op]:
    for scope, copy in zip(scopes, untouched):
        changed = state.current_op(scope)
        if changed is None:
            raise scope.error("an alternative that failed has erased this op, so it cannot be undone")
        rewriter.move_before(copy, changed)
        rewriter.replace(changed, copy.results)
    return untouched
