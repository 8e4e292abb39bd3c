"""Pictures of one access: the elements by warp and lane, and one request by sector or by bank."""

import numpy as np

from mlirlab.analysis.warps import BANKS, SECTOR_BYTES, WORD_BYTES, Sample
from mlirlab.diagnostics import plural
from mlirlab.dialects.gpu.simt.threads import SUBGROUP_SIZE
from mlirlab.views import style

_CELL, _LEFT, _TOP = 11, 34, 14  # pixels
_MOST_CELLS = 34  # along each side: a padded tile of 32 fits
_WIDTH = _LEFT + _MOST_CELLS * _CELL + 4
_EMPTY, _LINE, _STRONG = "#f3f4f7", "#d5d9e0", "#1d5fc2"
_TINTS = ("#f8d3ae", "#bfe3c9", "#dcc8f2", "#b5e0e4", "#f4c2da", "#ece0a6")
_SAME_WARP, _SEVERAL = "#b9d2f7", "#aab1bd"
_SECTORS_IN_ROW = 8


def _box(x: float, y: float, width: float, height: float, fill: str, stroke: str = _LINE) -> str:
    place = f'x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}"'
    return f'<rect {place} fill="{fill}" stroke="{stroke}" stroke-width=".5"/>'


def _label(x: float, y: float, text: object, anchor: str = "middle", size: int = 9, fill: str = style.MUTED) -> str:
    return f'<text x="{x:g}" y="{y:g}" font-size="{size}" text-anchor="{anchor}" fill="{fill}">{text}</text>'


def _image(parts: list[str], height: float, alt: str) -> str:
    return style.svg_image(style.svg("".join(parts), _WIDTH, height), alt)


def _window(positions: np.ndarray, focus: int) -> range:
    """All of them if they fit, and otherwise some from the focus on."""
    first, last = int(positions.min()), int(positions.max())
    start = max(min(focus, last + 1 - _MOST_CELLS), first)
    return range(start, min(last + 1, start + _MOST_CELLS))


def elements(sample: Sample, name: str) -> tuple[str, str]:
    """The picture, and what a reader must know about it. Rows and columns are as they lie in memory."""
    row_length = sample.row_length or SUBGROUP_SIZE
    all_rows, all_columns = np.divmod(sample.elements, row_length)
    rows, columns = (_window(at, int(at[sample.is_in_request].min())) for at in (all_rows, all_columns))
    if row_length <= _MOST_CELLS:
        columns = range(row_length)
    by_cell: dict[tuple[int, int], list[int]] = {}
    for entry, (row, column) in enumerate(zip(all_rows.tolist(), all_columns.tolist())):
        if row in rows and column in columns:
            by_cell.setdefault((row, column), []).append(entry)

    corners_by_fill: dict[str, list[tuple[int, int]]] = {}
    lanes = []
    for (row, column), entries in by_cell.items():
        x, y = _LEFT + (column - columns.start) * _CELL, _TOP + (row - rows.start) * _CELL
        fill, lane = _fill_and_lane(sample, entries)
        corners_by_fill.setdefault(fill, []).append((x, y))
        if lane:
            lanes.append(_label(x + _CELL / 2, y + 8, lane, size=7, fill=style.PICTURE_PAPER))
    parts = [_box(_LEFT, _TOP, len(columns) * _CELL, len(rows) * _CELL, _EMPTY)]
    parts += [_cells(corners, fill) for fill, corners in corners_by_fill.items()] + lanes
    for step, row in list(enumerate(rows))[::4]:
        parts.append(_label(_LEFT - 3, _TOP + step * _CELL + 9, row if sample.row_length else row * row_length, "end"))
    for step, column in list(enumerate(columns))[::4]:
        parts.append(_label(_LEFT + (step + 0.5) * _CELL, _TOP - 4, column if sample.row_length else f"+{column}"))

    remarks = []
    if (total := len(np.unique(sample.elements))) > len(by_cell):
        remarks.append(f"{len(by_cell):,} of {total:,} elements fit")
    if _SEVERAL in corners_by_fill:
        remarks.append("grey: several warps")
    if any(">+<" in part for part in parts):
        remarks.append("+: several lanes")
    return _image(parts, _TOP + len(rows) * _CELL + 3, f"which thread touches which element of {name}"), "; ".join(
        remarks
    )


def _fill_and_lane(sample: Sample, entries: list[int]) -> tuple[str, str]:
    """Only the cells of the request itself are labelled with a lane."""
    threads = sample.threads[entries]
    lanes = np.unique(threads[sample.is_in_request[entries]] % SUBGROUP_SIZE)
    if len(lanes):
        return _STRONG, str(lanes[0]) if len(lanes) == 1 else "+"
    warps = np.unique(threads // SUBGROUP_SIZE - sample.warp)
    tint = _TINTS[(warps[0] - 1) % len(_TINTS)] if warps[0] else _SAME_WARP
    return tint if len(warps) == 1 else _SEVERAL, ""


def _cells(corners: list[tuple[int, int]], fill: str) -> str:
    """One path for them all takes a fifth of the bytes of a `<rect>` for each."""
    squares = "".join(f"M{x} {y}h{_CELL}v{_CELL}h-{_CELL}z" for x, y in corners)
    return f'<path d="{squares}" fill="{fill}" stroke="{_LINE}" stroke-width=".5"/>'


def _request_bytes(sample: Sample) -> np.ndarray:
    starts = sample.elements[sample.is_in_request] * sample.itemsize
    return np.unique(starts[:, None] + np.arange(sample.itemsize))


def sectors(sample: Sample) -> tuple[str, str]:
    """A box for each transaction, filled where its bytes are wanted; and the same in words."""
    wanted = _request_bytes(sample)
    touched = np.unique(wanted // SECTOR_BYTES)
    pitch = (_WIDTH - _LEFT) / _SECTORS_IN_ROW
    byte = (pitch - 6) / SECTOR_BYTES
    parts = []
    for number, sector in enumerate(touched):
        x, y = _LEFT + number % _SECTORS_IN_ROW * pitch, 3 + number // _SECTORS_IN_ROW * (_CELL + 4)
        parts.append(_box(x, y, byte * SECTOR_BYTES, _CELL, _EMPTY, style.MUTED))
        starts = wanted[wanted // SECTOR_BYTES == sector][:: sample.itemsize] % SECTOR_BYTES
        parts += [_box(x + start * byte, y, sample.itemsize * byte, _CELL, _STRONG) for start in starts]
    height = 3 + -(-len(touched) // _SECTORS_IN_ROW) * (_CELL + 4)
    share = len(wanted) / (len(touched) * SECTOR_BYTES)
    cost = f"touches {plural(len(touched), 'sector')}, and wants {share:.0%} of the bytes"
    return _image(parts, height, cost), cost


def banks(sample: Sample) -> tuple[str, str]:
    """A column for each bank, with a box for each word that is wanted from it; and the same in words."""
    words = np.unique(_request_bytes(sample) // WORD_BYTES)
    counts = np.bincount(words % BANKS, minlength=BANKS)
    deepest, fewest = int(counts.max()), -(-len(words) // BANKS)
    height = min(_CELL, 64 / deepest)
    parts = [_label(_LEFT - 3, _TOP - 4, "bank", "end"), _box(_LEFT, _TOP, BANKS * _CELL, deepest * height, _EMPTY)]
    parts += [_label(_LEFT + (bank + 0.5) * _CELL, _TOP - 4, bank) for bank in range(0, BANKS, 4)]
    for bank, count in enumerate(counts):
        for turn in range(count):
            fill = _STRONG if turn < fewest else style.BAD.ink
            parts.append(_box(_LEFT + bank * _CELL, _TOP + turn * height, _CELL, height, fill))
    cost = f"wants {plural(len(words), 'word')}, and {deepest} from the busiest bank"
    return _image(parts, _TOP + deepest * height + 3, cost), cost
