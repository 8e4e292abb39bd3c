"""The program at one point of a pipeline."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from mlirlab.diagnostics import Location, MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.diff import Diff
from mlirlab.logs.headers import Header
from mlirlab.logs.outline import Dump
from mlirlab.logs.splice import Placement
from mlirlab.logs.stages import Group
from mlirlab.rewrite import Journal

if TYPE_CHECKING:
    from mlirlab.logs.log import Log

_SEARCHED_LENGTH = 2000  # of a line; the rest is the data of a constant


class Summary(NamedTuple):
    """What is worth keeping of a diff, which takes several times the memory of the text."""

    added: int
    removed: int
    labels: tuple[str, ...]  # of the functions that changed
    is_first_sight: bool
    marked_text: str  # for searching
    culprits: tuple[int, ...]  # the snapshots whose headers name the passes that made the changes


class Snapshot:
    def __init__(self, log: Log, index: int, header: Header, dump: Dump) -> None:
        self.log, self.index, self.header, self.dump = log, index, header, dump
        self.traced_ir: ModuleOp | None = None  # only in a log of mlirlab's own passes, as is the journal
        self.journal: Journal | None = None
        self._dialect_counts: Counter[str] | None = None

    @property
    def pass_name(self) -> str:
        return self.header.name

    @property
    def text(self) -> str:
        return self.log.pool.restored(self.dump.text)

    @property
    def diagnostic(self) -> str:
        """Why its pass failed. MLIR prints that before the header, so it stands under the previous dump."""
        if not self.header.failed:
            return ""
        return self.log[self.index - 1].dump.messages if self.index else self.log.text_before_dumps

    @property
    def trailing_text(self) -> str:
        """What stands between its header and the next, less the IR and less the next pass's `diagnostic`."""
        next_failed = self.index + 1 < len(self.log) and self.log[self.index + 1].header.failed
        return "" if next_failed else self.dump.messages

    @property
    def messages(self) -> str:
        return "\n".join(text for text in (self.diagnostic, self.trailing_text) if text)

    @property
    def changed(self) -> bool:
        return bool(self.summary.labels)

    @property
    def truncated(self) -> bool:
        return self.dump.contents.truncated

    @property
    def placement(self) -> Placement:
        return self.log.placement(self.index)

    @property
    def group(self) -> Group:
        return self.log.group(self.index)

    @property
    def is_on_side(self) -> bool:
        """Whether it shows a module in which IREE evaluates constants, and not the program."""
        return self.placement.is_on_side

    @property
    def predecessor(self) -> Snapshot | None:
        """The snapshot before it, passing over a side module."""
        earlier = (self.log[index] for index in reversed(range(self.index)))
        return next((snapshot for snapshot in earlier if snapshot.is_on_side == self.is_on_side), None)

    def concerns(self, name: str) -> bool:
        """Whether its pass ran on the function or dispatch of that name, or changed it."""
        name, dumped = name.removeprefix("@"), self.placement.new
        label = f"@{name}"
        if name in (self.group.dispatch, self.group.kernel) or label == self.header.anchor:
            return True
        if dumped is None or not dumped.holds(label):
            return False
        return dumped.label == label or any(label in changed.split() for changed in self.summary.labels)

    def require_ir(self, assembler: Assembler | None = None) -> ModuleOp:
        """The whole program, to be read but not changed. Raises MLIRError if it does not parse or verify."""
        if self.traced_ir is not None:
            return self.traced_ir
        root = self.placement.root
        if self.truncated or root is None:
            raise MLIRError("the dump is cut off", Location(self.dump.source, max(self.dump.contents.end - 1, 0)))
        try:
            return (assembler or self.log.assembler).module(root)
        except MLIRError as error:
            if self.log.had_pretty_locations:
                error.hint = "a location may be in the way: print the log without --mlir-pretty-debuginfo"
            raise

    @property
    def error(self) -> MLIRError | None:
        try:
            self.require_ir()
        except MLIRError as error:
            return error
        return None

    def diff(self, title: str = "") -> Diff:
        placement = self.placement
        return Diff(placement.old, placement.new, title, placement.parents, self.truncated)

    @cached_property
    def summary(self) -> Summary:
        diff = self.diff()
        labels = tuple(section.label for section in diff.sections)
        names = {(section.unit.role, section.unit.name) for section in diff.sections}
        is_first_sight = bool(labels) and all(section.status == "first seen" for section in diff.sections)
        rows = (row for section in diff.sections for row in section.rows if row.changed)
        marked = "\n".join(line.text[:_SEARCHED_LENGTH] for row in rows for line in (row.old, row.new) if line)
        return Summary(diff.added, diff.removed, labels, is_first_sight, marked, self._culprits(names))

    def dialect_counts(self) -> Counter[str]:
        """How many ops of each dialect the whole program has."""
        if self._dialect_counts is None:
            self._dialect_counts = self._count_dialects()
        return self._dialect_counts

    def _count_dialects(self) -> Counter[str]:
        root = self.placement.root
        if self.index:
            previous = self.log[self.index - 1]
            if previous._dialect_counts is not None and (self.truncated or root is previous.placement.root):
                return previous._dialect_counts
        counts = Counter[str]()
        for name, count in self.log.op_counts(root).items():
            counts[name.partition(".")[0]] += count
        del counts["builtin"]
        return counts

    @property
    def cause(self) -> str:
        """The pass that made the changes which this snapshot shows."""
        if not self.header.before:
            return self.pass_name
        names = dict.fromkeys(self.log[index].pass_name for index in self.summary.culprits)
        return " or ".join(names) or f"a pass before {self.pass_name}"

    def _culprits(self, changed: set[tuple[str, str | None]]) -> tuple[int, ...]:
        """A Before dump shows the work of the passes that last started on the functions that changed."""
        if not self.header.before:
            return (self.index,)
        found = []
        for index in reversed(range(self.index)):
            if not changed:
                break
            earlier = self.log[index]
            if earlier.is_on_side != self.is_on_side:
                continue
            unit = earlier.placement.new
            covered = {(inner.role, inner.name) for inner in unit.walk()} if unit else set()
            if earlier.header.anchor:
                covered = {(role, name) for role, name in covered if f"@{name}" == earlier.header.anchor}
            elif unit and unit is earlier.placement.root:
                covered = changed
            if earlier.header.before and changed & covered:
                found.append(index)
            changed = changed - covered
        return tuple(reversed(found))
