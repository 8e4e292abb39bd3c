"""Colours MLIR. The lexer looks at one line at a time and accepts any text, so it also serves logs and damaged IR."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

from mlirlab.views import style
from mlirlab.views.style import Tone, escape, tag

MAX_LINES = 600
MAX_LINE_LENGTH = 1200
FOLD_AFTER = 100  # characters of a constant

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<comment>//.*)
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
    "op": "#7a3bb5",
    "value": "#1d5bb8",
    "symbol": "#a84b00",
    "type": "#0b6e75",
    "attribute": "#855600",
    "number": "#ad2a6e",
    "string": "#17693a",
    "comment": style.MUTED,
}


class Token(NamedTuple):
    kind: str  # a key of _COLORS, or "space", "word" or "punctuation"
    text: str


def fold(line: str) -> str:
    """The line with its long constants, and any excess length, cut short."""

    def cut(text: str, length: int) -> str:
        return f"{text[:length]} … {len(text) - length:,} more characters"

    if len(line) > FOLD_AFTER:
        line = _LONG_CONSTANT.sub(lambda match: cut(match[0], 40) + '"' * match[0].endswith('"'), line)
    return cut(line, MAX_LINE_LENGTH) if len(line) > MAX_LINE_LENGTH else line


def tokens(line: str) -> list[Token]:
    """The tokens of the folded line. Their texts add up to it."""
    found = []
    for position, part in enumerate(_FOLD_MARK.split(fold(line))):
        if position % 2:
            found.append(Token("comment", part))
        else:
            found += [
                Token("op" if m.lastgroup == "dotted" else m.lastgroup or "", m[0]) for m in _TOKEN.finditer(part)
            ]
    return found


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
    margin = tag("span", escape(gutter), f"color:{tone.ink if tone else '#8a93a1'};user-select:none")
    return tag("div", margin + body, f"background-color:{tone.wash};min-width:max-content" if tone else "")


def listing(
    text: str,
    marked: Mapping[int, Tone] | None = None,
    first: int = 1,
    count: int = MAX_LINES,
    max_height: int | None = 480,
) -> str:
    """At most `count` numbered lines of `text`, from line `first`. A marked line gets an arrow and a wash."""
    lines, marked = text.rstrip("\n").split("\n"), marked or {}
    first = max(1, min(first, len(lines) - count + 1))
    last = min(first + count - 1, len(lines))
    width = len(str(last))

    def skipped(number: int) -> str:
        note = style.muted(f"… {number:,} more line{'s' * (number > 1)}")
        return numbered_line(" " * (width + 3), note) if number else ""

    shown = (
        numbered_line(f"{n:>{width}} {'▶' if n in marked else ' '} ", highlight(lines[n - 1]), marked.get(n))
        for n in range(first, last + 1)
    )
    return style.pre(skipped(first - 1) + "".join(shown) + skipped(len(lines) - last), max_height)
