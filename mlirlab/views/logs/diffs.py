"""A diff as HTML.

The markup reads as a unified diff with inline styles alone. Each hunk lists its old lines, then as many new
ones, so the viewer's style sheet can lay the same markup out side by side.
"""

import re
from difflib import SequenceMatcher
from itertools import groupby
from os.path import commonprefix

from mlirlab.diagnostics import plural
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.align import Row
from mlirlab.logs.diff import Diff, Section, stretches
from mlirlab.logs.lines import Line, without_noise
from mlirlab.views import style
from mlirlab.views.highlight import fold, highlight, tokens
from mlirlab.views.style import escape, tag

MOST_ROWS = 800
_CONTEXT = 3
_MOST_OPS = 14
_MAP_ALIAS, _MOST_MAPS = re.compile(r"#map\d*\b"), 8
_REMOVED = style.Tone(style.BAD.ink, "#fdeeed")
_ADDED = style.Tone(style.GOOD.ink, "#e9f8ed")
_MARKS = {_REMOVED: "#f9c4c0", _ADDED: "#aee9bd"}
_HIDDEN = '<div class="ml-line ml-blank" style="display:none"></div>'
_STATUS_TONES = {"added": style.GOOD, "removed": style.BAD, "first seen": style.INFO}


def diff_panel(diff: Diff) -> str:
    body = op_changes(diff) + diff_html(diff) or style.muted("Nothing changed.")
    return style.panel(body, diff.title, counts(diff.added, diff.removed))


def counts(added: int, removed: int) -> str:
    return f"{style.colored(f'+{added:,}', _ADDED.ink, True)} {style.colored(f'−{removed:,}', _REMOVED.ink, True)}"


def op_changes(diff: Diff) -> str:
    badges = [
        style.badge(f"{name} {old} → {new}", style.GOOD if new > old else style.BAD)
        for name, (old, new) in diff.op_changes.items()
    ]
    rest = badges[_MOST_OPS:]
    more = style.details(f"{len(rest)} more kinds of op", " ".join(rest)) if rest else ""
    return tag("div", " ".join(badges[:_MOST_OPS]) + more, "margin:6px 0;line-height:22px") if badges else ""


def diff_html(diff: Diff, most_rows: int | None = MOST_ROWS, live: bool = False, function: str = "") -> str:
    """With `live`, the markup also holds what only the viewer can show: folded lines, and old context."""
    html, spare = [], most_rows or sum(len(section.rows) for section in diff.sections)
    sections = [section for section in diff.sections if function in ("", section.label)]
    for number, section in enumerate(sections):
        if spare <= 0:
            html.append(_omitted(plural(len(sections) - number, "more function"), live))
            break
        body, spare = _rows(section, spare, live)
        html.append(_frame(section, body + _maps_used(section)))
    return "".join(html)


def _frame(section: Section, body: str) -> str:
    tone = _STATUS_TONES.get(section.status)
    facts = "" if section.status == "first seen" else counts(section.added, section.removed)
    title = f"{tag('b', style.code(section.label))} {style.badge(section.status, tone) if tone else ''} {facts}"
    bar = f"padding:3px 10px;background-color:{style.SHADE};border-bottom:1px solid {style.RULE}"
    font = f"font-family:{style.MONO};font-size:12px;line-height:18px"
    is_one_sided = section.status != "changed"
    return (
        f'<div class="ml-section{" ml-one-sided" * is_one_sided}" data-label="{escape(section.label)}" '
        f'style="margin:8px 0;border:1px solid {style.RULE};border-radius:5px">'
        f'<div class="ml-label" style="{bar}">{title}</div>{tag("div", body, font)}</div>'
    )


def _maps_used(section: Section) -> str:
    """An alias is defined outside the function, so a new line that says #map1 would be a riddle without this."""
    maps: dict[str, str] = {}
    for line in (row.new for row in section.rows if row.changed and row.new and "#" in row.new.text):
        aliases = line.dump.resolved_aliases
        maps |= {name: aliases[name] for name in _MAP_ALIAS.findall(line.text) if name in aliases}
        if len(maps) > _MOST_MAPS:
            return ""
    lines = "".join(tag("div", highlight(f"{name} = {text}")) for name, text in sorted(maps.items()))
    return tag("div", lines, f"padding:3px 10px;border-top:1px solid {style.RULE}") if maps else ""


def _rows(section: Section, spare: int, live: bool) -> tuple[str, int]:
    """The HTML of at most `spare` rows, and how many are left. Changes are served before folded lines."""
    runs = list(stretches(section.rows, _CONTEXT))
    spare_for_folds = spare - sum(len(rows) for is_folded, rows in runs if not is_folded)
    html, done = [], 0
    for is_folded, rows in runs:
        shown = rows if is_folded else rows[:spare]
        if is_folded:
            has_room = live and len(rows) <= spare_for_folds
            spare_for_folds -= len(rows) * has_room
            html.append(_fold(len(rows), _hunk(rows, section, live) if has_room else "", live))
        else:
            html += [_hunk(list(hunk), section, live) for _, hunk in groupby(shown, lambda row: row.changed)]
            spare -= len(shown)
        done += len(shown)
        if len(shown) < len(rows):
            html.append(_omitted(plural(len(section.rows) - done, "more line"), live))
            break
    return "".join(html), spare


def _fold(count: int, inside: str, live: bool) -> str:
    look = f"padding:1px 10px;color:{style.INFO.ink};background-color:#eef4fc;font-family:{style.SANS};font-size:11px"
    label = f"⋯ {plural(count, 'unchanged line')}"
    if inside:
        return f'<details class="ml-fold"><summary style="{look}">{label}</summary>{inside}</details>'
    return f'<div{" data-everything" * live} style="{look}">{label}</div>'


def _omitted(what: str, live: bool) -> str:
    note = f"Show {what}" if live else f"… and {what}: print(log.diff(i)) shows all"
    look = f"padding:4px 10px;font-family:{style.SANS};color:{style.INFO.ink if live else style.MUTED}"
    return f'<div{" data-everything" * live} style="{look}">{note}</div>'


def _hunk(rows: list[Row], section: Section, live: bool) -> str:
    if section.status == "first seen" or not rows[0].changed:
        has_old = live and section.status == "changed"
        old = [_line(row.old, highlight(row.old.text), hidden=True) for row in rows if row.old and has_old]
        new = [_line(row.new, highlight(row.new.text)) for row in rows if row.new]
    else:
        codes = [_marked(row) for row in rows]
        old = [_line(row.old, code[0], _REMOVED) if row.old else _HIDDEN * live for row, code in zip(rows, codes)]
        new = [_line(row.new, code[1], _ADDED) if row.new else _HIDDEN * live for row, code in zip(rows, codes)]
    return f'<div class="ml-hunk" style="grid-template-rows:repeat({len(rows)},auto)">{"".join(old + new)}</div>'


def _line(line: Line, code: str, tone: style.Tone | None = None, hidden: bool = False) -> str:
    sign = " " if tone is None else "+" if tone is _ADDED else "−"
    margin = f"flex:none;min-width:58px;text-align:right;white-space:pre;color:{tone.ink if tone else '#8a93a1'}"
    body = f"min-width:0;white-space:pre-wrap;overflow-wrap:break-word;padding-left:{22 + 14 * min(line.depth, 12)}px"
    look = f"display:{'none' if hidden else 'flex'}" + (f";background-color:{tone.wash}" if tone else "")
    return (
        f'<div class="ml-line" style="{look}"><span class="ml-number" style="{margin}">{line.number} {sign}</span>'
        f'<span class="ml-code" style="{body};text-indent:-14px">{code}</span></div>'
    )


def _marked(row: Row) -> tuple[str, str]:
    """Both lines highlighted, with the tokens that differ marked if one is an edit of the other."""
    if not (row.old and row.new and row.renames is not None):
        return highlight(row.old.text) if row.old else "", highlight(row.new.text) if row.new else ""
    texts = _comparable(row.old, row.new)
    old, new = _keys(texts[0], row.renames), _keys(texts[1])
    matcher = SequenceMatcher(None, list(old.values()), list(new.values()), autojunk=len(new) > 400)
    blocks = matcher.get_matching_blocks()
    is_rewritten = matcher.ratio() < 0.4  # marking nearly everything says nothing
    html = []
    for side, (keys, tone) in enumerate(((old, _REMOVED), (new, _ADDED))):
        kept = {block[side] + k for block in blocks for k in range(block.size)}
        marked = {place for k, place in enumerate(keys) if k not in kept and not is_rewritten}
        marked |= {
            place + 1 for place in marked if place + 2 in marked and place + 1 not in keys
        }  # one mark, not one for each word
        html.append(highlight(texts[side], marked, _MARKS[tone]) + _hidden_difference(row, side, texts))
    return html[0], html[1]


def _comparable(old: Line, new: Line) -> tuple[str, str]:
    """Where two dumps name their aliases differently, or only one has any, the aliases are written out."""
    ours, theirs = old.dump.resolved_aliases, new.dump.resolved_aliases
    if ours == theirs:
        return old.text, new.text
    used = {token.text for line in (old, new) for token in tokens(line.text)}
    differing = {name for name in used if ours.get(name) != theirs.get(name)}
    old_text, new_text = (
        expand_aliases(line.text, {name: aliases[name] for name in differing & aliases.keys()})
        for line, aliases in ((old, ours), (new, theirs))
    )
    return old_text, new_text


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


def _hidden_difference(row: Row, side: int, texts: tuple[str, str]) -> str:
    """Long constants are cut short on screen, so quote the place where they differ."""
    assert row.old and row.new
    if row.old.shape == row.new.shape or fold(texts[side]) == texts[side]:
        return ""
    shapes = row.old.shape, row.new.shape
    at = len(commonprefix(shapes))
    quoted = shapes[side][max(at - 24, 0) : at + 24]
    return style.muted(f"  first difference, at character {at:,}: …{quoted}…")
