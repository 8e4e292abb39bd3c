"""Cuts a log at the lines that announce a dump, and reads what they say."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

# The search starts at a literal, which is many times quicker than trying every line.
_HEADER = re.compile(r"IR Dump (After|Before)(?::? +)(.*)")
# Triton's pipeliner and its kin print dumps of their own, between their steps.
_OPENING = re.compile(r"(?:// *[-\u2013\u2014]+ *//|(?:// )?\*\*\*) *(?:(\w+) internal )?$")
_STRAY_HEADER = re.compile(r"IR\s+Dump\s+(?:After|Before)\b(?![^\n]*\")")  # but not in a string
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
    internal: bool = False  # printed by a pass part of the way through its work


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
    )


def split(text: str) -> tuple[str, list[Entry]]:
    """The text before the first header, and each header with the text under it."""
    entries, header, start, line = [], INPUT, 0, 1
    for opening, match in _headers(text):
        entries.append(Entry(header, text[start : opening.start()], line))
        line += text.count("\n", start, match.end()) + 1
        start = match.end() + 1
        header = read_header(match[1], match[2])
        if opening[1]:
            header = Header(f"{opening[1]}: {header.name}", before=header.before, internal=True)
    entries.append(Entry(header, text[start:], line))
    return entries[0].text, entries[1:]


def header_prefixes(preamble: str, entries: list[Entry]) -> Iterator[tuple[str, str]]:
    """What stands before each header that does not start its line, and the text under that header."""
    for above, under in pairwise([preamble, *(entry.text for entry in entries)]):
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
