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
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Regions,
    Result,
    Results,
    Symbol,
    SymbolRef,
    Value,
    i32,
    rewriter,
)
from mlirlab.ir.kinds import InstanceKind, ListKind
from mlirlab.ir.symbols import lookup
from mlirlab.passes.transform.base import NamedSequence, Yield, post_order
from mlirlab.passes.transform.dialect import Item, OpHandle, Payload, TransformType, transform
from mlirlab.passes.transform.examples import MATMUL, TILE, scheduling
from mlirlab.passes.transform.state import Silenceable, State, Step
from mlirlab.rewrite import Decline
from mlirlab.syntax import Directive, OpState, Parser, Printer

Failures = Annotated[str, Enum("propagate suppress", i32, first=1)]
Symbols = Annotated[tuple[SymbolRef, ...], ListKind(InstanceKind(SymbolRef, "a symbol such as @f", "@"))]

_WITH_SEQUENCES = f"""{MATMUL}
    transform.named_sequence @is_matmul(%op: !op {{transform.readonly}}) -> !op {{
      transform.match.operation_name %op ["linalg.matmul"] : !op
      transform.yield %op : !op
    }}
    transform.named_sequence @tile(%mm: !op {{transform.consumed}}) {{
      {TILE}
      transform.yield
    }}
"""


def _sequence_named(user: Op, symbol: SymbolRef) -> NamedSequence:
    found = lookup(user, symbol)
    if not isinstance(found, NamedSequence):
        raise user.error(f"{symbol} is not a transform.named_sequence")
    return found


def _require_marks(user: Op, sequence: NamedSequence) -> None:
    for position in range(len(sequence.function_type.inputs)):
        if sequence.is_marked(position, "readonly") == sequence.is_marked(position, "consumed"):
            message = f"each argument of @{sequence.sym_name} must be {{transform.readonly}} or {{transform.consumed}}"
            raise user.error(message, Note("it is defined here", sequence.location))


def _require_count(op: Op, found: Sequence[object], wanted: Sequence[object], what: str) -> None:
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
        _WITH_SEQUENCES, "transform.include @tile failures(propagate) (%mm) : (!op) -> ()", mm="linalg.matmul"
    )
    target: Symbol
    failure_propagation_mode: Failures
    arguments: Operands[TransformType]
    arg_attrs: AnyAttr | None = None
    res_attrs: AnyAttr | None = None
    outputs: Results[TransformType]

    def verify_symbols(self) -> None:
        sequence = _sequence_named(self, self.target)
        self.require_types(self.arguments, sequence.function_type.inputs, "the arguments")
        _require_count(self, self.results, sequence.function_type.results, "results")
        _require_marks(self, sequence)

    def consumed(self) -> Sequence[Value]:
        sequence = _sequence_named(self, self.target)
        positions = range(len(sequence.function_type.inputs))
        return [
            handle for position, handle in zip(positions, self.arguments) if sequence.is_marked(position, "consumed")
        ]

    def apply(self, state: State) -> Sequence[Payload]:
        arguments = [state.payload(handle) for handle in self.arguments]
        return _sequence_named(self, self.target).call(state, arguments, self.failure_propagation_mode == "suppress")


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


class MatchersAndActions(Directive["ForeachMatch"]):
    """`@matcher -> @action, ...`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        def pair() -> tuple[SymbolRef, SymbolRef]:
            matcher = SymbolRef((parser.symbol_name(),))
            parser.expect("->")
            return matcher, SymbolRef((parser.symbol_name(),))

        state.fields["matchers"], state.fields["actions"] = zip(*parser.separated(pair))

    def print(self, printer: Printer, op: "ForeachMatch") -> None:
        printer.write(", ".join(f"{matcher} -> {action}" for matcher, action in zip(op.matchers, op.actions)))


def _matched(matcher: NamedSequence, state: State, arguments: Sequence[Payload]) -> list[Payload] | None:
    try:
        return matcher.call(state, arguments)
    except Silenceable:
        return None


def _require_matcher(user: Op, matcher: NamedSequence) -> None:
    _require_marks(user, matcher)
    is_read_only = all(matcher.is_marked(position, "readonly") for position in range(len(matcher.function_type.inputs)))
    user.require(is_read_only, f"the matcher @{matcher.sym_name} must not consume its arguments")


@transform.op("foreach_match")
class ForeachMatch(Step):
    """Shows each op inside the root to the matchers in turn, and runs the action of the first that succeeds."""

    syntax = (
        "{? restrict_root $restrict_root ?} {? flatten_results $flatten_results ?} in $root {? , $forwarded_inputs ?} "
        "MatchersAndActions($matchers, $actions) attr-dict : functional-type"
    )
    example = scheduling(
        _WITH_SEQUENCES, "%new = transform.foreach_match in %f @is_matmul -> @tile : (!op) -> !op", f="func.func"
    )
    root: Operand[OpHandle]
    forwarded_inputs: Operands[TransformType]
    restrict_root: Flag = False
    flatten_results: Flag = False
    matchers: Symbols
    actions: Symbols
    updated: Result[OpHandle]
    forwarded_outputs: Results[TransformType]

    def _pairs(self) -> list[tuple[NamedSequence, NamedSequence]]:
        return [(_sequence_named(self, m), _sequence_named(self, a)) for m, a in zip(self.matchers, self.actions)]

    def verify_symbols(self) -> None:
        _require_count(self, self.actions, self.matchers, "actions")
        for matcher, action in self._pairs():
            _require_matcher(self, matcher)
            _require_marks(self, action)
            found, acting = matcher.function_type, action.function_type
            _require_count(self, found.inputs, self.operands, f"arguments of @{matcher.sym_name}")
            _require_count(self, acting.inputs, found.results, f"arguments of @{action.sym_name}")
            _require_count(self, acting.results, self.forwarded_outputs, f"results of @{action.sym_name}")

    def consumed(self) -> Sequence[Value]:
        return [self.root]

    def apply(self, state: State) -> Sequence[Payload]:
        roots, pairs = state.ops(self.root), self._pairs()
        forwarded = [state.payload(handle) for handle in self.forwarded_inputs]
        candidates = [op for root in roots for op in post_order(root) if op is not root or self.restrict_root]
        gathered: list[list[Item]] = [[] for _ in self.forwarded_outputs]
        failures = []
        for op in candidates:
            for matcher, action in pairs if state.holds(op) else ():
                if (found := _matched(matcher, state, [[op], *forwarded])) is None:
                    continue
                try:
                    self._gather(action.call(state, found), gathered)
                except Silenceable as failure:
                    failures.append(failure)
                break
        if failures:
            failures[0].results = [roots, *gathered]
            raise failures[0]
        return [roots, *gathered]

    def _gather(self, parts: Sequence[Payload], gathered: list[list[Item]]) -> None:
        for result, part in zip(gathered, parts):
            self.require(
                self.flatten_results or len(part) == 1, "without flatten_results, an action yields one of each"
            )
            result += part


@transform.op("collect_matching")
class CollectMatching(Step):
    """Shows each op of the root to a matcher, and gathers what that yields where it succeeds."""

    syntax = "$matcher in $root attr-dict : functional-type"
    example = scheduling(
        _WITH_SEQUENCES, f"%mm = transform.collect_matching @is_matmul in %root : (!op) -> !op\n{TILE}"
    )
    root: Operand[OpHandle]
    matcher: Symbol
    outputs: Results[TransformType]

    def verify_symbols(self) -> None:
        matcher = _sequence_named(self, self.matcher)
        _require_matcher(self, matcher)
        _require_count(self, matcher.function_type.inputs, self.operands, f"arguments of {self.matcher}")
        _require_count(self, self.results, matcher.function_type.results, "results")

    def apply(self, state: State) -> Sequence[Payload]:
        matcher = _sequence_named(self, self.matcher)
        gathered: list[list[Item]] = [[] for _ in self.results]
        for op in [op for root in state.ops(self.root) for op in post_order(root)]:
            for result, part in zip(gathered, _matched(matcher, state, [[op]]) or ()):
                result += part
        return gathered
