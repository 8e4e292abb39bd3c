"""Steps that show every op to named sequences, which fail on those that they do not want."""

from collections.abc import Sequence
from typing import Annotated

from mlirlab.ir import (
    Flag,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Symbol,
    SymbolRef,
    Value,
)
from mlirlab.ir.kinds import InstanceKind, ListKind
from mlirlab.passes.transform.base import NamedSequence, post_order
from mlirlab.passes.transform.dialect import Item, OpHandle, Payload, TransformType, transform
from mlirlab.passes.transform.examples import TILE, scheduling
from mlirlab.passes.transform.ops.control import WITH_SEQUENCES, require_count, require_marks, sequence_named
from mlirlab.passes.transform.state import Silenceable, State, Step
from mlirlab.syntax import Directive, OpState, Parser, Printer

Symbols = Annotated[tuple[SymbolRef, ...], ListKind(InstanceKind(SymbolRef, "a symbol such as @f", "@"))]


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
    require_marks(user, matcher)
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
        WITH_SEQUENCES, "%new = transform.foreach_match in %f @is_matmul -> @tile : (!op) -> !op", f="func.func"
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
        return [(sequence_named(self, m), sequence_named(self, a)) for m, a in zip(self.matchers, self.actions)]

    def verify_symbols(self) -> None:
        require_count(self, self.actions, self.matchers, "actions")
        for matcher, action in self._pairs():
            _require_matcher(self, matcher)
            require_marks(self, action)
            found, acting = matcher.function_type, action.function_type
            require_count(self, found.inputs, self.operands, f"arguments of @{matcher.sym_name}")
            require_count(self, acting.inputs, found.results, f"arguments of @{action.sym_name}")
            require_count(self, acting.results, self.forwarded_outputs, f"results of @{action.sym_name}")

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
    example = scheduling(WITH_SEQUENCES, f"%mm = transform.collect_matching @is_matmul in %root : (!op) -> !op\n{TILE}")
    root: Operand[OpHandle]
    matcher: Symbol
    outputs: Results[TransformType]

    def verify_symbols(self) -> None:
        matcher = sequence_named(self, self.matcher)
        _require_matcher(self, matcher)
        require_count(self, matcher.function_type.inputs, self.operands, f"arguments of {self.matcher}")
        require_count(self, self.results, matcher.function_type.results, "results")

    def apply(self, state: State) -> Sequence[Payload]:
        matcher = sequence_named(self, self.matcher)
        gathered: list[list[Item]] = [[] for _ in self.results]
        for op in [op for root in state.ops(self.root) for op in post_order(root)]:
            for result, part in zip(gathered, _matched(matcher, state, [[op]]) or ()):
                result += part
        return gathered
