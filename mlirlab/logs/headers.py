"""Cuts a log at the lines that announce a dump, and reads what they say."""

import re
from typing import NamedTuple

# The search starts at a literal, which is many times quicker than trying every line.
_HEADER = re.compile(r"IR Dump (After|Before) (.*)")
_OPENING = re.compile(r"(?:// ?-+ ?//|(?:// )?\*\*\*) $")
_CLOSING = re.compile(r"//-+ ?//|\*\*\*")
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


INPUT = Header("input")
"""Stands over the program that a pipeline started from."""


class Entry(NamedTuple):
    """A header, and the text from there to the next."""

    header: Header
    text: str
    line: int = 1  # where the text starts
    filename: str | None = None  # if each dump has a file of its own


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
    for match in _HEADER.finditer(text):
        opening = _OPENING.search(text, max(start, match.start() - 20), match.start())
        if opening:
            entries.append(Entry(header, text[start : opening.start()], line))
            line += text.count("\n", start, match.end()) + 1
            header, start = read_header(match[1], match[2]), match.end() + 1
    entries.append(Entry(header, text[start:], line))
    return entries[0].text, entries[1:]
