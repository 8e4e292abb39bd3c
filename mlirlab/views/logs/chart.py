"""Ops per dialect along the pipeline, as stacked bands."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.logs.snapshot import Snapshot
from mlirlab.views import style

_COLORS = {  # each with the dialects that get it when they can, so that charts of different logs look alike
    "#f0973a": ("stablehlo", "mhlo", "torch", "tosa", "tt"),
    "#4c86d6": ("linalg",),
    "#4cae73": ("flow", "memref"),
    "#b7a6e0": ("arith",),
    "#6cc9d0": ("tensor",),
    "#e0679b": ("scf", "cf"),
    "#e3c94f": ("vector", "hal"),
    "#a9785a": ("stream", "affine"),
    "#8494a8": ("func", "util"),
    "#d65f55": ("llvm",),
    "#5a53a8": (),
    "#a5c956": (),
}
_OTHER_COLOR = "#b4bac4"
_WIDTH, _HEIGHT, _LEFT, _BOTTOM = 760, 140, 44, 20


class Band(NamedTuple):
    dialect: str
    color: str
    counts: list[int]  # one for each snapshot


def bands(snapshots: Sequence[Snapshot]) -> list[Band]:
    """The dialects that matter most at some point, in the order in which they come and go."""
    counts = [snapshot.dialect_counts() for snapshot in snapshots]
    peak, weight, moment = Counter[str](), Counter[str](), Counter[str]()
    for index, count in enumerate(counts):
        total = count.total()
        for dialect, number in count.items():
            share = 1000 * number // total + 1
            peak[dialect] = max(peak[dialect], share)
            weight[dialect] += share
            moment[dialect] += share * index
    named = sorted((name for name, _ in peak.most_common(len(_COLORS))), key=lambda name: moment[name] / weight[name])
    colors = {next((name for name in wanting if name in named), None): color for color, wanting in _COLORS.items()}
    spare = (color for color in reversed(_COLORS) if color not in map(colors.get, named))
    found = [Band(name, colors.get(name) or next(spare), [count[name] for count in counts]) for name in named]
    rest = [count.total() - sum(count[name] for name in named) for count in counts]
    if any(rest):
        found.append(Band("other", _OTHER_COLOR, rest))
    return found


def strip(found: list[Band]) -> str:
    """Each dialect's share, stretched to whatever width the slider has."""
    totals = [max(sum(column), 1) for column in zip(*(band.counts for band in found))]
    body = _areas(found, totals, 0, 1000, 100)
    document = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 100" preserveAspectRatio="none">{body}</svg>'
    alt = "the share of each dialect along the pipeline"
    return style.image(document.encode(), "image/svg+xml", alt, "display:block;width:100%;height:36px")


def chart(snapshots: Sequence[Snapshot]) -> str:
    """Each dialect's count, with axes and a legend."""
    found = bands(snapshots)
    if not found:
        return ""
    length, width, height = len(found[0].counts), _WIDTH - _LEFT - 10, _HEIGHT - _BOTTOM - 8
    top = max(map(sum, zip(*(band.counts for band in found))))
    body = f'<g transform="translate(0,8)">{_areas(found, [top] * length, _LEFT, width, height)}</g>'
    for ops in {0, top // 2, top}:
        body += _label(_LEFT - 6, 12 + height * (1 - ops / top), f"{ops:,}", "end")
    for column in range(0, length, next(s for s in (1, 2, 5, 10, 20, 50, 100, 200, 500, length) if length <= 16 * s)):
        body += _label(_LEFT + width * (column + 0.5) / length, _HEIGHT - 5, str(snapshots[column].index), "middle")
    legend = " ".join(f"{style.colored('■', band.color)}&nbsp;{style.escape(band.dialect)}&nbsp;" for band in found)
    # With no paper and in middle tones it suits both themes, and keeps the colours of its legend.
    size = f'width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    document = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{style.SANS}" font-size="12">{body}</svg>'
    image = style.image(document.encode(), "image/svg+xml", "ops of each dialect in each snapshot")
    return style.heading("Ops of each dialect, by snapshot") + image + style.paragraph(legend)


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{style.MUTED}">{text}</text>'


def _areas(found: list[Band], scales: list[int], left: float, width: float, height: float) -> str:
    """Each area reaches down to the axis, and the lower ones are painted over it."""
    areas, stacked = [], [0] * len(scales)
    for band in found:
        stacked = [below + count for below, count in zip(stacked, band.counts)]
        levels = [round(height * (1 - value / scale), 1) for value, scale in zip(stacked, scales)]
        steps = "".join(
            f"H{left + width * index / len(levels):.1f}V{level}"
            for index, level in enumerate(levels)
            if index == 0 or level != levels[index - 1]
        )
        areas.append(f'<path d="M{left} {height}{steps}H{left + width}V{height}Z" fill="{band.color}"/>')
    return "".join(reversed(areas))
