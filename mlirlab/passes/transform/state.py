"""What each handle points to, while the steps of a schedule replace, erase and consume the ops of the payload."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

from mlirlab.caps import limits
from mlirlab.diagnostics import CannotRun, Location, MLIRError, Note, as_mlir_error, did_you_mean, plural
from mlirlab.dialects import tensor
from mlirlab.ir import CONSTANT, Attribute, Block, Op, OpaqueOp, Value, rewriter
from mlirlab.ir.attributes import attribute_text
from mlirlab.ir.registry import all_ops
from mlirlab.passes.transform.dialect import Item, Payload, TransformType
from mlirlab.rewrite import Decline, Journal

_TYPES = re.compile(r"\s*:\s*\(?!.*")
_LONGEST_QUOTE = 200


class Silenceable(MLIRError):
    """A step did not apply, and left the payload valid. `failures(suppress)` and `alternatives` go on after one.

    Any other MLIRError is a definite failure, which ends the schedule.
    """

    results: Sequence[Payload] = ()  # what the step made of its other targets


class Step(Op):
    """An op that the interpreter can run."""

    @abstractmethod
    def apply(self, state: State) -> Sequence[Payload]:
        """Do the step, and return what each result stands for. Raise `Decline` to say why it cannot apply."""

    def consumed(self) -> Sequence[Value]:
        """The handles whose ops it may destroy. No handle to those, or to what they hold, can be used after it."""
        return ()

    def failure(self, reason: str, target: Op | None = None) -> Silenceable:
        notes = [Note(f"when applied to this {target.name}", target.location)] if target else []
        return Silenceable(f"{self.name}: {reason}", self.location, notes=notes)


class _Consumption(NamedTuple):
    step: Step
    handle: Value


class _Replacement(NamedTuple):
    values: Sequence[Value]
    step: Op | None


class State(rewriter.Listener):
    """It notes each replacement in the payload, and brings a handle up to date when that is read."""

    def __init__(self, root: Op, journal: Journal) -> None:
        self.root, self.journal = root, journal
        self.covering_loops: set[Op] = set()
        """Loops that a step has made, and whose iterations so are known to write each output element exactly once."""
        self._payloads: dict[Value, Payload] = {}
        self._consumed: dict[Value, _Consumption] = {}
        self._replaced: dict[Op, _Replacement] = {}
        self._running: list[Step] = []
        self._has_changed = False  # since the last snapshot

    @contextmanager
    def tracking(self) -> Iterator[State]:
        with rewriter.listening(self.root, self):
            yield self

    def inserted(self, op: Op) -> None:
        self._has_changed = True

    modified = erasing = inserted

    def replacing(self, op: Op, values: Sequence[Value]) -> None:
        self._replaced[op] = _Replacement(list(values), self._running[-1] if self._running else None)

    # Reading handles.

    def payload(self, handle: Value) -> list[Item]:
        """An op that was erased has left its handles. One that was replaced by its like is followed."""
        current = map(self._current, self._payloads[handle])
        return [item for item in current if item is not None]

    def ops(self, handle: Value) -> list[Op]:
        return cast("list[Op]", self.payload(handle))

    def values(self, handle: Value) -> list[Value]:
        return cast("list[Value]", self.payload(handle))

    def params(self, handle: Value) -> list[Attribute]:
        return cast("list[Attribute]", self.payload(handle))

    def as_bound(self, handle: Value) -> Payload:
        """What the handle stood for when the running step began, whatever has become of that."""
        return self._payloads[handle]

    def one_op(self, handle: Value) -> Op:
        ops = self.ops(handle)
        if len(ops) != 1:
            raise Decline(f"{handle} must point to one op, but it points to {len(ops)}")
        return ops[0]

    def holds(self, op: Op) -> bool:
        """Whether the op is still part of the module."""
        return op is self.root or self.root in op.ancestors()

    def current_op(self, op: Op) -> Op | None:
        """The op, or its like that has replaced it."""
        last = self._last_replacement(op)
        return last if self.holds(last) else None

    def _current(self, item: Item) -> Item | None:
        if isinstance(item, Op):
            return self.current_op(item)
        if isinstance(item, Value):
            while (maker := item.defining_op) in self._replaced:
                item = self._replaced[maker].values[item.index]
            holder = holder_of(item)
            return item if holder and self.holds(holder) else None
        return item

    def _last_replacement(self, op: Op) -> Op:
        while op in self._replaced and (successor := _successor(op, self._replaced[op].values)):
            op = successor
        return op

    # Running.

    def run_block(self, block: Block, arguments: Sequence[Payload], suppress: bool = False) -> list[Payload]:
        """Run its steps, and return what it yields. With `suppress`, a silenceable failure is only a remark."""
        *steps, end = block.ops
        try:
            self._bind(block.parent_op, block.args, arguments)
            for step in steps:
                try:
                    self._run(step)
                except Silenceable as failure:
                    if not suppress:
                        failure.results = ()
                        raise
                    self.journal.remark(step, f"skipped: {failure.message.removeprefix(f'{step.name}: ')}")
                    self._bind(step, step.results, failure.results or [()] * len(step.results))
                # What a nested sequence merely looks up, as a matcher does for every op, is not worth a snapshot.
                if self.journal.wants_stages and (self._has_changed or not self._running):
                    self._end_stage(step)
            self._require_valid_operands(end)
            return [self.payload(handle) for handle in end.operands]
        finally:
            for handle in (*block.args, *(result for step in steps for result in step.results)):
                self._payloads.pop(handle, None)
                self._consumed.pop(handle, None)

    def _run(self, step: Op) -> None:
        if not isinstance(step, Step):
            raise unknown_step(step)
        if len(self._running) > limits.nesting:
            raise limits.exceeded("nesting", "the schedule is nested too deeply", step.location)
        self._require_valid_operands(step)
        self._payloads.update({handle: self.payload(handle) for handle in step.operands})
        for handle in step.consumed():
            self._consume(step, handle)
        self._running.append(step)
        try:
            results = step.apply(self)
        except Decline as reason:
            raise step.failure(str(reason)) from None
        except Exception as error:
            raise as_mlir_error(error, step.name, step.location) from error.__cause__
        finally:
            self._running.pop()
        self._bind(step, step.results, results)

    def _end_stage(self, step: Op) -> None:
        notes = [_quoted(step.location)] if step.location else []
        if step.results:
            notes.append("; ".join(f"`{handle}` is {_summary(self.payload(handle))}" for handle in step.results))
        self.journal.end_stage(step.name.removeprefix("transform."), notes)
        self._has_changed = False

    def _bind(self, owner: Op, handles: Sequence[Value], payloads: Sequence[Payload]) -> None:
        if len(payloads) != len(handles):
            raise owner.error(f"it gives {plural(len(payloads), 'handle')}, but the text names {len(handles)}")
        for handle, payload in zip(handles, payloads):
            for item in payload:
                if objection := handle.type_as(TransformType).objection(item):
                    raise owner.error(objection)
            self._payloads[handle] = list(payload)

    def _consume(self, step: Step, consumed: Value) -> None:
        holders = [holder_of(item) for item in self.payload(consumed)]
        doomed = {holder for holder in holders if holder}
        if doomed and len(doomed) < len(holders):
            hint = "transform.merge_handles deduplicate leaves one of each"
            raise step.error(f"it consumes {consumed}, which points to the same op twice", hint=hint)
        for handle in self._payloads.keys() - self._consumed.keys():
            inside = (holder for item in self.payload(handle) if (holder := holder_of(item)))
            if handle is consumed or any(op in doomed or not doomed.isdisjoint(op.ancestors()) for op in inside):
                self._consumed[handle] = _Consumption(step, consumed)

    def _require_valid_operands(self, user: Op) -> None:
        for handle in user.operands:
            if handle in self._consumed:
                raise _consumed_error(user, handle, self._consumed[handle])
            for op in (self._last_replacement(item) for item in self._payloads[handle] if isinstance(item, Op)):
                lost = self._replaced.get(op)
                if lost and lost.values and lost.step:
                    message = f"{user.name}: {handle} pointed to {op.name}, which was replaced by no op like it"
                    notes = [Note(f"{lost.step.name} replaced it here", lost.step.location)]
                    raise Silenceable(message, user.location, notes=notes, hint="match what you need after that step")


def _quoted(location: Location) -> str:
    """The line of a step, less its types."""
    start = location.source.start_of_line(location.line).offset
    line = location.source.text[start : start + _LONGEST_QUOTE].partition("\n")[0]
    return f"Line {location.line}: `{_TYPES.sub('', line).replace('`', '')}`"


def _summary(payload: Payload) -> str:
    """Such as "2 × scf.for, linalg.matmul"."""
    names = Counter(item.name if isinstance(item, Op) else _text_of(item) for item in payload)
    return ", ".join(name if count == 1 else f"{count} × {name}" for name, count in names.items()) or "empty"


def _text_of(item: Value | Attribute) -> str:
    return f"a value of type {item.type}" if isinstance(item, Value) else attribute_text(item)


def unknown_step(op: Op) -> MLIRError:
    if isinstance(op, OpaqueOp) and op.name.startswith("transform."):
        known = [name for name in all_ops() if name.startswith("transform.")]
        hint = did_you_mean(op.name.removeprefix("transform."), [name.removeprefix("transform.") for name in known])
        return CannotRun(f"{op.name}: {op.reason or 'mlirlab does not have this step'}", op.location, hint=hint)
    return op.error("this is not a step that a schedule can take here")


def _consumed_error(user: Op, handle: Value, consumption: _Consumption) -> MLIRError:
    step, consumed = consumption
    if consumed is handle:
        message, note = f"{handle} has been consumed", f"{step.name} consumed it here"
    else:
        message = f"{handle} points to an op that was consumed, or that stood inside one"
        note = f"{step.name} consumed {consumed} here, and with it {handle}"
    hint = "use a handle that this step returns, or match the op again" if step.results else "match the op again"
    return user.error(message, Note(note, step.location), hint=hint)


def holder_of(item: Item) -> Op | None:
    """The op itself, or the one that a value comes and goes with. None for a parameter."""
    if isinstance(item, Value):
        return item.owner.parent if isinstance(item.owner, Block) else item.owner
    return item if isinstance(item, Op) else None


def _successor(op: Op, values: Sequence[Value]) -> Op | None:
    """The op of the same name, or the constant, that makes all these values. Casts and reshapes are looked through."""
    while len(makers := {value.defining_op for value in values}) == 1 and (maker := makers.pop()):
        if maker.name == op.name or maker.has(CONSTANT):
            return maker
        if not isinstance(maker, tensor.Cast | tensor.ExpandShape | tensor.CollapseShape):
            break
        values = maker.operands[:1]
    return None
