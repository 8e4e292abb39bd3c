"""Steps through a recording."""

from collections.abc import Callable

from ipywidgets import HTML, Button, HBox, IntSlider, Layout, VBox

from mlirlab.api.recording import Recording
from mlirlab.runtime.record import Event
from mlirlab.views.steps import step_html

Move = Callable[[Event], int | None]


def _after_parent(event: Event) -> int | None:
    return event.parent.end if event.parent else None


class Stepper(VBox):
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._moves: dict[Button, Move] = {}
        self._add("Back", "The step before", lambda event: event.index - 1)
        self._add("Step", "The next step, into a loop or a call if this is one", lambda event: event.index + 1)
        self._add("Over", "The step after this op and all that is inside it", lambda event: event.end)
        self._add("Out", "The step after the loop or call around this op", _after_parent)
        self._add("First NaN", "The first op whose result holds a NaN", lambda event: recording.first_nan)
        stretch = Layout(flex="1 1 160px")
        self.slider = IntSlider(1, min=1, max=len(recording), readout=False, layout=stretch)
        self.slider.observe(lambda change: self._show(), "value")
        self._view = HTML()
        super().__init__([HBox([*self._moves, self.slider], layout=Layout(flex_flow="row wrap")), self._view])
        self._show()

    def _add(self, label: str, tooltip: str, move: Move) -> None:
        def go(button: Button) -> None:
            if (target := self._target(move)) is not None:
                self.slider.value = target + 1

        button = Button(description=label, tooltip=tooltip, layout=Layout(width="auto", min_width="64px"))
        button.on_click(go)
        self._moves[button] = move

    def _target(self, move: Move) -> int | None:
        """Where the move leads, or None if it leads nowhere new."""
        here = self.slider.value - 1
        target = move(self._recording._events[here])
        target = here if target is None else max(0, min(target, len(self._recording) - 1))
        return None if target == here else target

    def _show(self) -> None:
        self._view.value = step_html(self._recording, self.slider.value - 1)
        for button, move in self._moves.items():
            button.disabled = self._target(move) is None
