"""The pass viewer as one web page that needs no Jupyter kernel: it holds the viewer's script, and all its pages."""

import gzip
import json
from base64 import b64encode
from functools import lru_cache
from pathlib import Path

from mlirlab.logs.log import Log
from mlirlab.views import style
from mlirlab.views.logs.code import Room
from mlirlab.views.logs.groups import is_folded, unfolded
from mlirlab.views.logs.pages import TABS, Pages, Selection
from mlirlab.views.logs.snapshots import ON_THE_SIDE, searched_text
from mlirlab.views.logs.static import BRIEF, static_html, title_of
from mlirlab.views.logs.viewer import pass_data, state_of, viewer_html

MOST_GRAPHS = 40  # Graphviz takes about a tenth of a second for each
_DIFF_ROOM = Room(most_rows=None, is_live=True)
_PROGRAM_ROOM = Room(most_rows=2000)
_BLOCKED = (
    "This report's script has not run, so here is only its start. In JupyterLab, click <b>Trust HTML</b> at the top "
    "of this tab. Anywhere else, download the file and open it in a browser."
)


def report_html(log: Log, most_graphs: int = MOST_GRAPHS) -> str:
    selection = Selection(log.opening_index(unfolded(log)))
    state = state_of(log, selection, [])
    writer = _PageWriter(log, most_graphs)
    writer.tabs_of(selection.snapshot)  # so that it is sure of its graphs
    data = {
        "pages": [writer.tabs_of(index) for index in range(len(log))],
        "parts": list(writer.parts),
        "frame": viewer_html(log, pass_data(log, log), state, ""),
        "state": state,
        "texts": list(map(searched_text, log)),
    }
    payload = json.dumps(data).replace("<", "\\u003c")
    script = _read("patch.js", "live.js", "pass_viewer.js", "pass_report.js")
    fallback = style.callout(_BLOCKED, style.WARN) + static_html(log, BRIEF)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{style.escape(title_of(log))}</title><style>{_read('live.css', 'pass_viewer.css')}</style></head>"
        f'<body class="ml-report"><div id="fallback">{fallback}</div><div id="viewer"></div>'
        f'<script type="application/json" id="log">{payload}</script><script type="module">{script}</script>'
        "</body></html>\n"
    )


class _PageWriter:
    """A page is the numbers of its parts. Most passes change nothing, so most parts are shared."""

    def __init__(self, log: Log, most_graphs: int) -> None:
        self.parts: dict[str, int] = {}
        self._log, self._pages, self._most_graphs = log, Pages(log), most_graphs
        self._bodies: dict[tuple[int, str], list[int]] = {}
        self._last_changes: dict[int, int] = {}
        latest = 0
        for snapshot in unfolded(log):
            if snapshot.changed or snapshot.truncated or snapshot.is_on_side:
                latest = snapshot.index
            self._last_changes[snapshot.index] = latest

    def tabs_of(self, index: int) -> dict[str, list[int]]:
        if is_folded(self._log[index]):
            note = f"{ON_THE_SIDE} A report leaves it out: open the log with %mlir_log, or use mlirlab log --diff."
            return dict.fromkeys(TABS, self._numbers([style.callout(note)]))
        title = self._numbers([self._pages.title(Selection(index))])
        return {tab: title + self._body(index, tab) for tab in TABS}

    def _body(self, index: int, tab: str) -> list[int]:
        changed = self._last_changes[index]
        if tab != "diff" and changed != index:
            note = style.paragraph(style.muted(f"This pass changed nothing. Below is snapshot {changed}."))
            return self._numbers([note]) + self._body(changed, tab)
        if (index, tab) not in self._bodies:
            self._bodies[index, tab] = self._numbers(self._draw(Selection(index, tab)))
        return self._bodies[index, tab]

    def _draw(self, selection: Selection) -> list[str]:
        if selection.tab == "graph" and self._pages.graphs_drawn >= self._most_graphs:
            note = f"A report holds only {self._most_graphs} graphs. For this one, open the log with %mlir_log."
            return [style.callout(note, style.WARN)]
        return self._pages.body(selection, _DIFF_ROOM if selection.tab == "diff" else _PROGRAM_ROOM)

    def _numbers(self, parts: list[str]) -> list[int]:
        return [self.parts.setdefault(_packed(part), len(self.parts)) for part in parts if part]


@lru_cache(maxsize=128)
def _packed(html: str) -> str:
    """Highlighted IR is many times the size of the log."""
    return b64encode(gzip.compress(html.encode(errors="replace"), 6, mtime=0)).decode()


def _read(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
