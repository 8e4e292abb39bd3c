"""`PassLog`, a sequence of snapshots, and the functions that make one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, overload
from weakref import WeakSet

from mlirlab.analysis.entry_points import find_function
from mlirlab.api.module import Module
from mlirlab.caps import limits
from mlirlab.diagnostics import Location, MLIRError, Source, plural
from mlirlab.files import read_text
from mlirlab.ir import Function
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.check import Check, Runner, progress_bar, run_check
from mlirlab.logs.diff import Diff, parts
from mlirlab.logs.headers import INPUT, Header, split
from mlirlab.logs.lines import Piece, op_counts
from mlirlab.logs.outline import Dump, Unit
from mlirlab.logs.reproducer import save_reproducer
from mlirlab.logs.splice import Placement, Splicer
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.rewrite import Journal
from mlirlab.syntax.paste import normalize_newlines

_SEARCHED_LENGTH = 2000  # of a line; the rest is the data of a constant


def parse_log(text: str, filename: str | None = None) -> PassLog:
    """Split the output of --mlir-print-ir-after-all, or its kin, into snapshots. Each is parsed when first used."""
    if len(text) > limits.text_bytes:
        raise limits.exceeded("text_bytes", f"the log has {len(text):,} characters")
    (_, preamble, _), *pieces = split(normalize_newlines(text))
    if not pieces:
        hint = "run the compiler with --mlir-print-ir-after-all and save its standard error, as in 2> passes.log"
        message = "found no line such as '// -----// IR Dump After ... //----- //'"
        raise MLIRError(message, Location(Source(preamble, filename), 0), hint=hint)
    return PassLog(entries_of(pieces, filename), filename, preamble.strip())


def entries_of(pieces: Iterable[tuple[Any, str, int]], filename: str | None = None) -> list[tuple[Header, Dump]]:
    dumps: dict[str, Dump] = {}
    return [(header, dumps.setdefault(raw, Dump(raw, line, filename))) for header, raw, line in pieces]


def load_log(path: str | PathLike[str]) -> PassLog:
    """Read a pass log from a file, which may be gzipped."""
    return parse_log(read_text(path), str(path))


def trace(module: Module, pipeline: str) -> PassLog:
    steps, root = parse_pipeline(pipeline), module._root.clone()
    headers, modules, journals = [INPUT], [module], [Journal()]
    remarks: list[str] = []
    for step, journal in run_steps(root, steps):
        name = step.definition.name
        remarks += [f"{name}: {remark}" for remark in journal.remarks]
        headers.append(Header(name, name, step.text.removeprefix(name).strip("{} ")))
        modules.append(Module(root.clone(), remarks))
        journals.append(journal)
    log = PassLog(entries_of((header, f"{result}".rstrip() + "\n", 1) for header, result in zip(headers, modules)))
    for snapshot, result, journal in zip(log, modules, journals):
        snapshot._module, snapshot._journal = result, journal
    return log


class Summary(NamedTuple):
    added: int
    removed: int
    labels: tuple[str, ...]  # of the functions that changed
    is_first_sight: bool
    marked_text: str  # for searching
    culprits: tuple[int, ...]  # the snapshots whose headers name the passes that made the changes


class Snapshot:
    """The program at one point of a pipeline."""

    def __init__(self, log: PassLog, index: int, header: Header, dump: Dump) -> None:
        self._log, self._index, self._header, self._dump = log, index, header, dump
        self._module: Module | None = None  # a trace has its modules already, and what each pass reported
        self._journal: Journal | None = None

    @property
    def pass_name(self) -> str:
        """The pass that the dump's header names."""
        return self._header.name

    @property
    def text(self) -> str:
        """The IR as the log has it, which is often one function."""
        return self._dump.text

    @property
    def messages(self) -> str:
        """Whatever else stands between this header and the next: diagnostics, a crash trace."""
        return self._dump.messages

    @property
    def changed(self) -> bool:
        """Whether any function that it shows differs from its last version, or is seen for the first time."""
        return bool(self._summary.labels)

    @property
    def truncated(self) -> bool:
        return self._dump.contents.truncated

    @property
    def module(self) -> Module | None:
        """The whole program at this point, or None if it cannot be read: `error` says why."""
        try:
            return self._require_module()
        except MLIRError:
            return None

    @property
    def error(self) -> MLIRError | None:
        """Why `module` is None."""
        try:
            self._require_module()
        except MLIRError as error:
            return error
        return None

    def __repr__(self) -> str:
        return f"<snapshot {self._index}, {'before' if self._header.before else 'after'} {self.pass_name}>"

    @property
    def _placement(self) -> Placement:
        return self._log._placement(self._index)

    def _diff(self, title: str = "") -> Diff:
        _, old, new, parents = self._placement
        return Diff(old, new, title, parents, self.truncated)

    @cached_property
    def _summary(self) -> Summary:
        """What is worth keeping of its diff, which takes several times the memory of the text."""
        diff = self._diff()
        labels = tuple(section.label for section in diff._sections)
        names = {(section.unit.role, section.unit.name) for section in diff._sections}
        is_first_sight = bool(labels) and all(section.status == "first seen" for section in diff._sections)
        rows = (row for section in diff._sections for row in section.rows if row.changed)
        marked = "\n".join(line.text[:_SEARCHED_LENGTH] for row in rows for line in (row.old, row.new) if line)
        return Summary(diff.added, diff.removed, labels, is_first_sight, marked, self._culprits(names))

    @cached_property
    def _dialect_counts(self) -> Counter[str]:
        root = self._placement.root
        earlier = self._log[self._index - 1].__dict__.get("_dialect_counts") if self._index else None
        if earlier is not None and (self.truncated or root is self._log[self._index - 1]._placement.root):
            return earlier
        counts = Counter[str]()
        for name, count in self._log._op_counts(root).items():
            counts[name.partition(".")[0]] += count
        del counts["builtin"]
        return counts

    def _culprits(self, changed: set[tuple[str, str | None]]) -> tuple[int, ...]:
        """A Before dump shows the work of the passes that last started on the functions that changed."""
        if not self._header.before:
            return (self._index,)
        found = []
        for index in reversed(range(self._index)):
            if not changed:
                break
            earlier = self._log[index]
            _, _, unit, _ = earlier._placement
            covered = {(inner.role, inner.name) for inner in unit.walk()} if unit else set()
            if earlier._header.anchor:
                covered = {key for key in covered if f"@{key[1]}" == earlier._header.anchor}
            elif unit and unit is earlier._placement.root:
                covered = changed
            found += [index] * bool(earlier._header.before and changed & covered)
            changed = changed - covered
        return tuple(reversed(found))

    @property
    def _cause(self) -> str:
        """The pass that made the changes which this snapshot shows."""
        if not self._header.before:
            return self.pass_name
        names = dict.fromkeys(self._log[index].pass_name for index in self._summary.culprits)
        return " or ".join(names) or f"a pass before {self.pass_name}"

    def _require_module(self) -> Module:
        if self._module is not None:
            return self._module
        root = self._placement.root
        if self.truncated or root is None:
            raise MLIRError("the dump is cut off", Location(self._dump.source, max(self._dump.contents.end - 1, 0)))
        return self._log._assembler.module(root)


class PassLog(Sequence[Snapshot]):
    """The snapshots of one run of a compiler. In a notebook it displays as the pass viewer."""

    def __init__(self, entries: Sequence[tuple[Header, Dump]], filename: str | None = None, preamble: str = "") -> None:
        self._snapshots = [Snapshot(self, index, *entry) for index, entry in enumerate(entries)]
        self._filename, self._preamble = filename, preamble
        self._splicer = Splicer()
        self._placements: list[Placement] = []
        self._check: Check | None = None  # the latest, whose marks the viewer shows
        self._viewers: WeakSet[Any] = WeakSet()
        self._part_counts: dict[tuple[Piece, ...], Counter[str]] = {}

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

    def __repr__(self) -> str:
        return f"<mlirlab.PassLog of {plural(len(self), 'snapshot')}>"

    def diff(self, index: int, against: int | None = None) -> Diff:
        """What changed in a snapshot: each function against its last version, or all against another snapshot."""
        snapshot = self[index]
        if against is None:
            return snapshot._diff(f"{snapshot._index} {snapshot._cause}")
        other = self[against]
        title = f"{other._index} {other.pass_name} to {snapshot._index} {snapshot.pass_name}"
        return Diff(other._placement.root, snapshot._placement.root, title, truncated=snapshot.truncated)

    def check(
        self,
        entry: str | None = None,
        *args: Any,
        grid: Sequence[int] | None = None,
        constants: Sequence[int] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int = 0,
        reproducer: str | PathLike[str] | None = None,
    ) -> Check:
        """Run every snapshot, and find the first whose answer differs by more than rounding.

        With no `args` the inputs are random. The tolerances follow the element type unless they are given.
        A divergence is saved in the folder `reproducer`, or else in a new temporary one.
        """
        runner = Runner(entry or self._entry().sym_name, args, {"grid": grid, "constants": constants}, seed, rtol, atol)
        return self._run_check(runner, reproducer)

    def _run_check(self, runner: Runner, reproducer: Any = None, progress: Callable[..., Any] = progress_bar) -> Check:
        self._check = check = run_check(self, runner, progress)
        if check.first_divergence is not None:
            check.reproducer = save_reproducer(check, reproducer)
        for viewer in self._viewers:
            viewer.show_check()
        return check

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        from mlirlab import widgets
        from mlirlab.views.logs.static import BRIEF, FULL, static_html

        def live() -> Any:
            from mlirlab.widgets.pass_viewer import PassViewer

            return PassViewer(self)

        return widgets.mimebundle(lambda: static_html(self, FULL if widgets.is_static() else BRIEF), live)

    def _opening_index(self, candidates: Iterable[Snapshot]) -> int:
        """Where a viewer starts: at the divergence, or else at the first real change."""
        if self._check and self._check.first_divergence is not None:
            return self._check.first_divergence
        edits = (snapshot for snapshot in candidates if snapshot.changed and not snapshot._summary.is_first_sight)
        return next(edits, self[0])._index

    def _op_counts(self, root: Unit | None) -> Counter[str]:
        """From the text, so it needs no parsing and keeps the log's spelling."""
        total = Counter[str]()
        for _, part in parts(root) if root else ():
            if part.pieces not in self._part_counts:
                self._part_counts[part.pieces] = op_counts(part.text)
            total.update(self._part_counts[part.pieces])
        return total

    def _entry(self, name: str | None = None) -> Function:
        """The function of that name, or the one to run by default, as it is first seen in a whole module."""
        failure = None
        for whole_only in (True, False):
            for snapshot in self if whole_only else reversed(self):
                root = snapshot._placement.root
                if root and root.is_stand_in != whole_only:
                    try:
                        module = snapshot._require_module()
                        return find_function(module._root, name or None)
                    except MLIRError as error:
                        failure = failure or error
        raise failure or MLIRError("this log holds no IR")

    def _placement(self, index: int) -> Placement:
        for snapshot in self._snapshots[len(self._placements) : index + 1]:
            self._placements.append(self._splicer.place(snapshot._dump))
        return self._placements[index]

    @cached_property
    def _assembler(self) -> Assembler:
        return Assembler(snapshot._dump for snapshot in self)
