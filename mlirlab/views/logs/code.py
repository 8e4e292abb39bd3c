"""A log's lines laid out for reading. Maps stand in place, and a long op is broken but keeps its one number."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.lines import Line, Piece, read_lines
from mlirlab.logs.outline import Dump, Unit
from mlirlab.views import style
from mlirlab.views.highlight import fold, paint, tokens
from mlirlab.views.readable import break_line
from mlirlab.views.style import Tone, tag

MOST_ROWS = 800
TALLEST = "max-height:800px;overflow:auto"  # a longer listing scrolls
SHOWS_EVERYTHING = 'role="button" tabindex="0" data-everything'  # attributes that the viewer heeds
_DEEPEST = 12  # levels of indentation
_CHARACTER_WIDTH = 0.6  # em
_MAPS = ("affine_map<", "affine_set<")


class Room(NamedTuple):
    """How much to draw. By default it fits an output of a 1280 px window whose file browser is open."""

    columns: int = 100  # characters, with the line number
    most_rows: int | None = MOST_ROWS
    is_live: bool = False  # whether to add what only the viewer can show


class Ink(NamedTuple):
    """How a line stands out. `marked` holds positions among its tokens."""

    sign: str = " "
    tone: Tone | None = None
    marked: frozenset[int] = frozenset()


def with_maps(text: str, dump: Dump) -> str:
    """An alias is defined outside the function, so a line that says #map1 would be a riddle."""
    if "#" not in text:
        return text
    aliases = dump.resolved_aliases
    used = {token.text for token in tokens(text) if token.kind == "attribute"}
    return expand_aliases(text, {name: aliases[name] for name in used if aliases.get(name, "").startswith(_MAPS)})


def number_width(*dumps: Dump) -> int:
    return max(len(str(dump.line_at(len(dump.raw)))) for dump in dumps)


def line_html(number: str, depth: int, text: str, ink: Ink, columns: int) -> str:
    """For `style.pre`. Its spaces are real ones, so that it also reads where styles are dropped."""
    gutter = f"{number} {ink.sign} "
    color = ink.tone.ink if ink.tone else style.MUTED
    rows = []
    for indent, code in _broken(text, 2 * min(depth, _DEEPEST), ink, columns - len(gutter)):
        hang = f"{(len(gutter) + indent + 2) * _CHARACTER_WIDTH:.1f}em"  # for a page that is narrower than `columns`
        margin = tag("span", gutter, f"color:{color};user-select:none")
        body = f'{margin}<span class="ml-code">{" " * indent}{code}</span>'
        rows.append(tag("div", body, f"padding-left:{hang};text-indent:-{hang}"))
        gutter = f"{' ' * len(number)} {ink.sign} "
    look = "white-space:pre-wrap;word-break:normal;word-wrap:break-word;padding:0 6px"
    if ink.tone:
        look += f";background-color:{style.translucent(ink.tone.ink, 0.1)}"
    return tag("div", "".join(rows), look)


@lru_cache(maxsize=1)  # an unchanged line is drawn for both sides of a diff
def _broken(text: str, indent: int, ink: Ink, width: int) -> list[tuple[int, str]]:
    """The indent and HTML of each row. Tokens are counted along the whole line, as its marks are."""
    rows = break_line(" " * indent + fold(text), width)
    painted: list[tuple[int, str]] = []
    row, html = 0, ""
    left = _printed_length(rows[0])
    for position, token in enumerate(tokens(text)):
        if left <= 0 and row + 1 < len(rows):
            if token.kind == "space":
                continue
            painted.append((_indent_of(rows[row]), html))
            row, html = row + 1, ""
            left += _printed_length(rows[row])
        left -= _printed_length(token.text)
        if ink.tone and position in ink.marked:
            mark = f"background-color:{style.translucent(ink.tone.ink, 0.25)};text-decoration:underline"
            html += tag("span", paint(token), mark)
        else:
            html += paint(token)
    return [*painted, (_indent_of(rows[row]), html)]


def _printed_length(text: str) -> int:
    return len(text) - text.count(" ")


def _indent_of(row: str) -> int:
    return len(row) - len(row.lstrip())


def omitted(what: str, room: Room, advice: str) -> str:
    """Says what did not fit. The viewer shows it at a click."""
    look = f"padding:4px 10px;font-family:{style.SANS};font-size:12px"
    if room.is_live:
        return f'<div {SHOWS_EVERYTHING} style="{look};color:{style.INFO.ink}">Show {what}</div>'
    return tag("div", f"… and {what}: {advice}", f"{look};color:{style.MUTED}")


def program_parts(root: Unit, room: Room) -> list[str]:
    """The whole program, a function at a time, under the numbers that its lines have in the log."""
    pieces = list(_pieces(root, 0))
    width = number_width(*{piece.dump for piece, _ in pieces})
    aliases = _shown_aliases(root.dump)
    definitions = (line_html(" " * width, 0, f"{name} = {text}", Ink(), room.columns) for name, text in aliases.items())
    parts = (
        [style.details(plural(len(aliases), "alias", "aliases"), style.pre("".join(definitions)))] if aliases else []
    )
    spare = room.most_rows
    for position, (piece, depth) in enumerate(pieces):
        rows = _rows(piece, depth, width, tuple(aliases.items()), room.columns)
        shown = [rows.html(number) for number in range(len(rows.lines))[:spare]]
        parts.append(style.pre("".join(shown)))
        if len(shown) < len(rows.lines):
            rest = len(rows.lines) - len(shown) + sum(later.text.count("\n") for later, _ in pieces[position + 1 :])
            parts.append(omitted(plural(rest, "more line"), room, "print(log[i].module) shows all"))
            break
        if spare is not None:
            spare -= len(shown)
    return parts


class _Rows:
    """The lines of a piece, each drawn when it is first shown."""

    def __init__(
        self, piece: Piece, depth: int, width: int, aliases: tuple[tuple[str, str], ...], columns: int
    ) -> None:
        self.lines = read_lines((piece,))
        self._depth, self._width, self._aliases, self._columns = depth, width, dict(aliases), columns
        self._drawn: dict[int, str] = {}

    def html(self, position: int) -> str:
        if position not in self._drawn:
            line = self.lines[position]
            number, text = f"{line.number:>{self._width}}", _spelled(line, self._aliases)
            self._drawn[position] = line_html(number, self._depth + line.depth, text, Ink(), self._columns)
        return self._drawn[position]


_rows = lru_cache(maxsize=128)(_Rows)  # from one snapshot to the next, most pieces stay


def _pieces(unit: Unit, depth: int) -> Iterator[tuple[Piece, int]]:
    if unit.inside is None:
        yield Piece(unit.dump, unit.start, unit.end), depth
        return
    yield Piece(unit.dump, unit.start, unit.inside[0]), depth
    for child in unit.children:
        yield from _pieces(child, depth if unit.is_stand_in else depth + 1)
    yield Piece(unit.dump, unit.inside[1], unit.end), depth


def _shown_aliases(dump: Dump) -> dict[str, str]:
    return {name: text for name, text in dump.resolved_aliases.items() if not text.startswith(_MAPS)}


def _spelled(line: Line, shown: Mapping[str, str]) -> str:
    """A function from a later dump may mean something else by an alias than the module around it does."""
    own = line.dump.resolved_aliases
    if "#" not in line.text and "!" not in line.text:
        return line.text
    return expand_aliases(line.text, {name: text for name, text in own.items() if shown.get(name) != text})
