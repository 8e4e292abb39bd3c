"""What a tiling costs under the cache model, in figures and as a chart against other tile sizes."""

import math
from functools import lru_cache
from typing import NamedTuple

from mlirlab.analysis import cache
from mlirlab.analysis.tiling import Tiling
from mlirlab.diagnostics import MLIRError
from mlirlab.explorer.subject import Subject
from mlirlab.views import style

_MOST_SIZES = 7  # in the chart
_PITCH, _BAR_WIDTH, _TALLEST, _BASELINE = 37, 26, 44, 72  # pixels
_OTHER_BARS = "#aab2be"


class Bar(NamedTuple):
    label: str
    tiling: Tiling


def figures(tiling: Tiling, cache_bytes: int) -> str:
    touched = tiling.bytes_per_tile()
    fits = style.badge("does not fit", style.WARN)
    if touched <= cache_bytes:
        fits = style.badge("fits the cache", style.GOOD)
    per_tile = f"Per tile: {style.bytes_text(touched)} {fits} {tiling.intensity():.3g} ops/byte"
    return style.tag("div", per_tile) + style.tag("div", _misses(tiling, cache_bytes))


def _misses(tiling: Tiling, cache_bytes: int) -> str:
    try:
        found = cache.misses(tiling, cache_bytes)
    except MLIRError as error:
        return f"{style.badge('cache misses unknown', style.WARN)} {style.muted(error.message)}"
    if found.is_simulated:
        noun = "miss" if found.total == 1 else "misses"
        return f"<b>{found.total:,} {noun}</b> in {found.accesses:,} accesses {style.badge('exact')}"
    estimated = style.badge("estimated", style.WARN)
    return (
        f"<b>≈{style.short_number(found.total)} misses</b> in {style.short_number(found.accesses)} accesses {estimated}"
    )


def assumptions() -> str:
    text = (
        f"It is a model, not a measurement: one fully associative cache with {cache.LINE_BYTES}-byte lines, which "
        "evicts the least recently used; no prefetching and no registers; row-major operands; one core runs all tiles. "
        f"Up to {cache.ALWAYS_SIMULATED:,} accesses, each one is simulated. Beyond that the misses are estimated "
        "from a sample, typically to within 2%."
    )
    return style.details("About the cache model", style.muted(text))


@lru_cache(maxsize=8)
def bars(subject: Subject, order: tuple[int, ...], cache_bytes: int) -> list[Bar]:
    """What to compare a tiling with: powers of two for all loops alike, and no tiling."""
    extents = subject.nest.extents
    too_large = min(max(extents), 4 * math.isqrt(cache_bytes))  # such a square is many times the cache
    sizes = [2**exponent for exponent in range(1, (too_large - 1).bit_length())][-_MOST_SIZES:]
    squares = [Bar(str(size), subject.outcome([size] * len(extents), order).tiling) for size in sizes]
    return [*squares, Bar("untiled", Tiling.of(subject.nest, ()))]


def chart(others: list[Bar], tiling: Tiling, cache_bytes: int, ready: int | None = None) -> str:
    """Only the first `ready` of the other bars are worked out, and the rest left open."""
    yours = Bar("yours", tiling)
    try:
        found = {bar: cache.misses(bar.tiling, cache_bytes) for bar in [yours, *others[:ready]]}
    except MLIRError:
        return ""
    most = max(misses.total for misses in found.values())
    title = "misses" if found[yours].is_simulated else "estimated misses"
    body = [f'<text x="0" y="11" fill="{style.MUTED}">{title} by tile size, the same in every loop</text>']
    for position, bar in enumerate([*others, yours]):
        middle = (position + 0.5) * _PITCH
        body.append(_label(bar.label, middle, _BASELINE + 12))
        if bar not in found:
            body.append(_label("…", middle, _BASELINE - 3))
            continue
        height = max(_TALLEST * found[bar].total / most, 1)
        place = f'x="{middle - _BAR_WIDTH / 2}" y="{_BASELINE - height:.1f}"'
        fill = style.INFO.ink if bar is yours else _OTHER_BARS
        body.append(f'<rect {place} width="{_BAR_WIDTH}" height="{height:.1f}" fill="{fill}"/>')
        body.append(_label(style.short_number(found[bar].total), middle, _BASELINE - height - 3))
    picture = style.svg("".join(body), max(_PITCH * (len(others) + 1), 320), _BASELINE + 16)
    in_words = ", ".join(f"{bar.label}: {style.short_number(misses.total)}" for bar, misses in found.items())
    return style.svg_image(picture, f"{title} by tile size. {in_words}", "max-width:100%;margin-top:4px")


def _label(text: str, x: float, y: float) -> str:
    return f'<text x="{x}" y="{y:.1f}" text-anchor="middle" font-size="10">{text}</text>'
