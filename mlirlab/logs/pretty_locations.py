"""Takes out the locations that --mlir-pretty-debuginfo prints, which MLIR itself cannot read back.

They have no `loc(...)` around them: `f32 a.mlir:2:7`, `f32 "name"(#loc3) at [unknown]`, `f32 [#loc1, #loc2]`.
One ends each op, and one follows the type of each argument.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_PLACE = r'[^\s"()\[\],:]++(?::[\\/][^\s:]++)?:\d+:\d+(?: to \d*:\d+)?|#loc\d*+|\[unknown\]'
_SAMPLE = 2**20  # characters at each end of a log, which tell whether it has them


def _location(depth: int) -> str:
    """A place, a name, a name around a location, or a list of locations; then the same for each caller."""
    one = f"{_PLACE}|{_STRING}"
    if depth:
        inner = _location(depth - 1)
        one = rf"{_PLACE}|{_STRING}(?:\({inner}\))?|(?:<[^<>\n]*+>)?\[(?:{inner}(?:, )?)++\]"
    return f"(?:(?:{one})(?: at )?)++"


_LOCATION = _location(depth=3)
_AFTER_TYPE = rf'(?<=[\w>)\]}}"]) {_LOCATION}'


def has_pretty_locations(dumps: Sequence[str]) -> bool:
    """Judged by the ends of functions and modules."""
    ends = "\n".join([*_sample(dumps), *_sample(reversed(dumps))])
    last_words = re.findall(r"\n *\}(?:\).*)? (\S{1,500})(?=\n)", ends)
    candidates = (word for word in last_words if re.search(_PLACE + '|^"', word) and not word.startswith("loc("))
    return any(re.fullmatch(_LOCATION, word) for word in candidates)  # which is slow to compile


def _sample(dumps: Iterable[str]) -> Iterator[str]:
    size = 0
    for text in dumps:
        yield text[-_SAMPLE:]
        size += len(text)
        if size > _SAMPLE:
            return


def without_pretty_locations(text: str) -> str:
    """Every line keeps its number."""
    text = re.sub(r"(?m)^.*+(?:\n at .*+)++", _on_first_line, text)
    text = re.sub(r"(?m)^#loc\d* = .*", "", text)
    text = re.sub(rf"(?m){_AFTER_TYPE}$", "", text)
    return re.sub(rf"(%[\w$.-]++: [^%\n]*?){_AFTER_TYPE}(?=, %|\))", r"\1", text)


def _on_first_line(lines: re.Match[str]) -> str:
    """A caller may be printed on a line of its own."""
    return lines[0].replace("\n", "") + "\n" * lines[0].count("\n")
