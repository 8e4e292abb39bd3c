"""Plays the accesses of a run, one at a time."""

from typing import Any

from ipywidgets import HTML, VBox

from mlirlab.views.accesses import AccessMap
from mlirlab.widgets.controls import Player


class AccessPlayer(VBox):
    def __init__(self, accesses: AccessMap) -> None:
        self._accesses, self._view = accesses, HTML()
        self.player = Player(len(accesses._touches), "access")
        self.player.slider.value = accesses._first_shown()
        self.player.slider.observe(self._show, "value")
        super().__init__([HTML(accesses._overview()), self.player, self._view])
        self._show()

    def _show(self, change: Any = None) -> None:
        self._view.value = self._accesses._step(self.player.slider.value)
