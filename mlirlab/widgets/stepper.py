"""Steps through a recording."""

from collections.abc import Callable

from mlirlab.runtime.record import Event, Recorder
from mlirlab.views.numbering import NumberedIR
from mlirlab.views.steps import step_html
from mlirlab.widgets.inputs import Button, Slider, live_only, row
from mlirlab.widgets.live import LiveView

Move = Callable[[Event], int | None]
"""From the present step to the index of another."""


def _after_parent(event: Event) -> int | None:
    return event.parent.end if event.parent else None


class Stepper(LiveView):
    def __init__(self, recorder: Recorder, code: NumberedIR) -> None:
        super().__init__()
        self._recorder, self._code = recorder, code
        last = max(len(recorder.events) - 1, 0)
        self.slider = self.add(Slider("step", 0, 0, last, readout=lambda index: f"{index + 1:,}"))
        self.moves: dict[Button, Move] = {}
        first_nan = recorder.first_nan.index if recorder.first_nan else None
        self._offer("Back", "The step before", lambda event: event.index - 1)
        self._offer("Step", "The next step, into a loop or a call if this is one", lambda event: event.index + 1)
        self._offer("Over", "The step after this op and all that is inside it", lambda event: event.end)
        self._offer("Out", "The step after the loop or call around this op", _after_parent)
        self._offer("First NaN", "The first op that gives or writes a NaN", lambda event: first_nan)

    def _offer(self, label: str, tooltip: str, move: Move) -> None:
        self.moves[self.add(Button(label, lambda: self.slider.set(self._target(move)), tooltip))] = move

    def _target(self, move: Move) -> int:
        """Where the move leads, which may be where we are."""
        target = move(self._recorder.events[self.slider.value])
        return self.slider.value if target is None else max(0, min(target, self.slider.high))

    def draw(self) -> str:
        for button, move in self.moves.items():
            button.enabled = self._target(move) != self.slider.value
        controls = row(*self.moves, f'<span class="ml-control ml-player">{self.slider}</span>')
        return step_html(self._recorder, self._code, self.slider.value, live_only(controls))
