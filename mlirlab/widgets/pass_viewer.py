"""The live pass viewer. The browser sends a `Selection`, and this draws its page.

Reading a long log and checking it are done in short turns that the browser asks for, so that clicks get theirs.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_text
from mlirlab.logs.check import Checker
from mlirlab.logs.log import Log
from mlirlab.logs.request import Request, Scope, read_range
from mlirlab.logs.snapshot import Snapshot
from mlirlab.reading import read_module
from mlirlab.runtime.array_files import is_archive, read_array
from mlirlab.views import style
from mlirlab.views.graph import failure_html
from mlirlab.views.logs.code import MOST_ROWS, Room
from mlirlab.views.logs.groups import is_folded, unfolded
from mlirlab.views.logs.pages import TABS, Pages, Selection
from mlirlab.views.logs.snapshots import searched_text
from mlirlab.views.logs.static import BRIEF, leading, pass_list, saved_html
from mlirlab.views.logs.viewer import pass_data, state_of, viewer_html
from mlirlab.widgets.bug_reporter import BugReporter
from mlirlab.widgets.inputs import Button, Checkbox, Select, Setting, TextInput, live_form
from mlirlab.widgets.live import Json, LiveView

_TURN_SECONDS = 0.1
_CHECK = "Check answers"


class SelectionSetting(Setting[Selection]):
    """It has no HTML of its own: the script sets it, as JSON."""

    def __init__(self, value: Selection, count: int) -> None:
        super().__init__("", value)
        self._count = count

    def read(self, sent: object) -> Selection:
        selection = self.value._replace(**json.loads(str(sent)))
        for index in (selection.snapshot, selection.against or 0):
            if not 0 <= index < self._count:
                raise MLIRError(f"there is no snapshot {index}: this log has {self._count}")
        if selection.tab not in TABS:
            raise MLIRError(f"there is no tab {selection.tab}")
        return selection

    def live(self) -> str:
        return ""


class PassViewer(LiveView):
    script = Path(__file__).with_suffix(".js")
    stylesheet = Path(__file__).with_suffix(".css")

    def __init__(self, log: Log) -> None:
        super().__init__()
        first = leading(log, BRIEF)
        self._log, self._pages = log, Pages(log)
        self._first = pass_data(log, first)
        self._strip = self._first["strip"]  # empty until the whole log has been read
        self._texts = list(map(searched_text, first))  # of the snapshots that have been read
        self._saved_list = pass_list(log, BRIEF)
        self._checking: Iterator[int] | None = None
        self._checks_started = 0
        self._notice = ""
        self.selection = self.add(
            SelectionSetting(Selection(log.opening_index(unfolded(first))), len(log)), "selection"
        )
        self.entry = self.add(Select("", [], "", self._start_check))
        hint = "Run every snapshot on random inputs, and compare the answers"
        self.check = self.add(Button(_CHECK, self._toggle_check, hint))
        self.has_options = self.add(Checkbox("Only a part", False, self._suggest_functions))
        self.range = self.add(TextInput("Snapshots", placeholder=f"0:{len(log)}"))
        self.function = self.add(TextInput("Passes on", placeholder="a function or dispatch"))
        self.stop_at_first = self.add(Checkbox("Stop at the first divergence", False))
        self.reporter = BugReporter(self, log)
        self.has_files = self.add(Checkbox("From files", False))
        self.inputs = self.add(TextInput("Inputs", placeholder="inputs.npz"))
        self.source = self.add(TextInput("Source", placeholder="model.mlir"))
        self.expected = self.add(TextInput("Expected", placeholder="results.npz"))
        log.listeners.add(self)

    def draw(self) -> str:
        selection = self.selection.value
        query = selection.query.lower()
        hits = [index for index, text in enumerate(self._texts) if query in text] if query else []
        room = Room(selection.columns, None if selection.everything else MOST_ROWS, is_live=True)
        reporting = self.reporter.controls()
        page = self.reporter.page(selection) or "".join(self._pages.page(selection, room))
        page = f'<div data-key="{hash(page)}">{page}</div>'
        state = state_of(self._log, selection, hits)
        options = f"{self.range}{self.function}{self.stop_at_first}" if self.has_options.value else ""
        options += f"{self.inputs}{self.source}{self.expected}" if self.has_files.value else ""
        return viewer_html(
            self._log, self._first, state, page, self._check_controls(), live_form(options + reporting), self._notice
        )

    def saved(self, drawn: str) -> str:
        return saved_html(self._pages, self.selection.value, self._strip, self._saved_list) + self.reporter.report

    def _check_controls(self) -> str:
        self.check.label = "Stop" if self._checking else _CHECK
        progress = f'class="ml-progress" data-key="{self._checks_started}"' if self._checking else ""
        entry = live_form(str(self.entry)) if self.entry.options else ""
        boxes = live_form(f"{self.has_options}{self.has_files}")
        return f"<span {progress}></span><span>{entry}</span>{self.check}{boxes}"

    def answer(self, question: str, argument: Json) -> Json:
        if question == "passes":
            data = pass_data(self._log, self._read_on(int(str(argument))))
            self._strip = self._strip or data["strip"]
            return json.dumps(data)
        return self._check_on() or self.reporter.work_on()

    def _read_on(self, start: int) -> list[Snapshot]:
        deadline, read = time.monotonic() + _TURN_SECONDS, []
        for snapshot in self._log[start:]:
            read.append(snapshot)
            if not is_folded(snapshot):
                snapshot.dialect_counts()  # it keeps them, so the turn that draws the timeline is short too
            if snapshot.index == len(self._texts):
                self._texts.append(searched_text(snapshot))
            if time.monotonic() > deadline:
                break
        return read

    def _suggest_functions(self) -> None:
        dumped = (snapshot.placement.new for snapshot in unfolded(self._log[: len(self._texts)]))
        self.function.suggestions = list(dict.fromkeys(unit.label for unit in dumped if unit and unit.role == "func"))

    def _toggle_check(self) -> None:
        if self._checking:
            self._checking = None
            return
        if not self.entry.options and len(candidates := self._log.entry_candidates()) > 1:
            self.entry.options = [("Choose a function", ""), *((f"@{name}", name) for name in candidates)]
            self.entry.tooltip = "The function to check"
        self._start_check()

    def _start_check(self) -> None:
        self._checking, self._notice = None, ""
        if self.entry.options and not self.entry.value:
            self._notice = style.callout("This log has several functions. Choose the one to check, above.")
        else:
            self._checks_started += 1
            self._checking = self._check_steps()

    def _request(self) -> Request:
        request = Request(self.entry.value or None)
        if self.has_files.value:
            inputs, source, expected = (box.value.strip() for box in (self.inputs, self.source, self.expected))
            request = request._replace(
                arguments=[inputs if is_archive(inputs) else read_array(inputs)] if inputs else (),
                source=read_module(read_text(source), source) if source else None,
                expected=expected or None,
            )
        if not self.has_options.value:
            return request
        snapshots = read_range(self.range.value, len(self._log)) if self.range.value else None
        scope = Scope(snapshots, self.function.value or None)
        return request._replace(scope=scope, stop_at_first=self.stop_at_first.value)

    def _check_steps(self) -> Iterator[int]:
        """Yields how many snapshots are done."""
        checker = Checker(self._log, self._request())
        for snapshot in self._log:
            checker.examine(snapshot)
            yield snapshot.index + 1
        self._checking = None
        checker.finish()

    def _check_on(self) -> str:
        """One turn of the check. The answer says how far it is, and is empty once it is over."""
        deadline = time.monotonic() + _TURN_SECONDS
        try:
            for done in self._checking or ():
                if time.monotonic() > deadline:
                    return f"Checking… {100 * done // len(self._log)}%"
        except MLIRError as error:
            self._checking, self._notice = None, failure_html(error)
            self.refresh()
        return ""

    def show_check(self) -> None:
        """The log calls this after each check, wherever that was started."""
        check, old = self._log.latest_check, self.selection.value
        if check and check.first_divergence is not None:
            # A search, a comparison or another tab would hide what the guilty pass did.
            self.selection.set(Selection(check.first_divergence, split=old.split, columns=old.columns))
        self._notice = ""
        self._saved_list = pass_list(self._log, BRIEF)
        self.refresh()
