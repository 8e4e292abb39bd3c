"""What changed between two versions of a program, function by function."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from mlirlab.ir.collector import collector_paused
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.align import Row, align
from mlirlab.logs.lines import Piece, op_counts, read_lines
from mlirlab.logs.outline import Unit

Path = tuple[tuple[str, str | None, int], ...]  # role, name and a count among namesakes, for each level


class Part(NamedTuple):
    """What is compared as one: a function, or a container's own lines with its one-line members."""

    unit: Unit
    label: str
    pieces: tuple[Piece, ...]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


class Section(NamedTuple):
    """The comparison of one part. `status` is "changed", "added", "removed" or "first seen"."""

    label: str
    unit: Unit
    status: str
    rows: list[Row]

    @property
    def added(self) -> int:
        return sum(row.changed and row.new is not None for row in self.rows)

    @property
    def removed(self) -> int:
        return sum(row.changed and row.old is not None for row in self.rows)


class Diff:
    """The lines that differ. Names of values, blocks and aliases, locations and indentation do not count."""

    def __init__(
        self, old: Unit | None, new: Unit | None, title: str, parents: tuple[str, ...] = (), truncated: bool = False
    ) -> None:
        self._old, self._new, self.title, self._parents, self._truncated = old, new, title, parents, truncated

    @cached_property
    def added(self) -> int:
        """How many lines are marked on the new side."""
        return sum(section.added for section in self.sections)

    @cached_property
    def removed(self) -> int:
        return sum(section.removed for section in self.sections)

    def __str__(self) -> str:
        """In unified form, with two lines of context."""
        lines = [f"{self.title}: +{self.added} -{self.removed}"]
        for section in self.sections:
            status = "" if section.status == "changed" else f" ({section.status})"
            lines.append(f"@@ {section.label}{status}")
            for is_folded, rows in stretches(section.rows, context=2):
                lines += ["  ..."] if is_folded else _unified(rows)
        return "\n".join(lines)

    @cached_property
    def _pairs(self) -> list[tuple[Part | None, Part | None]]:
        """The parts whose text differs."""
        if self._old is self._new:
            return []
        old, new = (dict(parts(unit, self._parents)) if unit else {} for unit in (self._old, self._new))
        pairs = _paired(old, new)
        if self._truncated:  # what is missing may only have been cut off
            pairs = [pair for pair in pairs if pair[1]]
        if self._old and self._old.is_stand_in and self._new and self._new.inside:
            pairs = [(a, b) for a, b in pairs if not (a and a.unit is self._old and _is_bare(b))]
        return [(a, b) for a, b in pairs if not (a and b and _same_text(a, b))]

    @cached_property
    @collector_paused()
    def sections(self) -> list[Section]:
        sections = (self._section(old, new) for old, new in self._pairs)
        return [section for section in sections if any(row.changed for row in section.rows)]

    def _section(self, old: Part | None, new: Part | None) -> Section:
        part = new or old
        assert part is not None
        before, after = (read_lines(side.pieces) if side else [] for side in (old, new))
        is_cut = self._truncated and new is not None and self._new is not None and new.unit.end == self._new.end
        rows = align(before, after[:-1] if is_cut and part.unit.inside is None else after)
        while is_cut and rows and rows[-1].new is None:
            rows.pop()
        is_first_sight = self._old is None or self._old.is_stand_in
        if new is None:
            status = "removed"
        elif before:
            status = "changed"
        else:
            status = "first seen" if is_first_sight else "added"
        return Section(part.label, part.unit, status, rows)

    @property
    def renames(self) -> dict[str, str]:
        """The new names of the functions in which nothing but names changed, by their old ones."""
        units = ((old.unit, new.unit) for old, new in self._pairs if old and new)
        return {
            old.name: new.name
            for old, new in units
            if old.name and new.name and old.name != new.name and old.nameless_text == new.nameless_text
        }

    @cached_property
    def op_changes(self) -> dict[str, tuple[int, int]]:
        """The counts before and after in the functions that changed, for the ops whose count did."""
        labels = {section.label for section in self.sections if section.status != "first seen"}
        old, new = Counter[str](), Counter[str]()
        for before, after in () if self._truncated else self._pairs:
            if any(side and side.label in labels for side in (before, after)):
                old.update(op_counts(before.text) if before else ())
                new.update(op_counts(after.text) if after else ())
        changed = sorted((name for name in old | new if old[name] != new[name]), key=lambda n: -abs(new[n] - old[n]))
        return {name: (old[name], new[name]) for name in changed}


def parts(unit: Unit, parents: tuple[str, ...] = (), path: Path = ()) -> Iterator[tuple[Path, Part]]:
    label = f"{parents[0]} {unit.label}" if parents and parents[0] != unit.label else unit.label
    if unit.inside is None:
        yield path, Part(unit, label, (Piece(unit.dump, unit.start, unit.end),))
        return
    short = [child for child in unit.children if child.role != "func" and child.is_one_line]
    members = [Piece(child.dump, child.start, child.end) for child in short]
    head, tail = Piece(unit.dump, unit.start, unit.inside[0]), Piece(unit.dump, unit.inside[1], unit.end)
    yield path, Part(unit, label, (head, *members, tail))
    seen = Counter[object]()
    is_root_module = not path and unit.role == "module"
    inner = (*parents, unit.label) if unit.name and not is_root_module else parents
    for child in unit.children:
        if child.role == "func" or not child.is_one_line:
            seen[child.role, child.name] += 1
            yield from parts(child, inner, (*path, (child.role, child.name, seen[child.role, child.name])))


def _paired(old: dict[Path, Part], new: dict[Path, Part]) -> list[tuple[Part | None, Part | None]]:
    """By place; else by name, for what has moved; else, for what was renamed, by text, by its ops or by its kind."""
    partners: dict[Path, Path] = {}
    keys: list[Callable[[Path, Part], object]] = [
        lambda path, part: path if part.unit.name or part.unit.inside or not path else (path[:-1], part.text),
        lambda path, part: path,
        lambda path, part: (part.unit.role, part.unit.name),
        lambda path, part: part.unit.nameless_text,
        lambda path, part: (part.unit.role, path[:-1], *op_counts(part.text)),
        lambda path, part: (part.unit.role, path[:-1]),
    ]
    unpaired = dict(old)
    for key in keys:
        if not unpaired or len(partners) == len(new):
            break
        waiting: dict[object, list[Path]] = {}
        for path in reversed(unpaired):
            waiting.setdefault(key(path, old[path]), []).append(path)
        for path, part in new.items():
            if path not in partners and waiting.get(key(path, part)):
                partners[path] = waiting[key(path, part)].pop()
                del unpaired[partners[path]]
    kept: list[tuple[Part | None, Part | None]] = [
        (old[partners[path]] if path in partners else None, part) for path, part in new.items()
    ]
    return kept + [(part, None) for part in unpaired.values()]


def _is_bare(container: Part | None) -> bool:
    return container is not None and len(container.pieces) == 2


def _same_text(old: Part, new: Part) -> bool:
    """A quick test that settles most dumps, since most passes change nothing."""

    def plain(part: Part) -> list[str]:
        text = "".join(expand_aliases(piece.text, piece.dump.resolved_aliases) for piece in part.pieces)
        return [line.strip() for line in text.split("\n")]

    if old.pieces == new.pieces:
        return True
    same_aliases = all(a.dump.contents.aliases == b.dump.contents.aliases for a, b in zip(old.pieces, new.pieces))
    return (same_aliases and old.text == new.text) or plain(old) == plain(new)


def stretches(rows: list[Row], context: int) -> Iterator[tuple[bool, list[Row]]]:
    """Runs of rows, each with whether it is far enough from any change to be folded away."""
    start = shown_from = 0
    for end in [*(k for k, row in enumerate(rows) if row.changed), len(rows)]:
        first = start + context if start > 0 else start
        last = end - context if end < len(rows) else end
        if last - first > 1:
            if first > shown_from:
                yield False, rows[shown_from:first]
            yield True, rows[first:last]
            shown_from = last
        start = end + 1
    if shown_from < len(rows):
        yield False, rows[shown_from:]


def _unified(rows: list[Row]) -> Iterator[str]:
    added: list[str] = []
    for row in rows:
        if row.changed:
            if row.old:
                yield f"- {'  ' * row.old.depth}{row.old.text}"
            if row.new:
                added.append(f"+ {'  ' * row.new.depth}{row.new.text}")
        elif row.new:
            yield from [*added, f"  {'  ' * row.new.depth}{row.new.text}"]
            added = []
    yield from added
