"""Points and lines on labelled axes, as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.views import style

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 14, 22, 36  # pixels around the frame
_GRID = "#dde1e7"
_MOST_TICKS = 7


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    is_logarithmic: bool = True

    @staticmethod
    def around(title: str, values: Sequence[float], margin: float = 1.15) -> "Axis":
        """A logarithmic one with room for these values, which must be positive."""
        return Axis(title, min(values) / margin, max(values) * margin)

    def share(self, value: float) -> float:
        if self.is_logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        """The finest round numbers of which there are not too many."""
        if not self.is_logarithmic:
            steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
            step = next(step for step in steps if (self.high - self.low) / step <= _MOST_TICKS)
            return list(range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step))
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for digits in ([tenths / 10 for tenths in range(10, 100)], [1, 1.5, 2, 3, 4, 5, 6, 8], [1, 2, 5], [1]):
            ticks = [
                tick for power in powers for digit in digits if self.low <= (tick := digit * 10.0**power) <= self.high
            ]
            if len(ticks) <= _MOST_TICKS:
                break
        return ticks[:: math.ceil(len(ticks) / _MOST_TICKS) or 1]


class Plot:
    def __init__(self, across: Axis, up: Axis, width: int = 440, height: int = 270) -> None:
        self._across, self._up, self._width, self._height = across, up, width, height
        self._parts: list[str] = []
        right, bottom = width - _RIGHT, height - _BOTTOM
        for tick in across.ticks():
            x, _ = self.place(tick, up.low)
            self._parts.append(f'<path d="M{x:.1f} {_TOP}V{bottom}" stroke="{_GRID}"/>')
            self.text(x, bottom + 14, style.short_number(tick), style.MUTED, "middle")
        for tick in up.ticks():
            _, y = self.place(across.low, tick)
            self._parts.append(f'<path d="M{_LEFT} {y:.1f}H{right}" stroke="{_GRID}"/>')
            self.text(_LEFT - 6, y + 4, style.short_number(tick), style.MUTED, "end")
        self._parts.append(f'<path d="M{_LEFT} {_TOP}V{bottom}H{right}" fill="none" stroke="{style.MUTED}"/>')
        self.text((_LEFT + right) / 2, height - 5, across.title, anchor="middle")
        self.text(4, 12, up.title)

    def place(self, across: float, up: float) -> tuple[float, float]:
        """In pixels."""
        x = _LEFT + self._across.share(across) * (self._width - _LEFT - _RIGHT)
        return x, self._height - _BOTTOM - self._up.share(up) * (self._height - _TOP - _BOTTOM)

    def text(self, x: float, y: float, text: str, color: str = style.INK, anchor: str = "start") -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
        halo = f'stroke="{style.PICTURE_PAPER}" stroke-width="3" paint-order="stroke"'
        self._parts.append(f'<text {place} fill="{color}" {halo}>{style.escape(text)}</text>')

    def line(self, points: Sequence[tuple[float, float]], color: str, is_dashed: bool = False) -> None:
        path = " ".join("{:.1f},{:.1f}".format(*self.place(*point)) for point in points)
        dashes = ' stroke-dasharray="5 4"' if is_dashed else ""
        self._parts.append(f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="1.8"{dashes}/>')

    def leader(self, start: tuple[float, float], end: tuple[float, float], color: str) -> None:
        """A thin line between two places in pixels."""
        self._parts.append('<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}"'.format(*start, *end) + f' stroke="{color}"/>')

    def dot(self, across: float, up: float, color: str, radius: float = 4) -> None:
        x, y = self.place(across, up)
        self._parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{color}" fill-opacity=".85"/>')

    def cross(self, across: float, up: float, color: str) -> None:
        x, y = self.place(across, up)
        self._parts.append(f'<path d="M{x - 4:.1f} {y - 4:.1f}l8 8m0-8l-8 8" stroke="{color}" stroke-width="2"/>')

    def image(self, alt: str) -> str:
        return style.svg_image(style.svg("".join(self._parts), self._width, self._height), alt)
