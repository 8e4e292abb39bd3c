"""`Recording`, what `Module.record` returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError, did_you_mean, plural
from mlirlab.ir import Function, Op, Value
from mlirlab.runtime.keeping import contents
from mlirlab.runtime.record import Recorder
from mlirlab.syntax import Printer


class Recording:
    """One run, with the values of every step. In a notebook it displays as the stepper."""

    def __init__(self, root: Op, function: Function, arguments: Sequence[Any], grid: Any, constants: Any) -> None:
        self._root, self._function = root, function
        self._recorder = Recorder(self._printed[1].lines)
        self._recorder.record(function, arguments, grid, constants)
        self._events = self._recorder.events
        self._cap_notes = self._describe_caps()

    def __len__(self) -> int:
        """The number of steps: one for each op that ran."""
        return len(self._events)

    def __getitem__(self, name: str) -> Any:
        """The last value that was given to an SSA name such as "%sum"."""
        return contents(self._kept(name, None)[-1])

    def history(self, name: str, line: int | None = None) -> list[Any]:
        """Every value that the name was given, in order. Where it is defined more than once, `line` picks."""
        return list(map(contents, self._kept(name, line)))

    def __iter__(self) -> Any:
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
        return bool(self._cap_notes)

    @property
    def first_nan(self) -> int | None:
        """The first step, from 0, whose result holds a NaN that is not just a constant."""
        event = self._recorder.first_nan
        return event.index if event else None

    def __repr__(self) -> str:
        notes = [plural(len(self), "step"), *self._cap_notes]
        if event := self._recorder.first_nan:
            notes.append(f"first NaN from {event.op.name}" + (f" at {at}" if (at := event.op.location) else ""))
        if self.error:
            notes.append(f"failed: {self.error.message}")
        return f"<mlirlab.Recording of @{self._function.sym_name}: {'; '.join(notes)}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        from mlirlab.views.steps import recording_html
        from mlirlab.widgets import mimebundle

        def live() -> Any:
            from mlirlab.widgets.stepper import Stepper

            return Stepper(self)

        if not self._events:
            return {}
        return mimebundle(lambda: recording_html(self), live)

    def _describe_caps(self) -> list[str]:
        notes = []
        if self._recorder.is_cut_short:
            notes.append(f"capped: the run was stopped at mlirlab.limits.record_steps = {limits.record_steps:,}")
        if self._recorder.keeper.is_full:
            notes.append(
                f"capped: large values over mlirlab.limits.record_bytes = {limits.record_bytes:,} are not kept"
            )
        return notes

    @cached_property
    def _printed(self) -> tuple[str, Printer]:
        printer = Printer()
        return printer.file(self._root), printer

    def _name(self, value: Value) -> str:
        return self._printed[1].printed.get(value, "%?")

    @cached_property
    def _values_by_name(self) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for value in self._recorder.definitions:
            found.setdefault(self._name(value), []).append(value)
        return found

    def _kept(self, name: str, line: int | None) -> list[Any]:
        name, known = "%" + str(name).removeprefix("%"), self._values_by_name
        if name not in known:
            raise MLIRError(f"nothing named {name} was given a value in this run", hint=did_you_mean(name, known))
        lines = {value: value.location.line if value.location else 0 for value in known[name]}
        if line is None:  # the entry function's names hide those of what it calls
            chosen = [value for value in lines if self._function.body.defines(value)] or list(lines)
        else:
            chosen = [value for value in lines if lines[value] == line]
        if not chosen or (line is None and len(chosen) > 1):
            listed = ", ".join(map(str, sorted(set(lines.values()))))
            raise MLIRError(f"{name} is defined on lines {listed}", hint=f'pick one with history("{name}", line=...)')
        return [kept for value in chosen for kept in self._recorder.definitions[value]]
