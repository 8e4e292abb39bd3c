"""The roofline: how fast this machine can go at each number of FLOPs for a byte, and where some programs stand."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.native.roofs import STREAMED_BYTES, Roof
from mlirlab.views import style
from mlirlab.views.plots import Axis, Plot

_GIGA = 1e9
_LINE_HEIGHT, _LEADER, _LONGEST_LABEL = 13, 22, 26
_FURTHEST_ACROSS = 0.58  # of the width. The labels go to the right of the points, where no roof crosses them


class Roofline(NamedTuple):
    roofs: Sequence[Roof]  # the lowest first
    flops: int
    least_bytes: int  # of the arguments and the results

    @property
    def flops_per_byte(self) -> float:
        return self.flops / self.least_bytes

    def limit(self, cores: int) -> float:
        """In FLOPs a second."""
        return next(roof for roof in self.roofs if roof.cores == cores).at(self.flops_per_byte)


class Point(NamedTuple):
    label: str
    seconds: float
    color: str
    is_wrong: bool


def roofline_image(roofline: Roofline, points: Sequence[Point]) -> str:
    intensity, highest = roofline.flops_per_byte, roofline.roofs[-1]
    ridges = [roof.flops_per_second / roof.bytes_per_second for roof in roofline.roofs]
    low = min(intensity / 3, min(ridges) / 12)
    high = max(low * (intensity / low) ** (1 / _FURTHEST_ACROSS), max(ridges) * 12)
    across = Axis("FLOPs for each byte of arguments and results", low, high)
    rates = [roofline.flops / point.seconds / _GIGA for point in points]
    corners = [roofline.roofs[0].at(across.low) / _GIGA, highest.flops_per_second / _GIGA]
    plot = Plot(across, Axis.around("GFLOP/s", [*rates, min(rates) / 1.8, *corners], margin=1.5), width=500, height=290)
    for roof, ridge in zip(roofline.roofs, ridges):
        turns = [(at, roof.at(at) / _GIGA) for at in (across.low, ridge, across.high)]
        plot.line(turns, style.PICTURE_INK, is_dashed=roof.cores > 1)
    _label_points(plot, intensity, sorted(zip(rates, points), reverse=True))
    in_words = ", ".join(f"{point.label}: {rate:.3g}" for rate, point in zip(rates, points))
    return plot.image(f"GFLOP/s on the roofline. {in_words}")


def _label_points(plot: Plot, intensity: float, points: Sequence[tuple[float, Point]]) -> None:
    """From the top down. A label moves down until it is clear of the roof and of the label before."""
    free = 0.0
    for rate, point in points:
        (plot.cross if point.is_wrong else plot.dot)(intensity, rate, point.color)
        x, y = plot.place(intensity, rate)
        level = max(y + _LINE_HEIGHT / 2, free)
        free = level + _LINE_HEIGHT
        label = point.label if len(point.label) <= _LONGEST_LABEL else point.label[: _LONGEST_LABEL - 1] + "…"
        plot.leader((x + 5, y), (x + _LEADER - 3, level), point.color)
        plot.text(x + _LEADER, level + 4, label, point.color, "start")


def roofs_text(roofline: Roofline) -> str:
    return "; ".join(
        f"{plural(roof.cores, 'core')}{' (dashed)' if roof.cores > 1 else ''}: "
        f"{roof.flops_per_second / _GIGA:.3g} GFLOP/s in {roof.element}, {roof.bytes_per_second / _GIGA:.3g} GB/s"
        for roof in roofline.roofs
    )


def method_text(roofline: Roofline) -> str:
    return (
        f"The roofs were measured on this machine, and are remembered: the flat one by a loop of independent FMAs, "
        f"and the sloping one by reading {style.bytes_text(STREAMED_BYTES)}. The call has "
        f"{style.bytes_text(roofline.least_bytes)} of arguments and results. Data that stays in a cache between runs "
        "can lift a point above the sloping roof. A point above the flat one means that the machine was busy when the "
        "roof was measured, or that the compiler saved some of the FLOPs."
    )
