"""One step of a tiled nest: its iteration space, its operands, and what it costs."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from mlirlab.analysis import cache
from mlirlab.analysis.tiling import Access, Box, Tiling
from mlirlab.views import style
from mlirlab.views.grids import FILLS, READ, WRITE, Grid, legend, runs

Axes = tuple[int, ...]
SPACE = -1
"""Where axes are chosen by operand, this stands for the iteration space."""

_MOST_OWNED_TILES = 1024


def operand_axes(tiling: Tiling, access: Access) -> Axes:
    """Those that move with the loops that are drawn, or else the longest."""
    drawn, exprs = space_axes(tiling), access.map.results
    ranked = sorted(range(len(exprs)), key=lambda axis: (exprs[axis].dims.isdisjoint(drawn), -access.shape[axis]))
    return tuple(sorted(ranked[:2]))


def space_axes(tiling: Tiling) -> Axes:
    """Tiled loops are the most worth seeing, and of those the parallel ones, above all where they slide a window."""
    nest = tiling.nest
    sliding = {
        loop for access in nest.accesses for expr in access.map.results if len(expr.dims) > 1 for loop in expr.dims
    }
    ranked = sorted(
        range(len(tiling.sizes)),
        key=lambda k: (tiling.counts[k] == 1, k in nest.reductions, k not in sliding, -nest.extents[k]),
    )
    return tuple(sorted(ranked[:2]))


def pictures(tiling: Tiling, step: int, workgroups: int, axes: Mapping[int, Axes]) -> str:
    accesses = tiling.nest.accesses
    space = _space(tiling, step, workgroups, axes.get(SPACE) or space_axes(tiling))
    operands = (
        _operand(tiling, step, access, axes.get(k) or operand_axes(tiling, access)) for k, access in enumerate(accesses)
    )
    meanings = [
        (FILLS["read"], "this tile reads"),
        (FILLS["write"], "this tile writes"),
        (FILLS["visited"], "visited before"),
    ]
    notes = "Numbers are the workgroups that own the tiles." + " Partial tiles are dashed." * bool(tiling.partial_count)
    return style.beside(space, *operands) + legend(meanings) + style.paragraph(style.muted(notes))


def _plane(items: list, axes: Axes, missing: Any) -> tuple[Any, Any]:
    """The row's and the column's item. With fewer than two axes, there is one row."""
    row, column = [missing] * (2 - len(axes)) + [items[axis] for axis in axes]
    return row, column


def _space(tiling: Tiling, step: int, workgroups: int, axes: Axes) -> str:
    nest, box, at = tiling.nest, tiling.box(step), tiling.coordinates(step)
    grid = Grid(*_plane(list(nest.extents), axes, 1))
    hidden = [loop for loop in range(len(box)) if loop not in axes]
    for earlier in tiling.visited(step):
        if all(box[loop].start in earlier[loop] for loop in hidden):
            grid.fill(*_plane(list(earlier), axes, range(1)), FILLS["visited"])
    grid.rule(*_plane(list(tiling.sizes), axes, 1), style.MUTED)
    owner = style.SERIES[tiling.workgroup(at, workgroups) % len(style.SERIES)]
    grid.fill(*_plane(list(box), axes, range(1)), owner.wash)
    if np.prod([tiling.counts[loop] for loop in axes]) <= _MOST_OWNED_TILES:
        for place in product(*(range(tiling.counts[loop]) for loop in axes)):
            coordinates = [dict(zip(axes, place)).get(loop, at[loop]) for loop in range(len(at))]
            spans = [tiling.span(loop, k, k + 1) for loop, k in enumerate(coordinates)]
            number, cells = tiling.workgroup(coordinates, workgroups), _plane(spans, axes, range(1))
            grid.write(*cells, number, style.SERIES[number % len(style.SERIES)].ink)
            if any(len(spans[loop]) < tiling.sizes[loop] for loop in axes):
                grid.outline(*cells, style.BAD.ink, dashed=True)
    grid.outline(*_plane(list(box), axes, range(1)), style.INK)
    where = ", ".join(f"d{loop} {_range_text(box[loop])}" for loop in hidden[:2]) + ", …" * (len(hidden) > 2)
    labels = _plane([f"d{loop}" for loop in range(len(box))], axes, "")
    return grid.image("iterations" + (f" at {where}" if where else ""), *labels)


def _operand(tiling: Tiling, step: int, access: Access, axes: Axes) -> str:
    grid = Grid(*_plane(list(access.shape), axes, 1))
    now = access.touched(tiling.box(step))

    def paint(touched: list[np.ndarray], fill: str) -> None:
        for rows, columns in product(*_plane(list(map(runs, touched)), axes, [range(1)])):
            grid.fill(rows, columns, fill)

    for earlier in map(access.touched, tiling.visited(step)):
        if all(now[axis][0] in earlier[axis] for axis in range(len(now)) if axis not in axes):
            paint(earlier, FILLS["visited"])
    paint(now, FILLS["write" if access.is_written else "read"])
    steps = [size if loop is None else tiling.sizes[loop] for loop, size in zip(access.map.plain_dims, access.shape)]
    grid.rule(*_plane(steps, axes, 1), "#8a93a1", 0.8)
    spans = [range(indices[0], indices[-1] + 1) for indices in now]
    grid.outline(*_plane(spans, axes, range(1)), (WRITE if access.is_written else READ).ink)
    title = f"{access.name}[{', '.join(map(_range_text, spans))}]"
    row_label, column_label = _plane(list(map(str, access.map.results)), axes, "")
    return grid.image(title, row_label, column_label, "×".join(map(str, access.shape)))


def _range_text(span: range) -> str:
    return str(span.start) if len(span) == 1 else f"{span.start}:{span.stop}"


def tile_caption(tiling: Tiling, step: int) -> str:
    box: Box = tiling.box(step)
    partial = style.badge("partial", style.BAD) if tuple(map(len, box)) != tiling.sizes else ""
    ranges = "  ".join(f"d{loop} {_range_text(span)}" for loop, span in enumerate(box))
    return style.paragraph(f"<b>Tile {step + 1:,} of {tiling.tile_count:,}</b>&nbsp; {style.code(ranges)} {partial}")


def costs(tiling: Tiling, cache_bytes: int) -> str:
    found, untiled = (cache.misses(candidate, cache_bytes) for candidate in (tiling, Tiling.of(tiling.nest, ())))
    touched = tiling.bytes_per_tile()
    fits = (
        style.badge("fits the cache", style.GOOD) if touched <= cache_bytes else style.badge("does not fit", style.WARN)
    )
    rows = [
        (
            "tiles",
            f"{tiling.tile_count:,}" + (f", {tiling.partial_count:,} of them partial" if tiling.partial_count else ""),
        ),
        ("touched per tile", f"{style.bytes_text(touched)} {fits}"),
        ("arithmetic intensity", f"{tiling.intensity():.3g} ops per byte"),
        (
            "cache misses",
            f"<b>{found.total:,}</b> in {found.accesses:,} accesses",
        ),
        ("misses untiled", f"{untiled.total:,}"),
    ]
    method = (
        "Every access is simulated."
        if found.is_simulated
        else "This nest is too long to simulate, so misses are estimated from each loop's footprint."
    )
    assumptions = (
        f"This is a model, not a measurement: one fully associative LRU cache of {style.bytes_text(cache_bytes)} with "
        f"{cache.LINE_BYTES}-byte lines, no prefetching and no registers; row-major operands; "
        f"one core runs all tiles. {method}"
    )
    table = style.table([(style.muted(name), value) for name, value in rows])
    return style.beside(table, _miss_chart(tiling, cache_bytes)) + style.paragraph(style.muted(assumptions))


def _miss_chart(tiling: Tiling, cache_bytes: int) -> str:
    """A bar for each square tile size, and one for the sizes that are chosen."""
    nest = tiling.nest
    longest = max(nest.extents)
    powers = [1 << k for k in range(1, longest.bit_length() + 1) if 1 << k < longest]
    bars = [
        (str(size), Tiling.of(nest, [size] * len(nest.extents), tiling.order))
        for size in powers[:: 1 + len(powers) // 8]
    ]
    bars += [("untiled", Tiling.of(nest, ())), ("yours", tiling)]
    counts = [cache.misses(candidate, cache_bytes).total for _, candidate in bars]
    body = ['<text x="0" y="12" font-weight="600">misses by tile size (the same in every loop)</text>']
    pitch, base, tallest = 46, 122, 88
    for position, ((label, _), count) in enumerate(zip(bars, counts)):
        height, x = max(tallest * count / max(counts), 1), position * pitch + pitch / 2
        fill = READ.ink if label == "yours" else "#aab2be"
        body.append(f'<rect x="{x - 15}" y="{base - height:.1f}" width="30" height="{height:.1f}" fill="{fill}"/>')
        for text, y in ((_short(count), base - height - 4), (label, base + 13)):
            body.append(f'<text x="{x}" y="{y:.1f}" text-anchor="middle" font-size="10">{text}</text>')
    return style.svg_image(
        style.svg("".join(body), max(pitch * len(bars), 300), base + 18), "cache misses by tile size"
    )


def _short(count: float) -> str:
    for suffix in ("", "k", "M", "G"):
        if count < 1000:
            return f"{count:.3g}{suffix}"
        count /= 1000
    return f"{count:.3g}T"
