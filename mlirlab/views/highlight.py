"""Colours MLIR. The lexer looks at one line at a time and accepts any text, so it also serves logs and damaged IR."""

import re
from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import NamedTuple

from mlirlab.views import style
from mlirlab.views.style import Tone, escape, tag

MAX_LINES = 600
MAX_LINE_LENGTH = 1200
FOLD_AFTER = 100  # characters of a constant
_NEVER_WRAPS = 40  # characters
_CHARACTER_WIDTH = 0.6  # em

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<comment>//[^\n]*)
      | (?P<op>"[a-z_]\w*\.[\w.]+"(?=\())
      | (?P<string>"[^"\\]*(?:\\.[^"\\]*)*")
      | (?P<value>%[\w.$-]+(?:\#\d+)?)
      | (?P<symbol>@(?:[\w.$-]+|"[^"\\]*(?:\\.[^"\\]*)*")|\^[\w.$-]+)
      | (?P<attribute>\#[\w.$]+)
      | (?P<type>![\w.$]+
          | (?:(?:\d+|[?*])x)+(?!(?<=\b0x)[0-9A-Fa-f]+\b(?<!f16|f32|f64))(?:[a-z]\w*)?
          | (?:tensor|memref|vector|complex|tuple)(?=<)
          | (?:[su]?i\d+|[bt]?f\d+(?:E\w+)?|index)(?![\w.]))
      | (?P<number>-?(?:0x[0-9A-Fa-f]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|(?:true|false)\b)
      | (?P<dotted>[A-Za-z_]\w*\.[\w.$]+(?![\w.$]*\ =)|(?:module|return|call)\b)
      | (?P<word>[A-Za-z_][\w.$]*)
      | (?P<punctuation>->|.)""",
    re.VERBOSE | re.DOTALL,
)
_LONG_CONSTANT = re.compile(rf'(?<=dense<)[^>]{{{FOLD_AFTER},}}|(?<="0x)[0-9A-Fa-f]{{{FOLD_AFTER},}}')
_FOLD_MARK = re.compile(r"( … [\d,]+ more characters)")
_COLORS = {
    "op": style.VIOLET.ink,
    "value": style.INFO.ink,
    "symbol": style.ORANGE.ink,
    "type": style.TEAL.ink,
    "attribute": style.WARN.ink,
    "number": style.PINK.ink,
    "string": style.GOOD.ink,
    "comment": style.MUTED,
}


class Token(NamedTuple):
    kind: str  # a key of _COLORS, or "space", "word" or "punctuation"
    text: str


def fold_constants(line: str) -> str:
    def shortened(constant: re.Match[str]) -> str:
        closing_quote = '"' if constant[0].endswith('"') else ""
        return _cut(constant[0], 24) + closing_quote

    return _LONG_CONSTANT.sub(shortened, line) if len(line) > FOLD_AFTER else line


def fold(line: str) -> str:
    """The line with its long constants, and any excess length, cut short."""
    line = fold_constants(line)
    return _cut(line, MAX_LINE_LENGTH) if len(line) > MAX_LINE_LENGTH else line


def _cut(text: str, length: int) -> str:
    return f"{text[:length]} … {len(text) - length:,} more characters"


def tokens(line: str) -> list[Token]:
    """The tokens of the folded line. Their texts add up to it."""
    found = []
    for part in _FOLD_MARK.split(fold(line)):
        if _FOLD_MARK.fullmatch(part):
            found.append(Token("comment", part))
            continue
        for match in _TOKEN.finditer(part):
            kind = str(match.lastgroup)
            found.append(Token("op" if kind == "dotted" else kind, match[0]))
    return found


@lru_cache(maxsize=256)  # most tokens come again and again
def paint(token: Token) -> str:
    color = _COLORS.get(token.kind)
    return style.colored(token.text, color) if color else escape(token.text)


def highlight(line: str, marked: Container[int] = (), background: str = style.WARN.wash) -> str:
    """One line as HTML. `marked` holds positions in `tokens(line)`, which are underlined on `background`."""
    mark = f"background-color:{background};text-decoration:underline"
    painted = enumerate(map(paint, tokens(line)))
    return "".join(tag("span", html, mark) if position in marked else html for position, html in painted)


def inline(text: object) -> str:
    """A type, a name or a signature within a sentence."""
    return style.mono(highlight(str(text)))


def numbered_line(gutter: str, body: str, tone: Tone | None = None) -> str:
    """One line for `style.pre`, which needs no newline after it. `gutter` is plain text."""
    return tag("div", _margin(gutter, tone) + body, f"background-color:{tone.wash}" if tone else "")


def _margin(gutter: str, tone: Tone | None) -> str:
    return tag("span", escape(gutter), f"color:{tone.ink if tone else style.MUTED};user-select:none")


def listing(
    text: str,
    marked: Mapping[int, Tone] | None = None,
    first: int = 1,
    count: int = MAX_LINES,
    max_height: int | None = 480,
    numbered: bool = True,
    numbers: Mapping[int, int] | None = None,
) -> str:
    """At most `count` lines of `text`, from line `first`. A marked line gets an arrow and a wash.

    A line that is too long for the page goes on below, indented and with no number of its own. `numbers` gives
    the lines other numbers to show, such as those of the user's text, and leaves the rest with none.
    """
    lines = text.rstrip("\n").split("\n")
    marked = marked or {}
    first = max(1, min(first, len(lines) - count + 1))
    last = min(first + count - 1, len(lines))
    width = len(str(last if numbers is None else max(numbers.values(), default=0)))

    def gutter(number: int) -> str:
        arrow = "▶" if number in marked else " "
        shown = number if numbers is None else numbers.get(number, "")
        return f"{shown:>{width}} {arrow} " if numbered else ""

    def skipped(how_many: int) -> str:
        note = style.muted(f"… {how_many:,} more {'line' if how_many == 1 else 'lines'}")
        if numbers is not None:  # they count the lines of another text
            note = style.muted("…")
        return numbered_line(" " * len(gutter(last)), note) if how_many else ""

    shown = (wrapping_line(gutter(n), lines[n - 1], marked.get(n)) for n in range(first, last + 1))
    return style.pre(skipped(first - 1) + "".join(shown) + skipped(len(lines) - last), max_height)


def wrapping_line(gutter: str, line: str, tone: Tone | None, as_html: Callable[[str], str] = highlight) -> str:
    if len(line) < _NEVER_WRAPS:
        return numbered_line(gutter, as_html(line), tone)
    indent = len(gutter) + min(len(line) - len(line.lstrip()), 24) + 4
    hang = f"{indent * _CHARACTER_WIDTH:.1f}em"
    wrapping = f"white-space:pre-wrap;word-break:normal;word-wrap:break-word;padding-left:{hang};text-indent:-{hang}"
    if tone:
        wrapping += f";background-color:{tone.wash}"
    return tag("div", _margin(gutter, tone) + as_html(line), wrapping)
