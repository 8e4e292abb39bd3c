"""The page of the pass viewer: one tab of one snapshot."""

from functools import cached_property
from typing import NamedTuple

from mlirlab.analysis.entry_points import entry_candidates, functions_of
from mlirlab.diagnostics import MLIRError
from mlirlab.logs.diff import Diff
from mlirlab.logs.log import Log
from mlirlab.logs.programs import Programs
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views import style
from mlirlab.views.diagnostics import diagnostic_html
from mlirlab.views.graph import Drawing, failure_html
from mlirlab.views.logs.chart import chart
from mlirlab.views.logs.checks import mark_badge
from mlirlab.views.logs.code import Room, program_parts
from mlirlab.views.logs.culprit import diagnosis_html
from mlirlab.views.logs.diffs import counts
from mlirlab.views.logs.groups import unfolded
from mlirlab.views.logs.snapshots import changes, explanation, name_of
from mlirlab.views.style import escape, tag

TABS = {"diff": "Changes", "text": "Program", "ops": "Ops", "graph": "Graph"}


class Selection(NamedTuple):
    """All that the user has chosen in a viewer."""

    snapshot: int = 0
    tab: str = "diff"
    against: int | None = None
    function: str = ""  # its label, as in "@main"
    query: str = ""
    idle: bool = False  # whether the list has the passes that changed nothing
    everything: bool = False  # whether a long page is drawn to its end
    split: bool = False  # whether a diff is side by side
    columns: int = 76  # what is left beside the list, in a 1280 px window whose file browser is open


class Pages:
    """A page is a list of parts, so that a report can store once what many pages share."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._graphs: dict[str, str] = {}  # by their DOT
        self._latest_diff: tuple[tuple[int, int | None], Diff] | None = None

    def page(self, selection: Selection, room: Room) -> list[str]:
        return [self.title(selection), *self.body(selection, room)]

    def title(self, selection: Selection) -> str:
        snapshot, check = self.log[selection.snapshot], self.log.latest_check
        header = snapshot.header
        if selection.against is not None:
            diff = self._diff(selection)
            name = f"From {selection.against} {name_of(self.log[selection.against])} to {snapshot.index} "
            facts = [counts(diff.added, diff.removed)]
        else:
            name = f"{snapshot.index} "
            shown = f"dumped before {snapshot.pass_name}" if header.before else header.argument
            facts = [tag("span", style.code(shown), f"color:{style.MUTED}")] if shown != name_of(snapshot) else []
        if check:
            facts.append(mark_badge(check, snapshot.index))
        title = tag("b", escape(name + name_of(snapshot)), "font-size:15px;font-weight:600;margin-right:6px")
        return tag("div", " ".join([title, *facts]), "margin:2px 0 4px;word-wrap:break-word")

    def body(self, selection: Selection, room: Room) -> list[str]:
        snapshot = self.log[selection.snapshot]
        if selection.tab == "graph":
            return self._graphs_around(selection)
        if selection.tab == "ops":
            return [self._chart, _op_table(snapshot, self._diff(selection))]
        if selection.tab == "text":
            root, error = snapshot.placement.root, self._programs.error(snapshot)
            return [diagnostic_html(error) if error else "", *(program_parts(root, room) if root else [])]
        lead = explanation(snapshot) if selection.against is None else ""
        check = self.log.latest_check
        if selection.against is None and check and check.first_divergence == snapshot.index and check.diagnosis:
            lead += diagnosis_html(check.diagnosis)
        return [lead, changes(snapshot, self._diff(selection), room, selection.function)]

    def _diff(self, selection: Selection) -> Diff:
        key = selection.snapshot, selection.against
        latest = self._latest_diff
        if latest is None or latest[0] != key:
            latest = self._latest_diff = key, self.log.diff(*key)
        return latest[1]

    @cached_property
    def _programs(self) -> Programs:
        return Programs(self.log.assembler)

    @cached_property
    def _chart(self) -> str:
        return chart(unfolded(self.log))

    @property
    def graphs_drawn(self) -> int:
        return len(self._graphs)

    def _graphs_around(self, selection: Selection) -> list[str]:
        """Of the chosen function, or else the one that changed most."""
        diff = self._diff(selection)
        by_size = sorted(diff.sections, key=lambda section: -section.added - section.removed)
        names = [part.unit.name or "" for part in by_size if part.unit.role == "func" and part.status != "removed"]
        name = selection.function.rpartition("@")[2] if "@" in selection.function else next(iter(names), "")
        snapshot = self.log[selection.snapshot]
        after = self._graph(snapshot, name)
        earlier = snapshot.predecessor if selection.against is None else self.log[selection.against]
        if earlier is None or not diff.sections:
            return [after]
        old_name = next((old for old, new in diff.renames.items() if new == name), name)
        before = self._graph(earlier, old_name)
        side = '<div style="display:inline-block;vertical-align:top;max-width:100%;margin-right:8px">'
        return [side + style.heading("Before"), before, f"</div>{side}{style.heading('After')}", after, "</div>"]

    def _graph(self, snapshot: Snapshot, name: str) -> str:
        try:
            root = snapshot.require_ir()
            function = functions_of(root).get(name) if name else next(iter(entry_candidates(root)), None)
            if function is None:
                return style.paragraph(style.muted(f"There is no {f'@{name}' if name else 'function'} to draw."))
            drawing = Drawing(function)
            key = f"{function.sym_name} {drawing.source}"
            if key not in self._graphs:
                self._graphs[key] = drawing.html()
            return self._graphs[key]
        except MLIRError as error:
            return failure_html(error)


def _op_table(snapshot: Snapshot, diff: Diff) -> str:
    now = snapshot.log.op_counts(snapshot.placement.root)
    moved = {name: new - old for name, (old, new) in diff.op_changes.items()}
    rows = (
        [style.code(name), f"{now[name]:,}", _signed(moved.get(name, 0))]
        for name in sorted(now.keys() | moved.keys(), key=lambda name: (-abs(moved.get(name, 0)), -now[name], name))
    )
    return style.heading("Ops in the whole program") + style.table(rows, ("Op", "Count", "Change"), "lrr")


def _signed(number: int) -> str:
    return style.colored(f"{number:+,}", (style.GOOD if number > 0 else style.BAD).ink, True) if number else ""
