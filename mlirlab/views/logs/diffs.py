"""A diff as HTML.

The markup reads as a unified diff with inline styles alone. Each hunk lists its old lines, then as many new
ones, so the viewer's style sheet can lay the same markup out side by side.
"""

from difflib import SequenceMatcher
from itertools import groupby
from os.path import commonprefix

from mlirlab.diagnostics import plural
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.align import Row
from mlirlab.logs.diff import Diff, Section, stretches
from mlirlab.logs.lines import Line, without_noise
from mlirlab.views import style
from mlirlab.views.highlight import fold, tokens
from mlirlab.views.logs.code import SHOWS_EVERYTHING, Ink, Room, line_html, number_width, omitted, with_maps
from mlirlab.views.style import escape, tag

_CONTEXT = 3
_MOST_OPS = 14
_REWRITTEN_BELOW = 0.4  # of the tokens kept; marking nearly everything says nothing
_REMOVED, _ADDED = Ink("−", style.BAD), Ink("+", style.GOOD)
_STATUS_TONES = {"added": style.GOOD, "removed": style.BAD, "first seen": style.INFO}
_ADVICE = "print(log.diff(i)) shows all"


def diff_panel(diff: Diff) -> str:
    body = op_changes(diff) + diff_html(diff, Room()) or style.muted("Nothing changed.")
    return style.panel(body, diff.title, counts(diff.added, diff.removed))


def counts(added: int, removed: int) -> str:
    return f"{style.colored(f'+{added:,}', style.GOOD.ink, True)} {style.colored(f'−{removed:,}', style.BAD.ink, True)}"


def op_changes(diff: Diff) -> str:
    badges = [
        style.badge(f"{name} {old} → {new}", style.GOOD if new > old else style.BAD)
        for name, (old, new) in diff.op_changes.items()
    ]
    rest = badges[_MOST_OPS:]
    more = style.details(f"{len(rest)} more kinds of op", " ".join(rest)) if rest else ""
    return tag("div", " ".join(badges[:_MOST_OPS]) + more, "margin:6px 0;line-height:22px") if badges else ""


def diff_html(diff: Diff, room: Room, function: str = "") -> str:
    html, spare = [], room.most_rows or sum(len(section.rows) for section in diff.sections)
    sections = [section for section in diff.sections if function in ("", section.label)]
    for number, section in enumerate(sections):
        if spare <= 0:
            html.append(omitted(plural(len(sections) - number, "more function"), room, _ADVICE))
            break
        body, spare = _SectionPainter(section, room).rows(spare)
        html.append(_frame(section, body))
    return "".join(html)


def _frame(section: Section, body: str) -> str:
    tone = _STATUS_TONES.get(section.status)
    facts = "" if section.status == "first seen" else counts(section.added, section.removed)
    title = f"{tag('b', style.code(section.label))} {style.badge(section.status, tone) if tone else ''} {facts}"
    bar = f"padding:3px 10px;background-color:{style.SHADE};border-bottom:1px solid {style.RULE};word-wrap:break-word"
    classes = "ml-section ml-two-sided" if section.status == "changed" else "ml-section"
    return (
        f'<div class="{classes}" data-label="{escape(section.label)}" '
        f'style="margin:8px 0;border:1px solid {style.RULE};border-radius:5px">'
        f'<div class="ml-label" style="{bar}">{title}</div>{body}</div>'
    )


class _SectionPainter:
    def __init__(self, section: Section, room: Room) -> None:
        self._section, self._room = section, room
        self._has_two_sides = room.is_live and section.status == "changed"
        self._number_width = number_width(*{line.dump for row in section.rows for line in (row.old, row.new) if line})

    def rows(self, spare: int) -> tuple[str, int]:
        """The HTML of at most `spare` rows, and how many are left. Changes are served before folded lines."""
        runs = list(stretches(self._section.rows, _CONTEXT))
        spare_for_folds = spare - sum(len(rows) for is_folded, rows in runs if not is_folded)
        html, done = [], 0
        for is_folded, rows in runs:
            shown = rows if is_folded else rows[:spare]
            if is_folded:
                has_room = len(rows) <= spare_for_folds
                if has_room:
                    spare_for_folds -= len(rows)
                html.append(self._fold(rows, has_room))
            else:
                html += [self._hunk(list(hunk)) for _, hunk in groupby(shown, lambda row: row.changed)]
                spare -= len(shown)
            done += len(shown)
            if len(shown) < len(rows):
                html.append(omitted(plural(len(self._section.rows) - done, "more line"), self._room, _ADVICE))
                break
        return "".join(html), spare

    def _fold(self, rows: list[Row], has_room: bool) -> str:
        look = f"padding:1px 10px;color:{style.INFO.ink};background-color:{style.SHADE};font-size:11px"
        label = plural(len(rows), "unchanged line")
        if has_room:
            return tag("details", tag("summary", label, f"{look};cursor:pointer") + self._hunk(rows))
        button = SHOWS_EVERYTHING if self._room.is_live else ""
        return f'<div {button} style="{look}">⋯ {label}</div>'

    def _hunk(self, rows: list[Row]) -> str:
        sides = [self._sides(row) for row in rows]
        lines = "".join(old for old, _ in sides) + "".join(new for _, new in sides)
        return style.pre(f'<div class="ml-hunk" style="grid-template-rows:repeat({len(rows)},auto)">{lines}</div>')

    def _sides(self, row: Row) -> tuple[str, str]:
        if self._section.status == "first seen" or not row.changed:
            old = self._side_by_side_only(self._line(row.old, Ink())) if self._has_two_sides else ""
            return old, self._line(row.new, Ink())
        if row.old and row.new and row.renames is not None:
            return self._edit(row.old, row.new, row.renames)
        blank = self._side_by_side_only("")
        return self._line(row.old, _REMOVED) or blank, self._line(row.new, _ADDED) or blank

    def _side_by_side_only(self, html: str) -> str:
        return f'<div class="ml-beside" style="display:none">{html}</div>' if self._has_two_sides else ""

    def _line(self, line: Line | None, ink: Ink, text: str = "") -> str:
        if line is None:
            return ""
        number = f"{line.number:>{self._number_width}}"
        return line_html(number, line.depth, text or with_maps(line.text, line.dump), ink, self._room.columns)

    def _edit(self, old: Line, new: Line, renames: dict[str, str]) -> tuple[str, str]:
        """A line and its edited form, with the tokens that differ marked."""
        old_text, new_text = _comparable(old, new)
        old_marks, new_marks = _differing_tokens(_keys(old_text, renames), _keys(new_text))
        old_html = self._line(old, _REMOVED._replace(marked=frozenset(old_marks)), old_text)
        new_html = self._line(new, _ADDED._replace(marked=frozenset(new_marks)), new_text)
        if old.shape != new.shape and (fold(old_text) != old_text or fold(new_text) != new_text):
            at = len(commonprefix([old.shape, new.shape]))
            return tag("div", old_html + _quote(old.shape, at)), tag("div", new_html + _quote(new.shape, at))
        return old_html, new_html


def _differing_tokens(old: dict[int, str], new: dict[int, str]) -> tuple[set[int], set[int]]:
    matcher = SequenceMatcher(None, list(old.values()), list(new.values()), autojunk=len(new) > 400)
    blocks = matcher.get_matching_blocks()
    if matcher.ratio() < _REWRITTEN_BELOW:
        return set(), set()
    old_kept = {block.a + k for block in blocks for k in range(block.size)}
    new_kept = {block.b + k for block in blocks for k in range(block.size)}
    return _marks(old, old_kept), _marks(new, new_kept)


def _marks(keys: dict[int, str], kept: set[int]) -> set[int]:
    """With the spaces between marked tokens, so that a phrase has one mark."""
    marked = {position for count, position in enumerate(keys) if count not in kept}
    return marked | {position + 1 for position in marked if position + 2 in marked and position + 1 not in keys}


def _comparable(old: Line, new: Line) -> tuple[str, str]:
    """Where two dumps name their aliases differently, or only one has any, the aliases are written out."""
    old_text, new_text = with_maps(old.text, old.dump), with_maps(new.text, new.dump)
    ours, theirs = old.dump.resolved_aliases, new.dump.resolved_aliases
    if ours == theirs:
        return old_text, new_text
    used = {token.text for text in (old_text, new_text) for token in tokens(text)}
    differing = {name for name in used if ours.get(name) != theirs.get(name)}
    return (
        expand_aliases(old_text, {name: ours[name] for name in differing & ours.keys()}),
        expand_aliases(new_text, {name: theirs[name] for name in differing & theirs.keys()}),
    )


def _keys(text: str, renames: dict[str, str] | None = None) -> dict[int, str]:
    """What each token that counts is compared by, by its position. An old name goes by what its value is now called."""
    keys: dict[int, str] = {}
    counting = [token.text for token in tokens(without_noise(text)) if token.kind != "space"][::-1]
    for position, token in enumerate(tokens(text)):
        if counting and token.text == counting[-1]:
            keys[position] = counting.pop()
            if token.text[0] in "%^" and renames is not None:
                name, hash_sign, result = token.text.partition("#")
                keys[position] = renames.get(name, f"old {name}") + hash_sign + result
    return keys


def _quote(text: str, at: int) -> str:
    """Long constants are cut short on screen, so quote the place where they differ."""
    quoted = style.muted(f"first difference, at character {at:,}: …{text[max(at - 24, 0) : at + 24]}…")
    return tag("div", quoted, "padding:0 6px 0 60px;white-space:pre-wrap")
