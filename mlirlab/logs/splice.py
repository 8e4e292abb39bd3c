"""Works out which part of the program a dump shows, and puts it in that place.

A header does not say where its op stands, so this goes by name, and among namesakes (initializers, the
modules inside executables, one kernel for two targets) by likeness. Trees are never changed: each
splice shares all but one path with the tree before it.
"""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from mlirlab.logs.outline import Dump, Unit
from mlirlab.logs.side_modules import ends_side_module, starts_side_module

Path = tuple[Unit, ...]  # from a root down to one unit
Trait = Callable[[Unit], Set[object]]
_SYMBOL = re.compile(r'@(?:"[^"\n]*"|[\w$.-]+)')
_LOCAL_NAME = re.compile(r"[%^][\w$.-]+|#\w+\b(?![.<])|affine_map<.*?\)>| loc\(.*")
_MAX_ROOTS = 8


class Placement(NamedTuple):
    root: Unit | None  # the whole program with the dump in it
    old: Unit | None  # what the dump took the place of
    new: Unit | None
    parents: tuple[str, ...] = ()  # the labels of the named containers around it, less the root
    is_on_side: bool = False  # whether `root` is not the program, but a module in which IREE evaluates constants


class Splicer:
    """Follows a log dump by dump, and keeps a side module's dumps apart from the program's."""

    def __init__(self) -> None:
        self._program = _Roots()
        self._side: _Roots | None = None

    def place(self, dump: Dump, pass_name: str) -> Placement:
        dumped, program = dump.contents.op, self._program.latest
        if dumped and program:
            if self._side is None and starts_side_module(dumped, program):
                self._side = _Roots()
            elif self._side and ends_side_module(dumped, self._side.latest or dumped, program):
                self._side = None
        if self._side:
            return self._side.place(dump, pass_name)._replace(is_on_side=True)
        return self._program.place(dump, pass_name)


class _Roots:
    """It keeps several, as a log may be of several programs, and any pass may compile a module of its own."""

    def __init__(self) -> None:
        self._roots: list[Unit] = []  # the latest first
        self._visits: dict[Unit, int] = {}  # how many dumps of its own a unit has had since its container's last
        self._passes: set[str] = set()

    @property
    def latest(self) -> Unit | None:
        return self._roots[0] if self._roots else None

    def place(self, dump: Dump, pass_name: str) -> Placement:
        contents, current = dump.contents, self.latest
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
            if new is not path[-1] and any(other[-1] is new for other in _paths(path[:1], new.role)):
                new = replace(new)  # twins stay distinct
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
            paths = [path for path in _paths((root,), new.role) if _may_be(path, new)]
            for trait in _CONTAINER_TRAITS if new.inside else _LEAF_TRAITS:
                if len(paths) > 1:
                    paths = _most_alike(paths, new, trait)
            if paths:  # of equals, the pass manager comes next to the first that has had the fewest passes
                return min(paths, key=lambda path: self._visits.get(path[-1], 0))
        return ()


def _find_renamed(root: Unit, new: Unit) -> Path:
    """The function that `new` is under another name, if nothing still refers to it by the old one."""
    if new.role != "func":
        return ()
    text = new.nameless_text
    for path in _paths((root,), "func"):
        old = path[-1]
        if old.nameless_text == text:
            others = (unit for unit in root.walk() if unit.inside is None and unit is not old)
            if not any(old.label in _SYMBOL.findall(unit.text) for unit in others):
                return path
    return ()


def _paths(path: Path, role: str) -> Iterator[Path]:
    """To each unit of that role."""
    if path[-1].role == role:
        yield path
    for child in path[-1].children:
        if child.children or child.role == role:
            yield from _paths((*path, child), role)


def _may_be(path: Path, new: Unit) -> bool:
    old = path[-1]
    if new.role == "module":  # a pass may rename a module, and most have no name
        if old.is_stand_in or (new.name and new.name == old.name) or not (new.members or old.members):
            return True
        return not old.members.isdisjoint(new.members)
    if new.name is None and path[0].is_stand_in:  # there may be initializers that no dump has shown yet
        return old.name is None and _overlap(_symbols(old), _symbols(new)) > 0
    return old.name == new.name


def _symbols(unit: Unit) -> Set[object]:
    return set(_SYMBOL.findall(unit.text))


def _own_names(unit: Unit) -> Set[object]:
    return {(child.role, child.name) for child in unit.children} | {unit.name}


def _lines(unit: Unit) -> Set[object]:
    leaves = [leaf.text for leaf in unit.walk() if leaf.inside is None]
    return {line.strip() for text in leaves for line in _LOCAL_NAME.sub("", text).split("\n")}


# What tells namesakes apart, the weightiest first.
_LEAF_TRAITS: list[Trait] = [_symbols, _lines]
_CONTAINER_TRAITS: list[Trait] = [_own_names, attrgetter("members"), _lines]


def _most_alike(paths: list[Path], new: Unit, trait: Trait) -> list[Path]:
    wanted = trait(new)
    overlaps = [_overlap(trait(path[-1]), wanted) for path in paths]
    best = max(overlaps)
    return [path for path, overlap in zip(paths, overlaps) if overlap == best]


def _overlap(first: Set[object], second: Set[object]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0


def _with_children(container: Unit, children: tuple[Unit, ...]) -> Unit:
    return replace(container, children=children, original=container.original or container)


def _with_replaced(path: Path, new: Unit) -> Unit:
    if new is path[-1]:
        return path[0]
    for parent, old in zip(path[-2::-1], path[::-1]):
        new = _with_children(parent, tuple(new if child is old else child for child in parent.children))
    return new
