"""`Log`, the snapshots of one run of a compiler, and the functions that make one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Protocol, overload
from weakref import WeakSet

from mlirlab.analysis.entry_points import entry_candidates, find_function
from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_blocks, require_log_size
from mlirlab.ir import Function
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.diff import Diff, parts
from mlirlab.logs.entries import EntryReader
from mlirlab.logs.headers import INPUT, Entry
from mlirlab.logs.lines import Piece, op_counts
from mlirlab.logs.outline import Dump, Unit
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.splice import Placement, Splicer
from mlirlab.logs.stages import Group, Grouper
from mlirlab.logs.tracing import Version
from mlirlab.logs.tree import dump_files
from mlirlab.syntax import to_text
from mlirlab.syntax.pool import Pool

if TYPE_CHECKING:
    from mlirlab.logs.verdict import Check

# JupyterLab answers a viewer on a thread of its own, while a cell may be reading the same log.
_SPLICING = Lock()
_MOST_SHORT = 7  # snapshots
_BLOCK = 2**20  # characters


def read_log(text: str, filename: str | None = None) -> Log:
    require_log_size(len(text), "the log")
    return log_of((text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK)), filename)


def read_log_file(path: str | PathLike[str]) -> Log:
    return log_of(read_blocks(path), str(path))


def read_log_folder(folder: Path) -> Log:
    reader, entries = EntryReader(), []
    for path in dump_files(folder):
        entries += reader.read_log(read_blocks(path), str(path))[1:]
    return Log(entries, str(folder), pool=reader.pool)


def log_of(blocks: Iterable[str], filename: str | None) -> Log:
    reader = EntryReader()
    preamble, *entries = reader.read_log(blocks, filename)
    return Log(entries, filename, preamble.text.strip(), reader.pool)


def traced_log(traced: Iterable[Version]) -> Log:
    """The log of mlirlab's own passes. Its snapshots have their IR already, and what each pass reported."""
    headers, versions, journals = zip(*traced)
    log = Log(Entry(header, to_text(version).rstrip() + "\n") for header, version in zip(headers, versions))
    for snapshot, version, journal in zip(log, versions, journals):
        snapshot.traced_ir = version
        snapshot.journal = journal
    return log


class CheckListener(Protocol):
    def show_check(self) -> None:
        """Called after each check of the log, wherever that was started."""


class Log(Sequence[Snapshot]):
    """Nothing is outlined, spliced or parsed until it is asked for."""

    def __init__(
        self, entries: Iterable[Entry], filename: str | None = None, preamble: str = "", pool: Pool | None = None
    ) -> None:
        self.pool = pool or Pool()  # it has the constants, for which the dumps have handles
        self.filename = filename
        self.tool: str | None = None  # with `pipeline`, what printed it; known only if mlirlab ran that
        self.pipeline = ""
        self.latest_check: Check | None = None
        self.listeners: WeakSet[CheckListener] = WeakSet()
        self.text_before_dumps = preamble
        self.had_pretty_locations = False
        self._snapshots: list[Snapshot] = []
        self._splicer = Splicer()
        self._placements: list[Placement] = []
        self._grouper = Grouper()
        self._groups: list[Group] = []
        self._part_counts: dict[tuple[Piece, ...], Counter[str]] = {}
        dumps: dict[str, Dump] = {}
        for index, entry in enumerate(entries):
            if entry.text not in dumps:
                dumps[entry.text] = Dump(entry.text, entry.line, entry.filename or filename)
            self._snapshots.append(Snapshot(self, index, entry.header, dumps[entry.text]))
            self.had_pretty_locations |= entry.had_pretty_locations

    def __len__(self) -> int:
        return len(self._snapshots)

    @overload
    def __getitem__(self, index: int) -> Snapshot: ...
    @overload
    def __getitem__(self, index: slice) -> list[Snapshot]: ...
    def __getitem__(self, index: int | slice) -> Snapshot | list[Snapshot]:
        try:
            return self._snapshots[index]
        except IndexError:
            raise IndexError(f"there is no snapshot {index}: this log has {len(self)}") from None

    @property
    def preamble(self) -> str:
        """The text before the first dump, unless it says why the first pass failed: then it is in that snapshot."""
        return "" if self[0].header.failed else self.text_before_dumps

    @property
    def is_short_trace(self) -> bool:
        """Whether it is a program and one or two passes. A real compiler may dump a pass once for each function."""
        passes = {snapshot.header for snapshot in self[1:_MOST_SHORT]}
        is_short = len(self) <= 3 or (self[0].journal is None and len(self) <= _MOST_SHORT and len(passes) <= 2)
        return self[0].header == INPUT and is_short

    def diff(self, index: int, against: int | None = None) -> Diff:
        """What changed in a snapshot: each function against its last version, or all against another snapshot."""
        snapshot = self[index]
        if against is None:
            return snapshot.diff(f"{snapshot.index} {snapshot.cause}")
        other = self[against]
        title = f"{other.index} {other.pass_name} to {snapshot.index} {snapshot.pass_name}"
        return Diff(other.placement.root, snapshot.placement.root, title, truncated=snapshot.truncated)

    def opening_index(self, candidates: Iterable[Snapshot]) -> int:
        """Where a viewer starts: at the divergence, or a failed pass, or the first real change among `candidates`."""
        if self.latest_check and self.latest_check.first_divergence is not None:
            return self.latest_check.first_divergence
        for snapshot in self:
            if snapshot.header.failed:
                return snapshot.index
        edits = (snapshot for snapshot in candidates if snapshot.changed and not snapshot.summary.is_first_sight)
        return next(edits, self[0]).index

    def op_counts(self, root: Unit | None) -> Counter[str]:
        """From the text, so it needs no parsing and keeps the log's spelling."""
        total = Counter[str]()
        for _, part in parts(root) if root else ():
            if part.pieces not in self._part_counts:
                self._part_counts[part.pieces] = op_counts(part.text)
            total.update(self._part_counts[part.pieces])
        return total

    def entry(self, name: str | None = None) -> Function:
        """The function of that name, or the one to run by default, as it is first seen in a whole module."""
        failure = None
        for snapshot in self._whole_modules_first():
            try:
                return find_function(snapshot.require_ir(), name or None)
            except MLIRError as error:
                failure = failure or error
        raise failure or MLIRError("this log holds no IR")

    def entry_candidates(self) -> list[str]:
        """The functions that a check is likely to be about. If there are several, the user has to choose."""
        for snapshot in self._whole_modules_first():
            if snapshot.error is None and (found := entry_candidates(snapshot.require_ir())):
                return [function.sym_name for function in found]
        return []

    def _whole_modules_first(self) -> Iterator[Snapshot]:
        """After those, the snapshots that only gather functions, starting with the one that has most."""
        for snapshot in self:
            if (root := snapshot.placement.root) and not root.is_stand_in and not snapshot.is_on_side:
                yield snapshot
        for snapshot in reversed(self):
            if (root := snapshot.placement.root) and root.is_stand_in:
                yield snapshot

    def placement(self, index: int) -> Placement:
        self._splice_up_to(index)
        return self._placements[index]

    def group(self, index: int) -> Group:
        self._splice_up_to(index)
        return self._groups[index]

    def _splice_up_to(self, index: int) -> None:
        with _SPLICING:
            for snapshot in self._snapshots[len(self._placements) : index + 1]:
                placement = self._splicer.place(snapshot.dump, snapshot.pass_name)
                self._groups.append(self._grouper.group(snapshot.header, snapshot.dump, placement))
                self._placements.append(placement)

    @cached_property
    def assembler(self) -> Assembler:
        return Assembler([snapshot.dump for snapshot in self], self.pool)
