"""One step of a recording: where the run is, and what the op there was given and gave."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.dialects.tt.addresses import number_of, pointer_arguments, start_of
from mlirlab.dialects.tt.types import PointerType
from mlirlab.ir import Function, LoopLike, ScalarType, Value, element_of
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.runtime.keeping import Invalid, Kept, Stored, contents
from mlirlab.runtime.record import Event, Recorder, Visit
from mlirlab.views import style
from mlirlab.views.diagnostics import diagnostic_html
from mlirlab.views.highlight import inline
from mlirlab.views.numbering import NumberedIR
from mlirlab.views.reference import op_summary
from mlirlab.views.values import Named, named_html, number_text, type_text

LINES_SHOWN = 11
STATIC_STEPS = 12
_VALUES_IN_SIGHT, _MOST_VALUES = 8, 64
_MOST_CRUMBS, _MOST_ARGUMENTS, _MOST_STAND_INS = 5, 3, 3
_LONGEST_WHOLE = 8  # a matrix with more rows or columns, or a slice of a tensor of higher rank, is cut to its corners
_CORNERS, _SMALL_PICTURE = 5, 80  # its rows and columns then, and pixels: two fit side by side


def step_html(recorder: Recorder, code: NumberedIR, index: int, controls: str = "") -> str:
    body = controls + _notes(recorder, code) + _Step(recorder, code, recorder.events[index]).html(LINES_SHOWN)
    return style.panel(body, f"@{recorder.function.sym_name}", f"step {index + 1:,} of {len(recorder.events):,}")


def recording_html(recorder: Recorder, code: NumberedIR) -> str:
    """The static form: the first steps, and those that matter most, each folded under its op's name."""
    last = len(recorder.events) - 1
    first_nan = recorder.first_nan.index if recorder.first_nan else last
    notable = last if recorder.error else first_nan
    body, previous = _notes(recorder, code), -1
    for index in sorted({*range(min(STATIC_STEPS, last)), first_nan, last}):
        if index > previous + 1:
            body += style.paragraph(style.muted(f"… {plural(index - previous - 1, 'step')}"))
        step = _Step(recorder, code, recorder.events[index])
        body += style.details(step.label(), step.html(lines=5), is_open=index == notable)
        previous = index
    return style.panel(body, f"@{recorder.function.sym_name}", plural(last + 1, "step"))


def _notes(recorder: Recorder, code: NumberedIR) -> str:
    notes = "".join(style.callout(style.escape(note), style.WARN) for note in recorder.cap_notes)
    for note in islice(_stand_in_notes(recorder, code), _MOST_STAND_INS):
        notes += style.callout(style.escape(note), style.WARN)
    if recorder.error:
        notes += style.callout("The run failed at its last step.", style.BAD)
    return notes


def _stand_in_notes(recorder: Recorder, code: NumberedIR) -> Iterator[str]:
    """A run goes on with some number in place of an undefined value. That of an empty tensor looks like none."""
    for op, reason in recorder.run.undefined.suspects().items():
        if not isinstance(op, MakesEmpty):
            line = code.line_of(op)
            place = f"{op.name} at line {line}" if line else op.name
            yield f"{place}: {reason}. The number shown is a stand-in, and compiled code may give any other."


class _Step:
    def __init__(self, recorder: Recorder, code: NumberedIR, event: Event) -> None:
        self._recorder, self._code, self._event = recorder, code, event
        self._op = event.op

    def label(self) -> str:
        event, names = self._event, ", ".join(map(self._name, self._op.results))
        indent = "  " * min(len(list(_enclosing(event))), _MOST_CRUMBS)
        label = style.muted(f"step {event.index + 1}") + style.code(indent)
        label += inline(f"{names} = {self._op.name}" if names else self._op.name)
        if len(event.results) == 1 and isinstance(event.results[0], np.generic):
            label += " → " + style.code(number_text(event.results[0]))
        return label

    def html(self, lines: int) -> str:
        event, op = self._event, self._op
        tone = style.BAD if event is self._recorder.first_nan else style.INFO
        values = style.beside(
            self._group("Operands", zip(op.operands, event.operands)),
            self._group("Results", zip(op.results, event.results)),
            self._group("Written", event.written),
        )
        top = self._place() + self._code.html_around(op, tone, lines) + self._remarks()
        # Parts that come and go keep their place, so that an open fold stays open from step to step.
        parts = [top, self._failure() + self._poison_note(), values + self._lanes_note(), self._carried()]
        return "".join(style.tag("div", part) for part in parts)

    def _name(self, value: Value) -> str:
        return self._code.names.get(value, "%?")

    def _place(self) -> str:
        """The calls and loops around the step, outermost first."""
        crumbs = [self._crumb(around.visit) for around in islice(_enclosing(self._event), _MOST_CRUMBS + 1)]
        if len(crumbs) > _MOST_CRUMBS:
            crumbs[-1] = "…"
        if any(self._event.program_id) or self._recorder.run.grid != (1, 1, 1):
            crumbs.append(style.badge(f"program {tuple(map(int, self._event.program_id))}", style.INFO))
        return style.paragraph(style.muted(" › ").join(reversed(crumbs)))

    def _crumb(self, visit: Visit) -> str:
        owner, carried = visit.region.entry.parent_op, _carried_by(visit)
        numbers = [
            f"{self._name(value)} = {number_text(kept)}"
            for value, kept in zip(visit.region.args, visit.arguments)
            if isinstance(kept, np.generic) and not isinstance(value.type, PointerType) and value not in carried
        ]
        if len(numbers) > _MOST_ARGUMENTS and not isinstance(owner, LoopLike):
            numbers[_MOST_ARGUMENTS:] = ["…"]
        name = f"@{owner.sym_name}" if isinstance(owner, Function) else owner.name
        return inline(f"{name}({', '.join(numbers)})" if numbers else name)

    def _remarks(self) -> str:
        event, remarks = self._event, [inline(self._op.name)]
        if event is self._recorder.first_nan:
            remarks.append(style.badge("first NaN", style.BAD))
        if not event.finished:
            remarks.append(style.badge("did not finish", style.WARN))
        if not event.is_whole and event.visits:
            remarks.append(style.muted(f"only the first {event.visits} runs of its body are recorded"))
        elif not event.is_whole:
            remarks.append(style.muted("it is large, so its body is not recorded"))
        return style.callout(" &nbsp;".join([*remarks, op_summary(type(self._op))]), style.PLAIN)

    def _failure(self) -> str:
        error = self._recorder.error
        if not error or self._event is not self._recorder.events[-1]:
            return ""
        if self._code.is_as_written:
            return diagnostic_html(error)
        # Its lines are those of the text that the passes began with.
        messages = [error.message, *(note.message for note in error.notes), error.hint]
        return style.callout(style.escape("; ".join(filter(None, messages))), style.BAD)

    def _poison_note(self) -> str:
        held = (*self._event.operands, *self._event.results)
        reasons = dict.fromkeys(reason for kept in held if isinstance(kept, Invalid) for reason in kept.reasons)
        notes = (f"? has no value, because of {reason}. Using it is an error." for reason in reasons)
        return "".join(style.callout(style.escape(note), style.WARN) for note in notes)

    def _lanes_note(self) -> str:
        held = zip([*self._op.operands, *self._op.results], [*self._event.operands, *self._event.results])
        scalars = (contents(kept) for value, kept in held if isinstance(value.type, ScalarType))
        if any(isinstance(scalar, np.ndarray) and scalar.ndim for scalar in scalars):
            text = "Independent iterations run together, so a scalar shows one value for each."
            return style.paragraph(style.muted(text))
        return ""

    def _carried(self) -> str:
        """What each loop around the step began its present iteration with, innermost first."""
        groups: list[str] = []
        for around in _enclosing(self._event):
            loop = around.visit.region.entry.parent_op
            if isinstance(loop, Function):
                break
            if carried := _carried_by(around.visit):
                line = self._code.line_of(loop)
                title = f"Carried by the {loop.name}" + (f" of line {line}" if line else "")
                shown = style.beside(*(self._value(value, kept) for value, kept in carried.items()))
                is_small = not any(isinstance(kept, np.ndarray | Stored) for kept in carried.values())
                groups.append(style.details(style.escape(title), shown, is_open=is_small or not groups))
        return "".join(groups)

    def _group(self, title: str, pairs: Iterable[tuple[Value, Kept]]) -> str:
        values = dict(pairs)
        if not values:
            return ""
        shown = [self._value(value, kept) for value, kept in islice(values.items(), _MOST_VALUES)]
        html = style.heading(title) + style.beside(*shown[:_VALUES_IN_SIGHT])
        if len(values) > _MOST_VALUES:
            shown.append(style.muted(f"… and {len(values) - _MOST_VALUES:,} more"))
        if rest := shown[_VALUES_IN_SIGHT:]:
            html += style.details(f"{len(values) - _VALUES_IN_SIGHT:,} more", style.beside(*rest))
        return html

    def _value(self, value: Value, kept: Kept) -> str:
        named = self._named(value, kept)
        shape = named.value.shape if isinstance(named.value, np.ndarray) else ()
        if len(shape) > 2 or (len(shape) == 2 and max(shape) > _LONGEST_WHOLE):
            return named_html(named, _CORNERS, _CORNERS, _SMALL_PICTURE)
        return named_html(named, _LONGEST_WHOLE, _LONGEST_WHOLE)

    def _named(self, value: Value, kept: Kept) -> Named:
        name, held, element = self._name(value), contents(kept), element_of(value.type)
        if not isinstance(held, np.ndarray | np.generic):
            return Named(name, held, value.type)
        if isinstance(element, PointerType) and not isinstance(kept, Stored | Invalid) and held.size:
            addresses, buffers = np.asarray(held), pointer_arguments(self._recorder.run)
            number = number_of(int(addresses.flat[0]))
            if 0 <= number < len(buffers) and np.all(number_of(addresses) == number):  # an address alone tells nothing
                offsets = (addresses - start_of(number)) // element.pointee.dtype.itemsize
                return Named(name, offsets, f"{type_text(held, value.type)} from {self._name(buffers[number])}, offset")
        return Named(name, held.squeeze() if isinstance(value.type, ScalarType) else held, value.type)


def _enclosing(event: Event | None) -> Iterator[Event]:
    """The event, then each that it is inside."""
    while event:
        yield event
        event = event.parent


def _carried_by(visit: Visit) -> dict[Value, Kept]:
    """Empty unless it is an iteration of a loop. A while loop's two regions have arguments of their own."""
    loop = visit.region.parent
    if not isinstance(loop, LoopLike):
        return {}
    counters = [bounds.variable for bounds in loop.bounds()]
    carried = [each.argument for each in loop.carried()] or [arg for arg in visit.region.args if arg not in counters]
    return {value: kept for value, kept in zip(visit.region.args, visit.arguments) if value in carried}
