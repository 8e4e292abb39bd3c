"""The live form of Python beside its IR."""

from pathlib import Path

from mlirlab.views.source import SideBySide
from mlirlab.widgets.inputs import Pick
from mlirlab.widgets.live import LiveView

_MOST_LIVE_LINES = 2500


class SourceViewer(LiveView):
    script = Path(__file__).with_suffix(".js")
    stylesheet = Path(__file__).with_suffix(".css")

    def __init__(self, view: SideBySide) -> None:
        super().__init__()
        self._view = view
        self.picked = self.add(Pick(), "line")

    def draw(self) -> str:
        position = int(self.picked.value) if self.picked.value else None
        return self._view.html(position, _MOST_LIVE_LINES, is_live=True)

    def saved(self, drawn: str) -> str:
        return self._view.html()  # a saved page cannot scroll to a picked line, so it shows the colours
