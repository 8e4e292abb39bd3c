"""Works out which part of the program a dump shows, and puts it in that place.

A header does not say where its op stands, so this goes by name, and among namesakes (initializers, the
modules inside executables, one kernel for two targets) by likeness. Trees are never changed: each
splice shares all but one path with the tree before it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mlirlab.logs.outline import Dump, Unit

Path = tuple[Unit, ...]  # from a root down to one unit
_SYMBOL = re.compile(r'@(?:"[^"\n]*"|[\w$.-]+)')
_LOCAL_NAME = re.compile(r"[%^][\w$.-]+|#\w+\b(?![.<])|affine_map<.*?\)>| loc\(.*")
_MAX_ROOTS = 8


class Placement(NamedTuple):
    root: Unit | None  # the whole program with the dump in it
    old: Unit | None  # what the dump took the place of
    new: Unit | None
    parents: tuple[str, ...] = ()  # the labels of the named containers around it, less the root


class Splicer:
    """Follows a log dump by dump. It keeps several roots, as a pass may compile a module of its own on the side."""

    def __init__(self) -> None:
        self._roots: list[Unit] = []  # the latest first
        self._visits: dict[Unit, int] = {}  # how many dumps of its own a unit has had since its container's last
        self._passes: set[str] = set()

    def place(self, dump: Dump, pass_name: str) -> Placement:
        contents, current = dump.contents, self._roots[0] if self._roots else None
        if contents.op is None:
            return Placement(current, None, None)
        new = contents.op
        path = self._find(new)
        # A function that is merely seen for the first time comes with a pass that the others have been through.
        if not path and current and pass_name not in self._passes:
            path = _find_renamed(current, new)
        self._passes.add(pass_name)
        old: Unit | None
        former: Unit | None  # the root that the new one replaces
        if path:
            new = replace(new) if new in path[0].walk() and new is not path[-1] else new  # twins stay distinct
            old, former = path[-1], path[0]
            root = _with_replaced(path, new)
            self._visits[new] = self._visits.pop(old, 0) + 1
        elif new.role == "module":
            old, former = current, None
            root = new
        else:
            holder = current or Unit(Dump(""), "module", None, 0, 0, inside=(0, 0))
            old, former = None, current
            root = _with_children(holder, (*holder.children, new))
        if not contents.truncated:
            self._roots = [root, *(other for other in self._roots if other is not former)][:_MAX_ROOTS]
        return Placement(root, old, new, tuple(unit.label for unit in path[1:-1] if unit.name))

    def _find(self, new: Unit) -> Path:
        for root in self._roots:
            paths = [path for path in _paths((root,)) if _may_be(path, new)]
            if len(paths) == 1:
                return paths[0]
            if paths:
                traits = _traits(new)
                # Of equals, the pass manager comes next to the first that has had the fewest passes.
                return max(paths, key=lambda path: (_likeness(path[-1], traits), -self._visits.get(path[-1], 0)))
        return ()


def _find_renamed(root: Unit, new: Unit) -> Path:
    """The function that `new` is under another name, if nothing still refers to it by the old one."""
    if new.role != "func":
        return ()
    text = new.nameless_text
    for path in _paths((root,)):
        old = path[-1]
        if old.role == "func" and old.nameless_text == text:
            others = (unit for unit in root.walk() if unit.inside is None and unit is not old)
            if not any(old.label in _SYMBOL.findall(unit.text) for unit in others):
                return path
    return ()


def _paths(path: Path) -> Iterator[Path]:
    yield path
    for child in path[-1].children:
        yield from _paths((*path, child))


def _may_be(path: Path, new: Unit) -> bool:
    old = path[-1]
    if old.role != new.role:
        return False
    if new.role == "module":  # a pass may rename a module, and most have no name
        if old.is_stand_in or (new.name and new.name == old.name) or not (_members(new) or _members(old)):
            return True
        return bool(_members(old) & _members(new))
    if new.name is None and path[0].is_stand_in:  # there may be initializers that no dump has shown yet
        return old.name is None and _overlap(_traits(old)[0], _traits(new)[0]) > 0
    return old.name == new.name


def _members(container: Unit) -> set[object]:
    return {(unit.role, unit.name) for unit in container.walk() if unit.name and unit is not container}


def _traits(unit: Unit) -> tuple[set[object], ...]:
    """What tells namesakes apart, the weightiest first."""
    leaves = [leaf.text for leaf in unit.walk() if leaf.inside is None]
    lines: set[object] = {line.strip() for text in leaves for line in _LOCAL_NAME.sub("", text).split("\n")}
    if unit.inside is None:
        return set(_SYMBOL.findall(unit.text)), lines
    return {(child.role, child.name) for child in unit.children} | {unit.name}, _members(unit), lines


def _likeness(unit: Unit, traits: tuple[set[object], ...]) -> tuple[float, ...]:
    return tuple(map(_overlap, _traits(unit), traits))


def _overlap(first: set[object], second: set[object]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0


def _with_children(container: Unit, children: tuple[Unit, ...]) -> Unit:
    return replace(container, children=children, original=container.original or container)


def _with_replaced(path: Path, new: Unit) -> Unit:
    if new is path[-1]:
        return path[0]
    for parent, old in zip(path[-2::-1], path[::-1]):
        new = _with_children(parent, tuple(new if child is old else child for child in parent.children))
    return new
