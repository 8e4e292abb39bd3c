"""The table of a function's dispatches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.analysis.launches import Launch
from mlirlab.diagnostics import MLIRError, did_you_mean, plural
from mlirlab.frontends.layers import Line, layers_of, lines_of
from mlirlab.views import style
from mlirlab.views.style import escape, tag

_MOST_ROWS, _MOST_LISTED = 500, 3
NO_DISPATCH = (
    'It launches no dispatch. Form them first, as with apply("to-dispatch") or iree-compile --compile-to=flow.'
)


class Row(NamedTuple):
    number: int
    launch: Launch
    layers: list[str]
    lines: list[Line]


def rows_of(launches: Sequence[Launch]) -> list[Row]:
    return [Row(number, launch, layers_of(launch), lines_of(launch)) for number, launch in enumerate(launches)]


# Figures sort with the largest first, and what is not known comes last.
ORDERS: dict[str, Callable[[Row], tuple[object, ...]]] = {
    "order": lambda row: (row.number,),
    "root": lambda row: (row.launch.root_name, row.launch.shapes),
    "flops": lambda row: (row.launch.flops is None, -(row.launch.flops or 0)),
    "bytes": lambda row: (row.launch.bytes is None, -(row.launch.bytes or 0)),
    "layer": lambda row: (not row.layers, row.layers),
    "line": lambda row: (not row.lines, row.lines),
}
_TITLES = {"order": "Dispatch", "root": "Root op and shapes", "flops": "FLOPs", "bytes": "Bytes", "layer": "Layer"}
_TITLES["line"] = "Python"


def in_order(rows: Sequence[Row], order: str) -> list[Row]:
    if order not in ORDERS:
        raise MLIRError(f"cannot sort by {order}", hint=did_you_mean(str(order), ORDERS) or f"use {', '.join(ORDERS)}")
    return sorted(rows, key=ORDERS[order])


def summary(rows: Sequence[Row]) -> str:
    words = [plural(len(rows), "dispatch", "dispatches")]
    kernels = len({row.launch.name for row in rows})
    words[0] += f" of {plural(kernels, 'kernel')}" if kernels < len(rows) else ""
    for unit, figures in ("FLOPs", [row.launch.flops for row in rows]), ("bytes", [row.launch.bytes for row in rows]):
        if known := [figure for figure in figures if figure is not None]:
            words.append(f"{'at least ' if len(known) < len(figures) else ''}{sum(known):,} {unit}")
    return ", ".join(words)


def notes(rows: Sequence[Row]) -> list[str]:
    found = []
    if any(None in (row.launch.flops, row.launch.bytes) for row in rows):
        found.append("A ? stands where a size is dynamic, or the kernel has loops, is tiled already or is missing.")
    if any(row.launch.is_in_loop for row in rows):
        found.append("↻ marks a dispatch in a loop or a branch; it is counted once.")
    if not any(row.layers or row.lines for row in rows):
        found.append("This IR has no loc(...) that names Python. Export it, and print it, with debug information.")
    elif any(row.launch.is_shared for row in rows):
        found.append("Where dispatches share a kernel, only the layer and line of the root op are known.")
    return found


def _figure(number: int | None) -> str:
    return "?" if number is None else f"{number:,}"


def _some(items: Sequence[object]) -> str:
    rest = len(items) - _MOST_LISTED
    return ", ".join(map(str, items[:_MOST_LISTED])) + (f" and {rest} more" if rest > 0 else "")


def _label(row: Row) -> str:
    return f"↻ {row.launch.name}" if row.launch.is_in_loop else row.launch.name


def table_text(rows: Sequence[Row]) -> str:
    if not rows:
        return NO_DISPATCH
    table = [["#", "FLOPs", "bytes", "root op", "layers", "Python", "dispatch", "shapes"]]
    for row in rows:
        launch = row.launch
        figures = [str(row.number), _figure(launch.flops), _figure(launch.bytes)]
        table.append([*figures, launch.root_name, _some(row.layers), _some(row.lines), _label(row), launch.shapes])
    widths = [max(map(len, column)) for column in zip(*table)]
    sides = ">>><<<<<"
    lines = ("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(cells, sides, widths)) for cells in table)
    return "\n".join([*(line.rstrip() for line in lines), summary(rows), *notes(rows)])


def _plain(key: object, body: str) -> str:
    return body


Link = Callable[[object, str], str]  # makes a piece of HTML answer to a click, under a key


def table_panel(
    title: str, rows: Sequence[Row], order: str, sorter: Link = _plain, opener: Link = _plain, below: str = ""
) -> str:
    if not rows:
        return style.panel(style.paragraph(escape(NO_DISPATCH)), title)
    header = [
        sorter(key, escape(text).replace(" ", "&nbsp;") + "&nbsp;▾" * (key == order)) for key, text in _TITLES.items()
    ]
    most = max(row.launch.flops or 0 for row in rows)
    cells = [_cells(row, most, opener) for row in rows[:_MOST_ROWS]]
    remarks = notes(rows) + ([f"Only the first {_MOST_ROWS} rows are shown."] if len(rows) > _MOST_ROWS else [])
    table = tag("div", style.table(cells, header, "llrr"), "max-height:440px;overflow:auto")
    body = f'<div data-place="{order}">{table}</div>' + style.paragraph(style.muted(" ".join(remarks))) + below
    return style.panel(body, title, escape(summary(rows)))


def _cells(row: Row, most_flops: int, opener: Link) -> list[str]:
    launch = row.launch
    share = 100 * (launch.flops or 0) / (most_flops or 1)
    bar = tag("div", "", f"height:3px;width:{share:.0f}%;margin-left:auto;background-color:{style.INFO.ink}")
    clipped = "max-width:250px;overflow:hidden;text-overflow:ellipsis;white-space:nowrap"
    name = tag("div", style.muted(_label(row)), f"font-size:11px;{clipped}")
    return [
        opener(row.number, tag("b", str(row.number), "font-weight:600") + name),
        escape(launch.root_name) + tag("div", style.muted(launch.shapes), "font-size:11px"),
        _figure(launch.flops) + bar,
        _figure(launch.bytes),
        escape(_some(row.layers)),
        escape(_some(row.lines)),
    ]


def origin_html(row: Row) -> str:
    """All of its layers and lines, with the text of those."""
    html = style.heading(f"Dispatch {row.number}, {row.launch.name}")
    if row.layers:
        html += style.paragraph(escape(", ".join(row.layers)))
    return html + style.table([style.muted(line), style.code(line.text)] for line in sorted(row.lines))
