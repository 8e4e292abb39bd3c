"""Cuts a log at the lines that announce a dump, and reads what they say."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mlirlab.caps import limits

# The search starts at a literal, which is many times quicker than trying every line.
_HEADER = re.compile(r"IR Dump (After|Before)(?::? +)(.*)")
_OPENING = re.compile(r"(?:// *[-\u2013\u2014]+ *//|(?:// )?\*\*\*) *$")
# Not in a string, and not what Triton's pipeliner prints between its own steps: that is a message of the pass.
_STRAY_HEADER = re.compile(r"IR(?<!internal IR)\s+Dump\s+(?:After|Before)\b(?![^\n]*\")")
_LONGEST_OPENING, _LONGEST_PREFIX = 80, 300
_CLOSING = re.compile(r"//[-\u2013\u2014]+ ?//|\*\*\*")
_ANCHOR = re.compile(r"\('[\w.]+' operation(?:: (@.*))?\)$")
_ARGUMENT = re.compile(r": (?P<today>[\w.-]+)(?P<options>\{.*)?$| \((?P<earlier>[\w.-]*)\)$")
_NAMESPACE = re.compile(r"(?:\b\w++|\(anonymous namespace\)|\{anonymous\}|`anonymous[ -]namespace')::")
_LONGEST_TITLE = 4000


class Header(NamedTuple):
    name: str  # the C++ class, without its namespaces
    argument: str = ""  # the name that a pipeline uses
    options: str = ""
    anchor: str = ""  # the function that the pass ran on, if the dump shows more than that
    before: bool = False
    failed: bool = False
    is_nested: bool = False  # whether the header names the op that the pass ran on, as it does if more is dumped


INPUT = Header("input")
"""Stands over the program that a pipeline started from."""


class Entry(NamedTuple):
    """A header, and the text from there to the next."""

    header: Header
    text: str
    line: int = 1  # where the text starts
    filename: str | None = None  # if each dump has a file of its own
    had_pretty_locations: bool = False


@lru_cache(maxsize=1024)  # a pass runs many times
def read_header(when: str, title: str) -> Header:
    title = _CLOSING.split(title[:_LONGEST_TITLE], maxsplit=1)[0].strip()
    anchor = _ANCHOR.search(title)
    title = title[: anchor.start()].rstrip() if anchor else title
    found = _ARGUMENT.search(title)
    name = title[: found.start()] if found else title
    return Header(
        name=_NAMESPACE.sub("", name.removesuffix(" Failed")),
        argument=found["today"] or found["earlier"] if found else "",
        options=" ".join((found["options"] or "").strip("{}").split()) if found else "",
        anchor=anchor[1] or "" if anchor else "",
        before=when == "Before",
        failed=name.endswith(" Failed"),
        is_nested=anchor is not None,
    )


def split(blocks: Iterable[str]) -> Iterator[Entry]:
    """The text before the first header, under INPUT; then each header with its text. A block holds whole lines."""
    header, first_line, line = INPUT, 1, 1
    pieces: list[str] = []
    size = 0
    for block in blocks:
        start = 0
        for opening, match in _headers(block):
            yield Entry(header, "".join([*pieces, block[start : opening.start()]]), first_line)
            first_line = line = line + block.count("\n", start, match.end()) + 1
            pieces, size, start = [], 0, match.end() + 1
            header = read_header(match[1], match[2])
        pieces.append(block[start:])
        line += block.count("\n", start)
        size += len(pieces[-1])
        require_dump_size(size)
    yield Entry(header, "".join(pieces), first_line)


def require_dump_size(size: int) -> None:
    if size > limits.text_bytes:
        raise limits.exceeded("text_bytes", "one dump of this log is too large")


def header_prefixes(entries: list[Entry]) -> Iterator[tuple[str, str]]:
    """What stands before each header that does not start its line, and the text under that header."""
    for above, under in pairwise(entry.text for entry in entries):
        prefix = above[-_LONGEST_PREFIX:].rpartition("\n")[2]
        if prefix.strip() and len(prefix) < _LONGEST_PREFIX:
            yield prefix, under


def stray_header(text: str) -> int | None:
    """In the text under a header, where a line looks like another header but was not read as one."""
    found = _STRAY_HEADER.search(text)
    return found.start() if found else None


def _headers(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    for match in _HEADER.finditer(text):
        if opening := _OPENING.search(text, max(match.start() - _LONGEST_OPENING, 0), match.start()):
            yield opening, match
