"""Keeps one module in step with a log. Only a function or kernel whose text changed is parsed and verified again."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Block, Op, verify
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.lines import without_optional_prefixes
from mlirlab.logs.outline import Unit

_INDENTATION = re.compile(r"\n +")
_LOCATION_ALIAS = re.compile(r" loc\(#loc\d*\)")  # these are numbered anew in each dump
_SYMBOL = re.compile(r'@(?:"([^"\n]*)"|([\w$.-]+))')

Place = tuple[str, str | None, int]  # a role, a name, and a count among namesakes


@dataclass(eq=False)
class _Parsed:
    """An op. It serves for as long as later dumps have the same text."""

    op: Op
    mentions: set[str]
    terminator: Op | None  # of a container, if its text leaves that out
    places: list[Place] = field(default_factory=list)  # of the members with which it was verified


@dataclass(eq=False)
class _Part:
    """One version of a unit."""

    unit: Unit
    text: str  # it needs no aliases; for a container, it is only the first and the last line
    gist: str  # the text, less what depends on where the dump starts
    members: dict[Place, _Part]
    parsed: _Parsed | None

    def walk(self) -> Iterator[_Part]:
        yield self
        for member in self.members.values():
            yield from member.walk()


class IncrementalModule:
    """The module is changed in place, so it holds only until the next `move_to`."""

    def __init__(self, assembler: Assembler) -> None:
        self._assembler = assembler
        self._root: _Part | None = None
        self._has_changed = False

    def move_to(self, root: Unit) -> bool:
        """Whether the program differs from the last. Nothing is parsed yet."""
        self._has_changed = False
        self._root = self._part(root, self._root, root)
        return self._has_changed

    def _part(self, unit: Unit, old: _Part | None, root: Unit) -> _Part:
        if old and old.unit is unit:
            return old
        text = self._text(unit, root)
        gist = without_optional_prefixes(text)
        earlier = old.members if old else {}
        members = {place: self._part(child, earlier.get(place), root) for place, child in _members(unit)}
        is_same = old is not None and old.gist == gist
        self._has_changed |= not is_same or list(members) != list(earlier)
        parsed = old.parsed if old and is_same else None
        if parsed and parsed.op.location:  # so that an error names a line of this dump
            parsed.op.location.source.first_line = unit.dump.line_at(unit.start)
        return _Part(unit, text, gist, members, parsed)

    def _text(self, unit: Unit, root: Unit) -> str:
        raw = unit.dump.raw
        text = raw[unit.start : unit.inside[0]] + raw[unit.inside[1] : unit.end] if unit.inside else unit.text
        text = _LOCATION_ALIAS.sub("", _INDENTATION.sub("\n", text).strip())
        return self._assembler.completed(expand_aliases(text, unit.dump.resolved_aliases), unit.dump, root)

    def module(self) -> ModuleOp:
        """Raises MLIRError if the program is wrong, or if its text is not laid out as MLIR prints it."""
        assert self._root is not None
        parts = list(self._root.walk())
        new = [part for part in parts if part.parsed is None]
        try:
            return self._renewed(parts, new)
        except MLIRError:
            for part in new:
                part.parsed = None
            raise

    def _renewed(self, parts: list[_Part], new: list[_Part]) -> ModuleOp:
        parsed = {part: part.parsed or self._parse(part) for part in parts}
        regrouped = [part for part in parts if parsed[part].places != list(part.members)]
        for part in parts:
            part.parsed = parsed[part]
            if part.unit.inside:
                _fill(parsed[part], [parsed[member].op for member in part.members.values()])
        names = {part.unit.name for part in new}
        users = [part for part in parts if not parsed[part].mentions.isdisjoint(names)]
        suspects = dict.fromkeys(parsed[part].op for part in [*new, *regrouped, *users])
        for op in suspects:
            if not any(outer in suspects for outer in op.ancestors()):
                verify(op)
        for part in regrouped:
            parsed[part].places = list(part.members)
        root = parsed[parts[0]].op
        if not isinstance(root, ModuleOp):
            raise MLIRError("expected a module")
        return root

    def _parse(self, part: _Part) -> _Parsed:
        unit = part.unit
        block = self._assembler.read(part.text, unit.dump, unit.start)
        op = block.first
        if op is None or op is not block.last or op.results or (unit.inside and len(op.regions) != 1):
            raise MLIRError("expected one declaration")
        block.remove(op)
        mentions = {quoted or bare for quoted, bare in _SYMBOL.findall(part.text)} - {unit.name}
        has_body = unit.inside and op.regions[0].blocks
        return _Parsed(op, mentions, op.regions[0].entry.last if has_body else None)


def _members(unit: Unit) -> Iterator[tuple[Place, Unit]]:
    seen = Counter[tuple[str, str | None]]()
    for child in unit.children:
        if child.role != "resources" and (child.role != "text" or child.text.strip()):
            seen[child.role, child.name] += 1
            yield (child.role, child.name, seen[child.role, child.name]), child


def _fill(container: _Parsed, members: list[Op]) -> None:
    region = container.op.regions[0]
    block = region.entry if region.blocks else region.append(Block())
    wanted = [*members, container.terminator] if container.terminator else members
    if block.ops != wanted:
        for op in block.ops:
            block.remove(op)
        for op in wanted:
            block.insert(op)
