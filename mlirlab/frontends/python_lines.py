"""The lines of the user's Python that an op came from.

The op's `Location` is the innermost of them, so that errors quote it. Its `loc(...)` lists the calls that led there.
"""

import linecache
import re
import sysconfig
from collections.abc import Sequence
from functools import lru_cache
from os.path import isfile
from pathlib import Path
from typing import NamedTuple

from mlirlab.diagnostics import Location, Source
from mlirlab.ir import Op
from mlirlab.ir.attributes import quote
from mlirlab.syntax.literals import unquote

LAYER_MARK = "<layer>"
"""torch-mlir prints only files and lines, so `from_torch` passes a submodule's name off as a file's, after this."""

_LIBRARIES = (*(sysconfig.get_path(kind) for kind in ("stdlib", "purelib")), str(Path(__file__).parents[1]))
_PLACE = re.compile(r'("(?:[^"\\]|\\.)*"):(\d+):(\d+)')


class Frame(NamedTuple):
    """Lines and columns count from 1."""

    filename: str
    line: int
    column: int
    function: str = ""

    def __str__(self) -> str:
        place = f"{quote(self.filename)}:{self.line}:{self.column}"
        return f"{quote(self.function)}({place})" if self.function else place


class PythonSource(Source):
    """A file or a notebook cell, as it was when the function was traced."""

    def __init__(self, filename: str, program: "PythonProgram") -> None:
        linecache.checkcache(filename)
        # A cell has a made-up file name, which would mean nothing to its author.
        super().__init__("".join(linecache.getlines(filename)), filename if isfile(filename) else None)
        self.program = program


class PythonLine(NamedTuple):
    source: PythonSource
    number: int


class PythonProgram:
    """The sources of one traced or exported function."""

    def __init__(self) -> None:
        self._sources: dict[str, PythonSource] = {}
        self.lines: dict[tuple[str, int], PythonLine] = {}  # those that ops came from, by file name and number

    def location(self, frames: Sequence[Frame], origin: str | None = None) -> Location | None:
        """`frames` go from the innermost outward."""
        if not frames:
            return None
        for filename, line, _, _ in frames:
            if filename not in self._sources:
                self._sources[filename] = PythonSource(filename, self)
            if 0 < line < len(self._sources[filename].line_starts):
                self.lines[filename, line] = PythonLine(self._sources[filename], line)
        filename, line, column, _ = frames[0]
        origin = origin or _call_chain(frames)
        if (filename, line) not in self.lines:  # there is no text to quote, as under `python -c`
            return Location(Source("", filename, first_line=line), 0, origin)
        source = self._sources[filename]
        offset = min(source.line_starts[line - 1] + column, source.line_starts[line]) - 1
        return Location(source, max(offset, source.start_of_line(line).offset), origin)


def _call_chain(frames: Sequence[Frame]) -> str:
    chain = str(frames[-1])
    for frame in reversed(frames[:-1]):
        chain = f"callsite({frame} at {chain})"
    return chain


@lru_cache(1024)
def is_users(filename: str) -> bool:
    return not filename.startswith((*_LIBRARIES, "<frozen", LAYER_MARK))


@lru_cache(4096)
def frames_in(origin: str) -> tuple[Frame, ...]:
    """The places that the text of a `loc(...)` names, from the innermost outward."""
    return tuple(Frame(unquote(name), int(line), int(column)) for name, line, column in _PLACE.findall(origin))


def python_lines(op: Op) -> list[PythonLine]:
    """The line that made the op, and then the calls that led to it. Empty if it did not come from Python."""
    location = op.location
    if location is None or not isinstance(location.source, PythonSource):
        return []
    lines = location.source.program.lines
    places = ((frame.filename, frame.line) for frame in frames_in(location.origin or ""))
    return [lines[place] for place in places if place in lines]
