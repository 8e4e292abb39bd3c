"""The live form of Python beside its IR."""

from pathlib import Path

from mlirlab.views.highlight import MAX_LINES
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

    @property
    def _position(self) -> int | None:
        return int(self.picked.value) if self.picked.value else None

    def draw(self) -> str:
        return self._view.html(self._position, _MOST_LIVE_LINES, is_live=True)

    def saved(self, drawn: str) -> str:
        return self._view.html(self._position, MAX_LINES)
