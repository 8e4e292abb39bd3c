"""A two-dimensional array drawn as a grid, with rectangles of it painted. Large ones lose their cell lines."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mlirlab.views import style

SIDE = 150  # pixels: four fit side by side in a small window
THINNEST, FINEST_LINES, _LARGEST_CELL = 1.5, 4.5, 22  # pixels
_LEFT, _TOP = 26, 34
READ, WRITE = style.INFO, style.SERIES[1]
FILLS = {"read": "#6ea3ee", "write": "url(#hatch)", "visited": "#dde2ea"}
FILLS |= {"update": "url(#update)", "shared": "#c3c9d4", "contended": "url(#contended)", "mixed": "url(#mixed)"}
_DIGIT = 5.6  # pixels


def _stripes(name: str, ground: str, stripe: str, angle: int = 45) -> str:
    return (
        f'<pattern id="{name}" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate({angle})">'
        f'<rect width="5" height="5" fill="{ground}"/><rect width="1.6" height="5" fill="{stripe}"/></pattern>'
    )


_PATTERNS = {
    FILLS["write"]: _stripes("hatch", "#f8bd85", WRITE.ink),
    FILLS["update"]: _stripes("update", "#a9c8f5", WRITE.ink),
    FILLS["contended"]: _stripes("contended", "#f6b3ae", style.BAD.ink, -45),
    FILLS["mixed"]: _stripes("mixed", "#b9d2f7", "#7cc795", -45),
}


def _svg_image(body: str, width: float, height: float, alt: str, look: str = "max-width:100%") -> str:
    patterns = "".join(pattern for fill, pattern in _PATTERNS.items() if fill in body)
    return style.svg_image(style.svg(f"<defs>{patterns}</defs>{body}", round(width), round(height)), alt, look)


def _ticks(count: int, cell: float, room: float) -> range:
    """Indices to number: a power of two apart, as tiles mostly are, and at least `room` pixels."""
    step = 1
    while step * cell < room:
        step *= 2
    return range(0, count, step)


def runs(indices: Sequence[int] | np.ndarray, most: int = 48) -> list[range]:
    """Ascending indices as unbroken ranges, or as one range if there would be too many to see."""
    if isinstance(indices, range) and indices and (indices.step == 1 or len(indices) > most):
        return [range(indices[0], indices[-1] + 1)]
    indices = np.asarray(indices)
    breaks = np.flatnonzero(np.diff(indices) > 1) + 1
    pieces = np.split(indices, breaks) if len(breaks) < most else [indices]
    return [range(piece[0], piece[-1] + 1) for piece in pieces if len(piece)]


class Grid:
    def __init__(self, rows: int, columns: int, side: int = SIDE) -> None:
        self.rows, self.columns = rows, columns
        square = side / max(rows, columns, 1)
        # Cells are square, unless that would leave a thin array too narrow to see.
        self.cell_height, self.cell_width = (
            min(max(square, side / 3 / max(size, 1)), _LARGEST_CELL) for size in (rows, columns)
        )
        self.height, self.width = rows * self.cell_height, columns * self.cell_width
        self._paint: list[str] = []
        self._marks: list[str] = []
        self._cut = ""

    def _rectangle(self, rows: range, columns: range, look: str) -> str:
        height = max(len(rows) * self.cell_height, THINNEST)
        width = max(len(columns) * self.cell_width, THINNEST)
        place = f'x="{columns.start * self.cell_width:.1f}" y="{rows.start * self.cell_height:.1f}"'
        return f'<rect {place} width="{width:.1f}" height="{height:.1f}" {look}/>'

    def fill(self, rows: range, columns: range, color: str) -> None:
        self._paint.append(self._rectangle(rows, columns, f'fill="{color}"'))

    def end_last_row_at(self, column: int) -> None:
        """The cells after that do not exist, as in a wrapped array."""
        left, top = column * self.cell_width, self.height - self.cell_height
        corner = f"M{left:.1f} {self.height + 1:.1f}V{top:.1f}H{self.width + 1:.1f}"
        self._cut = f'<path d="{corner}V{self.height + 1:.1f}" fill="{style.PICTURE_PAPER}"/>'
        self._cut += f'<path d="{corner}" fill="none" stroke="{style.MUTED}"/>'

    def outline(self, rows: range, columns: range, color: str, dashed: bool = False) -> None:
        look = 'stroke-width="1" stroke-dasharray="3 2"' if dashed else 'stroke-width="2"'
        self._marks.append(self._rectangle(rows, columns, f'fill="none" stroke="{color}" {look}'))

    def gap(self, rows: range, columns: range) -> None:
        """A line of paper along the edges of cells. One of the ranges is empty."""
        start = f"M{columns.start * self.cell_width:.1f} {rows.start * self.cell_height:.1f}"
        reach = f"l{len(columns) * self.cell_width:.1f} {len(rows) * self.cell_height:.1f}"
        self._marks.append(f'<path d="{start}{reach}" stroke="{style.PICTURE_PAPER}" stroke-width="1.4"/>')

    def write(self, rows: range, columns: range, text: object, color: str) -> None:
        """In the middle of a rectangle, if there is room."""
        if min(len(rows) * self.cell_height, len(columns) * self.cell_width / len(str(text))) >= 10:
            x = (columns.start + len(columns) / 2) * self.cell_width
            y = (rows.start + len(rows) / 2) * self.cell_height
            look = f'text-anchor="middle" font-size="10" font-weight="600" fill="{color}"'
            self._marks.append(f'<text x="{x:.1f}" y="{y + 3.5:.1f}" {look}>{style.escape(text)}</text>')

    def rule(self, row_step: int, column_step: int, color: str, width: float = 1) -> None:
        """Lines at every so many rows and columns, where they are far enough apart to see."""
        self._marks.append(self._lines(row_step, column_step, color, width))

    def _lines(self, row_step: int, column_step: int, color: str, width: float) -> str:
        path = []
        if row_step * self.cell_height >= FINEST_LINES:
            path += [
                f"M0 {row * self.cell_height:.1f}h{self.width:.1f}" for row in range(row_step, self.rows, row_step)
            ]
        if column_step * self.cell_width >= FINEST_LINES:
            path += [
                f"M{k * self.cell_width:.1f} 0v{self.height:.1f}" for k in range(column_step, self.columns, column_step)
            ]
        return f'<path d="{"".join(path)}" stroke="{color}" stroke-width="{width}" fill="none"/>'

    def _picture(self) -> str:
        frame = f'width="{self.width:.1f}" height="{self.height:.1f}"'
        return "".join(
            [
                f'<rect {frame} fill="#fff"/>',
                *self._paint,
                self._lines(1, 1, "#1f243022", 0.7),
                *self._marks,
                f'<rect {frame} fill="none" stroke="{style.MUTED}"/>',
                self._cut,
            ]
        )

    def numbered_image(self, title: str, row_text: Callable[[int], str]) -> str:
        """With indices along the top and the left."""
        rows = {row: row_text(row) for row in _ticks(self.rows, self.cell_height, 14)}
        columns = _ticks(self.columns, self.cell_width, _DIGIT * len(str(self.columns)) + 8)
        left = _DIGIT * max(map(len, rows.values())) + 8
        numbers = [f'<text x="{column * self.cell_width + 1:.1f}" y="-5">{column}</text>' for column in columns]
        for row, text in rows.items():
            numbers.append(f'<text x="-5" y="{row * self.cell_height + 8:.1f}" text-anchor="end">{text}</text>')
        marks = [f"M{column * self.cell_width:.1f} 0v-4" for column in columns]
        marks += [f"M0 {row * self.cell_height:.1f}h-4" for row in rows]
        axes = f'<g font-size="9" fill="{style.MUTED}">{"".join(numbers)}</g>'
        axes += f'<path d="{"".join(marks)}" stroke="{style.MUTED}"/>'
        body = f'<text x="1" y="12" font-size="12" font-weight="600">{style.escape(title)}</text>'
        body += f'<g transform="translate({left:.0f} {_TOP})">{self._picture()}{axes}</g>'
        overhang = columns[-1] * self.cell_width + _DIGIT * len(str(columns[-1]))
        width = max(left + max(self.width, overhang), 8 * len(title)) + 4
        return _svg_image(body, width, _TOP + self.height + 8, title)

    def image(self, title: str, row_label: str = "", column_label: str = "", aside: str = "") -> str:
        above = f"{column_label} →" if column_label else ""
        if aside:
            above += f" (of {aside})"
        beside = f"← {row_label}" if row_label else ""
        labels = (
            f'<text x="{_LEFT}" y="12" font-size="12" font-weight="600">{style.escape(title)}</text>'
            f'<text x="{_LEFT}" y="28" fill="{style.MUTED}">{style.escape(above)}</text>'
            f'<text transform="translate(19 {_TOP}) rotate(-90)" text-anchor="end" fill="{style.MUTED}">'
            f"{style.escape(beside)}</text>"
        )
        width = _LEFT + max(self.width, 7.2 * len(title), 6.2 * len(above)) + 4
        height = _TOP + max(self.height, 6.2 * len(row_label) + 14) + 4
        body = f'{labels}<g transform="translate({_LEFT} {_TOP})">{self._picture()}</g>'
        return _svg_image(body, width, height, title)


def legend(entries: Iterable[tuple[str, str]], note: str = "") -> str:
    """Pairs of a fill and what it means, and then a note."""

    def swatch(fill: str) -> str:
        body = f'<rect x=".5" y=".5" width="12" height="12" fill="{fill}" stroke="{style.MUTED}"/>'
        return _svg_image(body, 13, 13, "", "vertical-align:-2px;margin-right:4px")

    items = (
        style.tag("span", swatch(fill) + style.muted(text), "margin-right:14px;white-space:nowrap")
        for fill, text in entries
    )
    return style.paragraph(" ".join([*items, style.muted(note)]))
