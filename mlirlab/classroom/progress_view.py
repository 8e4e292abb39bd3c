"""A student's progress as HTML and as text: a line for each tutorial, and a mark for each exercise."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from mlirlab.views import style

_RESTORE = "mlirlab.progress().restore()"


class Item(NamedTuple):
    name: str
    title: str
    is_passed: bool


class Row(NamedTuple):
    """A tutorial. An instructor's own exercises have no number and no notebook."""

    number: str
    title: str
    notebook: str
    items: Sequence[Item]


Units = Mapping[str, Sequence[Row]]


def progress_html(units: Units, filename: str, notices: Sequence[str]) -> str:
    rows = _rows(units)
    body = "".join(style.callout(style.escape(notice), style.WARN) for notice in notices)
    upcoming = _upcoming(rows)
    if upcoming:
        row, item = upcoming
        where = f", in {_link(f'tutorial {row.number}: {row.title}', row.notebook)}" if row.notebook else ""
        body += style.callout(f"Next: <b>{style.escape(item.title)}</b> {style.code(f'({item.name})')}{where}")
    else:
        body += style.callout("You have passed every exercise.", style.GOOD)
    blocks = [_unit_html(unit, unit_rows, upcoming[1] if upcoming else None) for unit, unit_rows in units.items()]
    half = _middle([1 + len(unit_rows) for unit_rows in units.values()])
    body += style.beside("".join(blocks[:half]), "".join(blocks[half:]))
    if any(item.is_passed for row in rows for item in row.items):
        advice = (
            f"Your passing answers are in {style.code(filename)}. To carry on elsewhere, as on Binder, download it, "
            f"upload it beside the notebooks there, and run {style.code(_RESTORE)}."
        )
        body += style.tag("div", advice, f"margin-top:8px;color:{style.MUTED}")
    return style.panel(body, "Your progress", f"{_tally(rows)} exercises passed")


def progress_text(units: Units, filename: str, notices: Sequence[str]) -> str:
    rows = _rows(units)
    lines = [f"Your progress: {_tally(rows)} exercises passed ({filename})", *notices]
    if upcoming := _upcoming(rows):
        row, item = upcoming
        lines.append(f"Next: {item.title} ({item.name}){f', in {row.notebook}' if row.notebook else ''}")
    width = max(len(row.title) for row in rows)
    for unit, unit_rows in units.items():
        lines.append(unit)
        for row in unit_rows:
            left = [item.name for item in row.items if not item.is_passed]
            is_begun = 0 < len(left) < len(row.items)
            line = f"  {row.number:>2} {row.title:{width}}  {_tally([row])}"
            lines.append(f"{line}  to do: {', '.join(left)}" if is_begun else line)
    return "\n".join(lines)


def _rows(units: Units) -> list[Row]:
    return [row for rows in units.values() for row in rows]


def _upcoming(rows: Sequence[Row]) -> tuple[Row, Item] | None:
    return next(((row, item) for row in rows for item in row.items if not item.is_passed), None)


def _tally(rows: Sequence[Row]) -> str:
    marks = [item.is_passed for row in rows for item in row.items]
    return f"{sum(marks)} of {len(marks)}"


def _middle(heights: Sequence[int]) -> int:
    """Where to cut, for two columns that are about as tall."""
    return min(range(len(heights) + 1), key=lambda cut: abs(sum(heights[:cut]) - sum(heights[cut:])))


def _unit_html(unit: str, rows: Sequence[Row], upcoming: Item | None) -> str:
    return style.heading(f"{unit} · {_tally(rows)}") + "".join(_row_html(row, upcoming) for row in rows)


def _row_html(row: Row, upcoming: Item | None) -> str:
    """It opens to name its exercises. A tooltip would not serve a keyboard or a touch screen."""
    marks = "".join(_mark(item, upcoming) for item in row.items)
    title = _link(row.title, row.notebook) if row.notebook else style.escape(row.title)
    summary = _box(style.muted(row.number), "width:22px") + _box(title, "width:274px") + _box(marks, "width:90px")
    listed = "".join(
        style.tag("div", f"{_mark(item, upcoming)} {style.escape(item.title)} {style.mono(style.muted(item.name))}")
        for item in row.items
    )
    label = style.tag("summary", summary, "cursor:pointer")
    opening = "details" if row.notebook else "details open"
    return f"<{opening}>{label}{style.tag('div', listed, 'margin:0 0 4px 36px;max-width:364px')}</details>"


def _mark(item: Item, upcoming: Item | None) -> str:
    if item.is_passed:
        mark = style.colored("✓", style.GOOD.ink, bold=True)
    elif item is upcoming:
        mark = style.colored("●", style.INFO.ink)
    else:
        mark = style.muted("○")
    return _box(mark, "width:15px;text-align:center")


def _box(body: str, size: str) -> str:
    return style.tag("span", f"{body} ", f"display:inline-block;vertical-align:top;{size}")


def _link(text: str, notebook: str) -> str:
    return f'<a href="{quote(notebook)}" style="color:{style.INFO.ink}">{style.escape(text)}</a>'
