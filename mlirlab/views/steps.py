"""One step of a recording: where the run is, and what the op there was given and gave."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from mlirlab.api.recording import Recording
from mlirlab.diagnostics import plural
from mlirlab.dialects.tt.addresses import number_of, start_of
from mlirlab.dialects.tt.types import PointerType
from mlirlab.ir import Function, ScalarType, Value, element_of
from mlirlab.runtime.keeping import contents
from mlirlab.runtime.record import Event
from mlirlab.views import style
from mlirlab.views.diagnostics import diagnostic_html
from mlirlab.views.highlight import inline, listing
from mlirlab.views.reference import op_summary
from mlirlab.views.values import Named, named_html, number_text, type_text

LINES_SHOWN = 15
STATIC_STEPS = 12
_MOST_VALUES = 8
_MOST_CRUMBS = 5


def step_html(recording: Recording, index: int) -> str:
    event = recording._events[index]
    aside = f"step {index + 1:,} of {len(recording):,}"
    title = f"@{recording._function.sym_name}"
    return style.panel(_notes(recording) + _step(recording, event), title, aside) + _failure(recording, index)


def recording_html(recording: Recording) -> str:
    """The static form: the first steps, and those that matter most, each folded under its op's name."""
    last = len(recording) - 1
    notable = last if recording.error or recording.first_nan is None else recording.first_nan
    body, previous = _notes(recording), -1
    for index in sorted({*range(min(STATIC_STEPS, last)), notable, recording.first_nan or 0, last}):
        event = recording._events[index]
        if index > previous + 1:
            body += style.paragraph(style.muted(f"… {plural(index - previous - 1, 'step')}"))
        names = ", ".join(map(recording._name, event.op.results))
        indent = "  " * min(sum(1 for _ in _enclosing(event)), _MOST_CRUMBS)
        label = style.code(f"{index + 1:>3}{indent}") + inline(f"{names} = {event.op.name}" if names else event.op.name)
        if len(event.results) == 1 and isinstance(event.results[0], np.generic):
            label += " → " + style.code(number_text(event.results[0]))
        body += style.details(label, _step(recording, event, lines=5), is_open=index == notable)
        previous = index
    title, aside = f"@{recording._function.sym_name}", f"{len(recording):,} step{'s' * (last > 0)}"
    return style.panel(body, title, aside) + _failure(recording, last)


def _notes(recording: Recording) -> str:
    notes = "".join(style.callout(style.escape(note), style.WARN) for note in recording._cap_notes)
    if recording.error:
        notes += style.callout("The run failed at its last step.", style.BAD)
    return notes


def _failure(recording: Recording, index: int) -> str:
    return diagnostic_html(recording.error) if recording.error and index == len(recording) - 1 else ""


def _step(recording: Recording, event: Event, lines: int = LINES_SHOWN) -> str:
    (text, printer), op = recording._printed, event.op
    # A terminator that is not printed stands at the brace that closes its parent.
    line = printer.lines[op][0] if op in printer.lines else printer.lines[op.parent][1]
    is_first_nan = event.index == recording.first_nan
    source = listing(text, {line: style.BAD if is_first_nan else style.WARN}, line - lines // 2, lines, None)
    remarks = [inline(op.name)]
    if is_first_nan:
        remarks.append(style.badge("first NaN", style.BAD))
    if not event.finished:
        remarks.append(style.badge("did not finish", style.WARN))
    if not event.is_whole:
        kept = (
            f"only the first {event.visits} runs of its body are" if event.visits else "it is large, so its body is not"
        )
        remarks.append(style.muted(f"{kept} recorded"))
    remarks.append(op_summary(type(op)))
    operands = _group(recording, "Operands", dict(zip(op.operands, event.operands)))
    results = _group(recording, "Results", dict(zip(op.results, event.results)))
    written = _group(recording, "Written", dict(event.written))
    values = style.beside(operands, results, written) + _lanes_note(event)
    return _place(recording, event) + source + style.callout(" &nbsp;".join(remarks), style.PLAIN) + values


def _place(recording: Recording, event: Event) -> str:
    """The calls and loops around the step, outermost first."""
    crumbs = []
    for around in islice(_enclosing(event), _MOST_CRUMBS + 1):
        visit, owner = around.visit, around.visit.region.parent
        known = zip(visit.region.args, visit.arguments)
        scalars = [f"{recording._name(v)} = {number_text(kept)}" for v, kept in known if _is_number(v, kept)]
        name = f"@{owner.sym_name}" if isinstance(owner, Function) else owner.name
        crumbs.append(inline(f"{name}({', '.join(scalars[:3])}{', …' * (len(scalars) > 3)})" if scalars else name))
    if len(crumbs) > _MOST_CRUMBS:
        crumbs[-1] = "…"
    if recording._recorder.run.grid != (1, 1, 1):
        crumbs.append(style.badge(f"program {tuple(map(int, event.program_id))}", style.INFO))
    return style.paragraph(style.muted(" › ").join(reversed(crumbs)))


def _enclosing(event: Event | None) -> Iterator[Event]:
    """The event, then each that it is inside."""
    while event:
        yield event
        event = event.parent


def _is_number(value: Value, kept: Any) -> bool:
    return isinstance(kept, np.generic) and not isinstance(value.type, PointerType)


def _lanes_note(event: Event) -> str:
    held = zip([*event.op.operands, *event.op.results], [*event.operands, *event.results])
    if any(isinstance(value.type, ScalarType) and np.ndim(kept) for value, kept in held):
        return style.paragraph(
            style.muted("Independent iterations run together, so a scalar shows one value for each.")
        )
    return ""


def _group(recording: Recording, title: str, values: dict[Value, Any]) -> str:
    shown = [named_html(_named(recording, *item), 6, 6) for item in list(values.items())[:_MOST_VALUES]]
    rest = style.muted(f"… and {len(values) - _MOST_VALUES} more") if len(values) > _MOST_VALUES else ""
    return style.heading(title) + "".join(shown) + rest if shown else ""


def _named(recording: Recording, value: Value, kept: Any) -> Named:
    name, held, element = recording._name(value), contents(kept), element_of(value.type)
    if isinstance(held, np.ndarray) and isinstance(value.type, ScalarType):
        held = held.squeeze()
    elif isinstance(element, PointerType) and isinstance(held, np.ndarray | np.generic) and held.size:
        number, arguments = number_of(held.flat[0]), recording._function.body.args
        buffers = [argument for argument in arguments if str(argument.type).startswith("!tt.")]
        if 0 <= number < len(buffers) and np.all(number_of(held) == number):  # an address alone tells nothing
            offsets = (held - start_of(number)) // element.pointee.dtype.itemsize
            return Named(
                name, offsets, f"{type_text(held, value.type)} from {recording._name(buffers[number])}, offset"
            )
    return Named(name, held, value.type)
