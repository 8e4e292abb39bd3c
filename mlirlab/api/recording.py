"""`Recording`, what `Module.record` returns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mlirlab.api.display import Bundle, Displayable
from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError, did_you_mean, plural
from mlirlab.ir import Function, Value
from mlirlab.runtime.keeping import Kept, contents
from mlirlab.runtime.launch import Grid
from mlirlab.runtime.record import Recorder
from mlirlab.views.numbering import NumberedIR
from mlirlab.views.steps import recording_html

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView


class Recording(Displayable):
    """One run, with the values of every step. In a notebook it displays as the stepper.

    A value that is poison, as after a read out of bounds, is masked as in `numpy.ma`.
    """

    def __init__(
        self,
        function: Function,
        arguments: Sequence[object],
        grid: Grid,
        constants: Sequence[int] | None,
        is_as_written: bool,
    ) -> None:
        *_, root = function, *function.ancestors()
        self._function, self._code = function, NumberedIR(root, is_as_written)
        self._recorder = Recorder(function, self._code.shows)
        self._recorder.record(arguments, grid, constants)
        self._events = self._recorder.events

    def __len__(self) -> int:
        """The number of steps: one for each op that ran."""
        return len(self._events)

    def __getitem__(self, name: str) -> Any:
        """The last value that was given to an SSA name such as "%sum"."""
        return contents(self._kept(name, None)[-1])

    def history(self, name: str, line: int | None = None) -> list[Any]:
        """Every value that the name was given, in order. Where it is defined more than once, `line` picks."""
        return list(map(contents, self._kept(name, line)))

    def __iter__(self) -> Iterator[str]:
        """The SSA names that were given a value."""
        return iter(self._values_by_name)

    @property
    def results(self) -> Any:
        """What `Module.run` would return. Raises the run's error if it failed, and one if it was cut short."""
        if self._recorder.is_cut_short:
            raise limits.exceeded("record_steps", "the run was stopped before its end")
        if self.error:
            raise self.error
        results = self._recorder.results
        return results if len(results) > 1 else results[0] if results else None

    @property
    def error(self) -> MLIRError | None:
        """Why the run failed, if it did. The steps up to there are recorded."""
        return self._recorder.error

    @property
    def capped(self) -> bool:
        """Whether a limit stopped the run, or left out some of its values."""
        return bool(self._recorder.cap_notes)

    @property
    def first_nan(self) -> int | None:
        """The first step, from 0, that gives or writes a NaN which is not just a constant."""
        event = self._recorder.first_nan
        return event.index if event else None

    def __repr__(self) -> str:
        notes = [plural(len(self), "step"), *self._recorder.cap_notes]
        if event := self._recorder.first_nan:
            line = self._code.line_of(event.op)
            notes.append(f"first NaN from {event.op.name}" + (f" at line {line}" if line else ""))
        if self.error:
            notes.append(f"failed: {self.error.message}")
        return f"<mlirlab.Recording of @{self._function.sym_name}: {'; '.join(notes)}>"

    def _repr_html_(self) -> str:
        return recording_html(self._recorder, self._code) if self._events else ""

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.stepper import Stepper

        return Stepper(self._recorder, self._code)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Bundle | tuple[Bundle, Bundle]:
        return super()._repr_mimebundle_() if self._events else {}

    @cached_property
    def _kept_by_value(self) -> dict[Value, list[Kept]]:
        found: dict[Value, list[Kept]] = {}
        for value, kept in self._recorder.history:
            found.setdefault(value, []).append(kept)
        return found

    @cached_property
    def _values_by_name(self) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for value in self._kept_by_value:
            found.setdefault(self._code.names.get(value, "%?"), []).append(value)
        return found

    def _kept(self, name: str, line: int | None) -> list[Kept]:
        name, known = "%" + str(name).removeprefix("%"), self._values_by_name
        if name not in known:
            raise MLIRError(f"nothing named {name} was given a value in this run", hint=did_you_mean(name, known))
        lines = {value: self._code.defining_line(value) or 0 for value in known[name]}
        if line is None:  # the entry function's names hide those of what it calls
            chosen = [value for value in lines if self._function.body.defines(value)] or list(lines)
        else:
            chosen = [value for value in lines if lines[value] == line]
        if not chosen or (line is None and len(chosen) > 1):
            listed = ", ".join(map(str, sorted(set(lines.values()))))
            raise MLIRError(f"{name} is defined on lines {listed}", hint=f'pick one with history("{name}", line=...)')
        return [kept for value in chosen for kept in self._kept_by_value[value]]
