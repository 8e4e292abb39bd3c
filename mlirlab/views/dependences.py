"""Dependences as a table, and as arrows between the points of an iteration space."""

import math
from collections.abc import Mapping, Sequence

from mlirlab.analysis.polyhedral.accesses import Access
from mlirlab.analysis.polyhedral.dependences import Dependence
from mlirlab.analysis.polyhedral.planes import Arrow, Axis, Plane, Point
from mlirlab.diagnostics import plural
from mlirlab.ir import Value
from mlirlab.views import style
from mlirlab.views.numbering import NumberedIR

MOST_ROWS = 40
_CELL, _RADIUS, _LEFT, _TOP, _MARGIN = 46, 10, 52, 44, 14  # pixels
_TONES = {"flow": style.INFO, "anti": style.VIOLET, "output": style.TEAL}
_BENDS = {"flow": 0, "anti": 1, "output": -1}  # so that arrows between the same points do not hide each other
_VERDICT_TONES = {"legal": style.GOOD, "illegal": style.BAD, "unproven": style.WARN}
_POINTS = "A point is an iteration, and its number says when it runs among those drawn."
_ASSUMPTION = "Memrefs that come from outside the module are taken not to overlap."
_TILE_FILLS = ("#e9edf3", "#fbeccf")


def vector_text(items: Sequence[object]) -> str:
    return f"({', '.join('?' if item is None else str(item) for item in items)})"


def table_row(dependence: Dependence, ir: NumberedIR) -> list[str]:
    """As plain text."""
    carrier, counters = dependence.carrier, [loop.counter for loop in dependence.loops]
    vectors = [[ir.names.get(counter) for counter in counters], dependence.distance, dependence.direction]
    return [
        dependence.kind if dependence.is_exact else f"{dependence.kind}?",
        _access_text(dependence.source, ir),
        _access_text(dependence.target, ir),
        *(vector_text(vector) if counters else "" for vector in vectors),
        ir.names.get(carrier.counter, "") if carrier else "no loop",
    ]


def _access_text(access: Access, ir: NumberedIR) -> str:
    return f"{ir.line_of(access.op)}: {ir.quote(access.op).partition(' : ')[0]}"


def _table(dependences: Sequence[Dependence], ir: NumberedIR) -> str:
    rows = []
    for dependence in dependences[:MOST_ROWS]:
        kind, *cells = table_row(dependence, ir)
        rows.append([style.badge(kind, _TONES[dependence.kind]), *map(style.code, cells)])
    html = style.table(rows, ["Kind", "From line", "To line", "Loops", "Distance", "Direction", "Carried by"])
    notes = []
    if len(dependences) > MOST_ROWS:
        notes.append(f"… {len(dependences) - MOST_ROWS:,} more; print() it to see them all.")
    if not all(dependence.is_exact for dependence in dependences[:MOST_ROWS]):
        notes.append(
            "A kind with ? is only possible: a call, a view, a subscript or a condition could not be followed."
        )
    if any(None in dependence.distance for dependence in dependences[:MOST_ROWS]):
        notes.append("A distance of ? varies.")
    return html + (style.paragraph(style.muted(" ".join(notes))) if notes else "")


def overview(
    name: str,
    dependences: Sequence[Dependence],
    planes: Sequence[Plane],
    loops: Mapping[Value, str],
    ir: NumberedIR,
) -> str:
    """`loops` has the verdict on running each loop in parallel."""
    words = {"legal": "parallel", "illegal": "sequential", "unproven": "perhaps sequential"}
    badges = (
        style.badge(
            f"{ir.names.get(counter)}, line {ir.defining_line(counter)}: {words[verdict]}", _VERDICT_TONES[verdict]
        )
        for counter, verdict in loops.items()
    )
    body = style.paragraph(" ".join(badges))
    if not dependences:
        body += style.paragraph("No two accesses touch one element of a memref, unless both only read it.")
    else:
        body += _table(dependences, ir) + style.beside(*(_figure(plane, ir, "", None) for plane in planes))
        body += _legend(planes, dependences, _POINTS)
    return style.panel(body, "Dependences", style.escape(f"@{name}. {_ASSUMPTION}"))


def judgement(
    verdict: str, sentence: str, culprits: Sequence[Dependence], planes: Sequence[Plane], after: str, ir: NumberedIR
) -> str:
    """`after` is "interchanged", "tiled" or "parallel"."""
    body = style.paragraph(style.escape(sentence))
    if culprits:
        body += _table(culprits, ir)
    for plane in planes:
        body += style.beside(_figure(plane, ir, "As written", None), _figure(plane, ir, after.capitalize(), after))
    explanation = _POINTS
    if any(arrow.is_reversed for plane in planes for arrow in plane.arrows):
        harm = "may run at the same time" if after == "parallel" else "would run in the wrong order"
        explanation += f" The ends of a red arrow {harm}."
    body += _legend(planes, [], explanation)
    return style.panel(body, verdict.capitalize(), _ASSUMPTION if verdict == "legal" else "", _VERDICT_TONES[verdict])


def _legend(planes: Sequence[Plane], listed: Sequence[Dependence], explanation: str) -> str:
    drawn = {arrow.dependence for plane in planes for arrow in plane.arrows}
    missing = sum(1 for dependence in listed if dependence.carrier and dependence not in drawn)
    left_out = f" Not drawn: {plural(missing, 'carried dependence')}." if missing else ""
    if not planes:
        return style.paragraph(style.muted(left_out)) if left_out else ""
    kinds = {dependence.kind for dependence in drawn}
    keys = " ".join(style.colored(f"→ {kind}", tone.ink, bold=True) for kind, tone in _TONES.items() if kind in kinds)
    text = f"{explanation} Of the arrows of one dependence from one point, only the first is drawn.{left_out}"
    return style.paragraph(f"{keys} &nbsp;{style.muted(text)}")


def _figure(plane: Plane, ir: NumberedIR, title: str, after: str | None) -> str:
    held = [
        f"{ir.names.get(value)} = {source}" + (f" → {target}" if source != target else "")
        for value, (source, target) in plane.held.items()
    ]
    loop = plane.rows.loop or plane.columns.loop
    title = title or (f"The loop on line {ir.line_of(loop.op)}" if loop else "")
    caption = title + (f", at {', '.join(held)}" if held else "")
    return style.heading(caption) + style.svg_image(_Picture(plane, ir, after).svg(), f"Iteration space: {caption}")


def _offsets(axis: Axis, start: float) -> dict[int, float]:
    """Where each value is drawn. Values that are left out between two leave a gap."""
    offsets: dict[int, float] = {}
    at = start + _CELL / 2 + (_CELL / 3 if axis.goes_on[0] else 0)
    for before, value in zip([None, *axis.values], axis.values):
        if before is not None:
            at += _CELL * (1.6 if value - before > axis.step else 1)
        offsets[value] = at
    return offsets


class _Picture:
    def __init__(self, plane: Plane, ir: NumberedIR, after: str | None) -> None:
        self.plane, self.ir, self.after = plane, ir, after
        self.xs, self.ys = _offsets(plane.columns, _LEFT if plane.rows.loop else _MARGIN), _offsets(plane.rows, _TOP)

    def at(self, point: Point) -> tuple[float, float]:
        return self.xs[point[1]], self.ys[point[0]]

    def svg(self) -> str:
        arrows = sorted(self.plane.arrows, key=lambda arrow: arrow.is_reversed)
        drawn = dict.fromkeys(map(self._arrow, arrows))  # two dependences may have the same arrows
        parts = [self._tiles(), self._labels(self.plane.columns, True), self._labels(self.plane.rows, False)]
        width, height = (max(offsets.values()) + _CELL / 2 + _MARGIN for offsets in (self.xs, self.ys))
        return style.svg("".join([*parts, *drawn, self._points()]), round(width), round(height))

    def _labels(self, axis: Axis, is_across: bool) -> str:
        if axis.loop is None:
            return ""
        offsets = self.xs if is_across else self.ys
        places = list(offsets.values())
        labels = {at: str(value) for value, at in offsets.items()}
        gaps = [(first + second) / 2 for first, second in zip(places, places[1:]) if second - first > _CELL * 1.1]
        gaps += [at for at, more in zip((places[0] - _CELL * 0.6, places[-1] + _CELL * 0.6), axis.goes_on) if more]
        labels |= dict.fromkeys(gaps, "⋯" if is_across else "⋮")
        name = self.ir.names.get(axis.loop.counter, "")
        if is_across:
            texts = [_text(at, _TOP - 9, label, style.MUTED) for at, label in labels.items()]
            return "".join(texts) + _text(places[0] - 8, 13, f"{name} →", style.INK, "start")
        texts = [_text(_LEFT - 6, at, label, style.MUTED, "end") for at, label in labels.items()]
        return "".join(texts) + _text(4, _TOP - 9, f"{name} ↓", style.INK, "start")

    def _tiles(self) -> str:
        if self.after != "tiled":
            return ""
        tiles: dict[tuple[int, ...], list[tuple[float, float]]] = {}
        for point, tile in self.plane.times.items():
            tiles.setdefault(tile, []).append(self.at(point))
        boxes = []
        for tile, places in tiles.items():
            (left, right), (top, bottom) = (
                (min(axis) - _CELL / 2 + 2, max(axis) + _CELL / 2 - 2) for axis in zip(*places)
            )
            size = f'width="{right - left:g}" height="{bottom - top:g}"'
            boxes.append(f'<rect x="{left:g}" y="{top:g}" {size} rx="6" fill="{_TILE_FILLS[sum(tile) % 2]}"/>')
        return "".join(boxes)

    def _turns(self) -> dict[Point, int]:
        """When each point runs. Those that differ only along a parallel loop share a turn."""
        plane = self.plane
        keys: dict[Point, tuple[int, ...]] = {point: point for point in plane.points}
        if self.after == "parallel":
            for point in plane.points:
                keys[point] = tuple(at for axis, at in enumerate(point) if axis != plane.carrying_axis)
        elif self.after:
            keys = {point: (*plane.times[point], *point) for point in plane.points}
        order = sorted(set(keys.values()))
        return {point: order.index(key) + 1 for point, key in keys.items()}

    def _points(self) -> str:
        parts = []
        for point, turn in self._turns().items():
            x, y = self.at(point)
            look = f'fill="{style.PICTURE_PAPER}" stroke="{style.MUTED}"'
            parts += [f'<circle cx="{x:g}" cy="{y:g}" r="{_RADIUS}" {look}/>', _text(x, y, turn, style.INK, size=10)]
        return "".join(parts)

    def _arrow(self, arrow: Arrow) -> str:
        kind, is_red = arrow.dependence.kind, bool(self.after) and arrow.is_reversed
        start, end = complex(*self.at(arrow.source)), complex(*self.at(arrow.target))
        length = abs(end - start)
        # An arrow bends around the points that a straight one would cross.
        steps = math.gcd(*(round(part / _CELL) for part in ((end - start).real, (end - start).imag)))
        bend = _BENDS[kind] * 11 + (34 if steps > 1 else 0)
        middle = (start + end) / 2 + (end - start) / length * -1j * bend
        start += (middle - start) / abs(middle - start) * _RADIUS
        heading = (end - middle) / abs(end - middle)
        tip = end - heading * (_RADIUS + 1)
        base = tip - heading * 6
        ink = style.BAD.ink if is_red else _TONES[kind].ink
        look = f'stroke-width="{2 if is_red else 1.2}"' + (
            "" if arrow.dependence.is_exact else ' stroke-dasharray="3 2"'
        )
        line = f'<path d="M{_xy(start)} Q{_xy(middle)} {_xy(base)}" fill="none" stroke="{ink}" {look}/>'
        return f'{line}<path d="M{_xy(tip)} {_xy(base + heading * 3j)} {_xy(base - heading * 3j)}Z" fill="{ink}"/>'


def _xy(place: complex) -> str:
    return f"{place.real:.1f},{place.imag:.1f}"


def _text(x: float, y: float, text: object, ink: str, anchor: str = "middle", size: int = 11) -> str:
    look = f'fill="{ink}" font-size="{size}" text-anchor="{anchor}" dominant-baseline="central"'
    return f'<text x="{x:g}" y="{y:g}" {look}>{style.escape(text)}</text>'
