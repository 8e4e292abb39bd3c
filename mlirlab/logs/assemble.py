"""Turns a spliced outline into IR: parses the dumps that it draws on, and joins their ops."""

import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from threading import Lock

from mlirlab.diagnostics import Location, MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Block, Op, verify
from mlirlab.logs.outline import Dump, Unit
from mlirlab.reading import as_module
from mlirlab.syntax import read_ops
from mlirlab.syntax.pool import Pool

_RESOURCE_USE = re.compile(r'dense_resource<("[^"\n]*"|[\w$.-]+)>')
_BUILTIN_MODULE = re.compile(r'\s*"?(?:builtin\.)?module\b')
_CACHED_TEXT = 2**20
_ASSEMBLING = Lock()  # a viewer and a cell may be on different threads


class Assembler:
    """IR takes many times the memory of its text, so only what was used lately is kept."""

    def __init__(self, dumps: Sequence[Dump], pool: Pool, edit: Callable[[str], str] = str) -> None:
        """`edit` is applied to all text before it is parsed."""
        self._dumps, self._pool, self._edit = dumps, pool, edit
        self._budget = max(_CACHED_TEXT, 4 * max(len(dump.raw) for dump in self._dumps))
        self._cache: OrderedDict[object, tuple[ModuleOp | MLIRError, int]] = OrderedDict()
        self._cached_text = 0

    def module(self, root: Unit) -> ModuleOp:
        """Raises MLIRError if a part does not parse, or the whole does not verify."""
        size = root.end - root.start or sum(child.end - child.start for child in root.children)
        with _ASSEMBLING:
            return self._remembered(root, size, lambda: self._module(root))

    def _remembered(self, key: object, size: int, make: Callable[[], ModuleOp]) -> ModuleOp:
        if key not in self._cache:
            made: ModuleOp | MLIRError
            try:
                made = make()
            except MLIRError as error:
                made = copy(error)  # without the traceback, whose frames hold the parser
            self._cache[key] = made, size
            self._cached_text += size
            while self._cached_text > self._budget and len(self._cache) > 1:
                self._cached_text -= self._cache.popitem(last=False)[1][1]
        self._cache.move_to_end(key)
        found = self._cache[key][0]
        if isinstance(found, MLIRError):
            raise copy(found)
        return found

    def _module(self, root: Unit) -> ModuleOp:
        resources = _resources_of(root)
        op = self._op(root, resources) if root.original else self._parsed(root.dump, resources)
        if not isinstance(op, ModuleOp):
            block = Block()
            block.insert(op)
            op = as_module(block)
        try:
            verify(op)
        except MLIRError as error:
            # Until a whole module has been dumped, a function may call one that has not been seen.
            if not (root.is_stand_in and "nothing is named" in error.message):
                raise
        return op

    def _op(self, unit: Unit, resources: Unit | None) -> Op:
        """A copy of the op that `unit` outlines, with all that has been spliced into it."""
        module = as_module(Block()) if unit.is_stand_in else self._parsed(unit.dump, resources)
        is_whole = unit.is_stand_in or _is_builtin_module(unit)
        op = (module if is_whole else module.regions[0].entry.ops[0]).clone()
        self._splice(op, unit, resources)
        return op

    def _splice(self, container: Op, unit: Unit, resources: Unit | None) -> None:
        if unit.original is None:
            return
        block = container.regions[0].entry
        by_line = {op.location.line: op for op in reversed(block.ops) if op.location}
        for new in unit.children[len(unit.original.children) :]:
            block.insert(self._op(new, resources))
        for old, new in zip(unit.original.children, unit.children):
            if new.original is old:
                self._splice(_op_of(old, by_line), new, resources)
            elif new is not old:
                stale = _op_of(old, by_line)
                block.insert(self._op(new, resources), before=stale)
                stale.erase()

    def _parsed(self, dump: Dump, resources: Unit | None) -> ModuleOp:
        borrows = dump.contents.resources is None and "dense_resource<" in dump.raw
        resources = (resources or self._first_resources) if borrows else None

        def parse() -> ModuleOp:
            return as_module(self.read(self._edit(dump.text) + _blobs(dump.raw, resources), dump, dump.contents.start))

        return self._remembered((dump, resources), len(dump.raw), parse)

    def completed(self, text: str, dump: Dump, root: Unit) -> str:
        """The text of one op of a dump, with the data of its constants."""
        text = self._edit(text)
        if "dense_resource<" not in text:
            return text
        return text + _blobs(text, dump.contents.resources or _resources_of(root) or self._first_resources)

    def read(self, text: str, dump: Dump, start: int) -> Block:
        """`start` is where the text stands in the dump."""
        line = dump.line_at(start)
        return read_ops(text, dump.source.filename, first_line=line, from_compiler=True, pool=self._pool)

    @cached_property
    def _first_resources(self) -> Unit | None:
        return next((dump.contents.resources for dump in self._dumps if "{-#" in dump.raw), None)


def _resources_of(root: Unit) -> Unit | None:
    return next((child for child in root.children if child.role == "resources"), None)


def _blobs(text: str, resources: Unit | None) -> str:
    """Only a dump of the whole module prints the data of its constants, so others borrow it."""
    if resources is None:
        return ""
    wanted = set(_RESOURCE_USE.findall(text))
    lines = [line for line in resources.text.split("\n") if line.partition(': "0x')[0].strip() in wanted]
    return "\n".join(["", "{-#", *lines, "#-}"])


def _is_builtin_module(unit: Unit) -> bool:
    return _BUILTIN_MODULE.match(unit.dump.raw, unit.start) is not None


def _op_of(unit: Unit, by_line: dict[int, Op]) -> Op:
    place = Location(unit.dump.source, unit.start)
    if place.line not in by_line:
        raise MLIRError("cannot splice here: expected each op to start a line, as MLIR prints them", place)
    return by_line[place.line]
