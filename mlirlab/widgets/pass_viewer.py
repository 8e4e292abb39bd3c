"""The live pass viewer. The browser sets what to show, and this answers with the page."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from anywidget import AnyWidget
from traitlets import Bool, Dict, Int, List, TraitError, Unicode, observe, validate

from mlirlab.diagnostics import MLIRError
from mlirlab.logs.check import Request, check_log
from mlirlab.logs.log import Log
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views.diagnostics import diagnostic_html
from mlirlab.views.logs import snapshots
from mlirlab.views.logs.static import BRIEF, leading, title_of
from mlirlab.views.logs.viewer import asset, chart_data, check_data

_BATCH_SECONDS = 0.15


class PassViewer(AnyWidget):
    """It starts with the first few passes. The browser asks for the rest in batches, so clicks get their turn."""

    _esm = asset("viewer.js")
    _css = asset("viewer.css")

    index = Int(0).tag(sync=True)
    against = Int(None, allow_none=True).tag(sync=True)
    tab = Unicode("diff").tag(sync=True)
    function = Unicode().tag(sync=True)
    query = Unicode().tag(sync=True)
    everything = Bool(False).tag(sync=True)

    live = Bool(True).tag(sync=True)
    title = Unicode().tag(sync=True)
    count = Int().tag(sync=True)
    passes: Any = List().tag(sync=True)
    hits: Any = List().tag(sync=True)
    chart: Any = Dict().tag(sync=True)
    check: Any = Dict().tag(sync=True)
    progress = Unicode().tag(sync=True)
    page = Unicode().tag(sync=True)

    def __init__(self, log: Log) -> None:
        self._log = log
        first = leading(log, BRIEF)
        super().__init__(
            title=title_of(log),
            count=len(log),
            index=log.opening_index(first),
            passes=[snapshots.list_entry(snapshot) for snapshot in first],
            chart=chart_data(log) if len(first) == len(log) else {},
            check=check_data(log),
        )
        if not self.page:
            self._show_page()
        self.on_msg(self._answer)
        log.listeners.add(self)

    @validate("index", "against")
    def _in_range(self, proposal: Any) -> int | None:
        if proposal.value is not None and not 0 <= proposal.value < len(self._log):
            raise TraitError(f"there is no snapshot {proposal.value}: this log has {len(self._log)}")
        return proposal.value

    @observe("index", "against", "tab", "function", "everything")
    def _show_page(self, change: Any = None) -> None:
        self.page = snapshots.page(self._log, self.index, self.tab, self.against, self.function, self.everything)

    @observe("query")
    def _search(self, change: Any = None) -> None:
        query, read = self.query.lower(), self._log[: len(self.passes)]
        self.hits = [snapshot.index for snapshot in read if not query or query in snapshots.searched_text(snapshot)]

    def _answer(self, widget: Any, request: Any, buffers: Any) -> None:
        if request == "check":
            self._run_check()
        elif request == "more" and not self.chart:
            self._read_more()

    def _read_more(self) -> None:
        deadline, entries = time.monotonic() + _BATCH_SECONDS, list(self.passes)
        for snapshot in self._log[len(entries) :]:
            entries.append(snapshots.list_entry(snapshot))
            snapshot.dialect_counts()  # kept for the chart, so that drawing it does not stall the Jupyter kernel
            if time.monotonic() > deadline:
                break
        with self.hold_sync():
            self.chart = chart_data(self._log) if len(entries) == len(self._log) else {}
            self.passes = entries
            if self.query:
                self._search()

    def _run_check(self) -> None:
        self.progress = "Checking…"
        try:
            check_log(self._log, Request(), self._counting)
        except MLIRError as error:
            self.check = {"headline": "The answers cannot be checked", "html": diagnostic_html(error)}
        finally:
            self.progress = ""

    def _counting(self, log: Sequence[Snapshot]) -> Iterator[Snapshot]:
        for index, snapshot in enumerate(log):
            self.progress = f"Checking… {100 * index // len(log)}%"
            yield snapshot

    def show_check(self) -> None:
        """The log calls this after each check, wherever that was started."""
        with self.hold_sync():
            self.check = check_data(self._log)
            if self.check["divergence"] is not None:
                self.index = self.check["divergence"]
            self._show_page()
