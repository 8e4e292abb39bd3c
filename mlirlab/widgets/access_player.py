"""Plays the accesses of a run, one at a time."""

from mlirlab.views.accesses import AccessPictures
from mlirlab.widgets.inputs import Player, live_only, row
from mlirlab.widgets.live import LiveView


class AccessPlayer(LiveView):
    def __init__(self, pictures: AccessPictures) -> None:
        super().__init__()
        self._pictures = pictures
        last = len(pictures.touches) - 1
        self.player = self.add(Player("access", pictures.first_step, 0, last, readout=lambda step: f"{step + 1:,}"))

    def draw(self) -> str:
        overview = f'<div data-key="overview">{self._pictures.overview_html}</div>'
        if not self._pictures.touches:
            return overview
        return overview + self._pictures.step_html(self.player.value, live_only(row(self.player)))
