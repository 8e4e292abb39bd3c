"""Takes off what a terminal, a CI system or a web page put on a log. Every line keeps its number."""

import re
from collections.abc import Iterable

from mlirlab.syntax.paste import normalize_newlines

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OTHER_SPACES = "\u00a0\u2007\u202f"
_ZERO_WIDTH = "\u200b\ufeff"
_HEXADECIMAL = "[0-9a-f]{7,}"  # as in the id of a request or a container
_MOST_PREFIXES = 16


def cleaned(text: str) -> str:
    text = normalize_newlines(text)
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if not text.isascii():
        for space in _OTHER_SPACES:
            text = text.replace(space, " ")
        for unseen in _ZERO_WIDTH:
            text = text.replace(unseen, "")
    return text


def prefix_pattern(header_prefixes: Iterable[tuple[str, str]]) -> re.Pattern[str] | None:
    """What stands before a header is a prefix if the line under the header starts with its like."""
    patterns: set[str] = set()
    for prefix, under_header in header_prefixes:
        pattern = _likes_of(prefix)
        if pattern not in patterns and re.match(pattern, under_header):
            patterns.add(pattern)
            if len(patterns) == _MOST_PREFIXES:
                break
    if not patterns:
        return None
    longest_first = sorted(patterns, key=lambda pattern: (-len(pattern), pattern))
    return re.compile(f"(?m)^(?:{'|'.join(longest_first)})")


def _likes_of(prefix: str) -> str:
    """A pattern in which numbers, such as those of a time, may be others, and may be padded."""
    pattern = ""
    for hexadecimal, decimal, other in re.findall(rf"({_HEXADECIMAL})|(\d+)|(\S)", prefix):
        pattern += r"[ \t]*+"
        if hexadecimal and not hexadecimal.isdecimal():
            pattern += _HEXADECIMAL
        else:
            pattern += r"\d++" if hexadecimal or decimal else re.escape(other)
    gap = prefix[len(prefix.rstrip()) :]
    return f"{pattern}[ \\t]{{0,{len(gap)}}}"
