"""The first wrong op, with its values as heat maps: expected, found, and their difference."""

import math

import numpy as np

from mlirlab.logs.culprit.result import Contrast, Diagnosis, Quote
from mlirlab.logs.tolerance import widened
from mlirlab.views import style
from mlirlab.views.heatmap import colors, png
from mlirlab.views.style import escape, tag

_SIDE, _LARGEST_CELL, _GAP = 228, 16, 3  # pixels; three maps fit beside the viewer's list
_MOST_PLANES, _LONGEST_ROW = 64, 32
_WRONG, _NOT_FINITE, _RIGHT = (217, 63, 53), (230, 0, 160, 255), (128, 128, 128, 30)


def diagnosis_html(diagnosis: Diagnosis) -> str:
    culprit = diagnosis.culprit
    tone = style.BAD if culprit else style.WARN
    body = style.paragraph(style.colored(diagnosis.headline, tone.ink, bold=True))
    if culprit:
        body += _quoted("", Quote(None, culprit.text))
    body += "".join(_quoted(label, other) for label, other in diagnosis.related)
    body += style.paragraph(escape(diagnosis.explanation))
    return style.callout(body, tone) + "".join(map(contrast_html, diagnosis.contrasts))


def _quoted(label: str, quote: Quote) -> str:
    lead = style.muted(f"{label} line {quote.line}: ") if label else ""
    clipping = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap" if label else "word-wrap:break-word"
    return tag("div", lead + tag("span", escape(quote.text), f"font-family:{style.MONO};font-size:12px"), clipping)


def contrast_html(contrast: Contrast) -> str:
    shape = "×".join(map(str, contrast.found.shape))
    title = f"{contrast.title} ({shape})" if shape else contrast.title
    caption = style.paragraph(f"{tag('b', escape(title), 'font-weight:600')}: {escape(contrast.pattern())}")
    if contrast.found.size <= 1:
        return caption
    mosaic = Mosaic(contrast.wrong)
    with np.errstate(all="ignore"):
        expected, found = widened(contrast.expected), widened(contrast.found)
        error = np.abs(found - expected)
    expected, found = (np.abs(array) if array.dtype.kind == "c" else array for array in (expected, found))
    scale = _scale(expected, contrast.wrong) or _largest(found)
    worst = _largest(error[contrast.wrong])
    maps = [
        _labelled("Expected", mosaic.picture(_values(mosaic.cells(expected), scale)), _range(expected)),
        _labelled("Found", mosaic.picture(_values(mosaic.cells(found), scale)), _range(found)),
        _labelled(
            "Difference",
            mosaic.picture(_errors(mosaic.cells(np.where(contrast.wrong, error, 0.0)), worst)),
            f"red is wrong, by up to {worst:.3g}" if worst else "magenta is NaN or infinite",
        ),
    ]
    return caption + style.beside(*maps) + style.paragraph(style.muted(" ".join(mosaic.notes)))


def _largest(array: np.ndarray) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0.0))


def _scale(expected: np.ndarray, wrong: np.ndarray) -> float:
    """The size that gets full colour. A mask of -1e9 must not bleach the elements that matter."""
    overall, where_wrong = _largest(expected), _largest(expected[wrong])
    return where_wrong if 0 < where_wrong < overall / 1e4 else overall


def _range(array: np.ndarray) -> str:
    finite = array[np.isfinite(array)]
    words = [f"{finite.min():.3g} to {finite.max():.3g}"] if finite.size else []
    return ", ".join(words + (["magenta is NaN or infinite"] if finite.size < array.size else []))


def _labelled(title: str, picture: str, text: str) -> str:
    return style.heading(title) + picture + tag("div", style.muted(text), f"font-size:11px;max-width:{_SIDE}px")


def _values(cells: np.ndarray, scale: float) -> np.ndarray:
    pixels = colors(np.clip(cells, -scale, scale), scale)
    pixels[~np.isfinite(cells)] = _NOT_FINITE
    return pixels


def _errors(cells: np.ndarray, worst: float) -> np.ndarray:
    """Even the least wrong element is far from the grey of a right one."""
    pixels = np.empty((*cells.shape, 4), np.uint8)
    pixels[..., :3] = _WRONG
    pixels[..., 3] = np.interp(np.nan_to_num(cells), [0, worst or 1], [120, 255])
    pixels[cells == 0] = _RIGHT
    pixels[~np.isfinite(cells)] = _NOT_FINITE
    return pixels


class Mosaic:
    """Lays an array of any rank out flat: a plane for each matrix of its last two axes, with gaps between."""

    def __init__(self, wrong: np.ndarray) -> None:
        self.notes: list[str] = []
        axes = [axis for axis, size in enumerate(wrong.shape) if size > 1]
        sizes = [wrong.shape[axis] for axis in axes]
        if len(sizes) == 1:
            width = min(sizes[0], max(_LONGEST_ROW, 2 ** math.ceil(math.log2(sizes[0]) / 2)))
            self._plane = math.ceil(sizes[0] / width), width
            self.notes += [f"The elements run in rows of {width}."] if sizes[0] > width else []
        else:
            self._plane = sizes[-2], sizes[-1]
            subject = "In each block, axis" if len(sizes) > 2 else "Axis"
            self.notes.append(f"{subject} {axes[-2]} runs down and axis {axes[-1]} across.")
        self._size, self._count = wrong.size, math.prod(sizes[:-2])
        self._shown = np.arange(self._count)
        self._across = math.ceil(math.sqrt(self._count * self._plane[0] / self._plane[1]))
        if self._count > _MOST_PLANES:
            self._choose_planes(wrong)
        elif len(sizes) > 3 and max(sizes[-3], self._count // sizes[-3]) <= _MOST_PLANES // 4:
            self._across = sizes[-3]
            down = " and ".join(map(str, axes[:-3]))
            self.notes.append(f"The blocks go across by axis {axes[-3]}, and down by axis {down}.")
        elif len(sizes) > 2:
            outer = " and ".join(map(str, axes[:-2]))
            self.notes.append(f"The blocks follow axis {outer}, in reading order.")
        self._across = min(self._across, len(self._shown))
        self._down = math.ceil(len(self._shown) / self._across)
        self._rooms = [(_SIDE + _GAP) // count - _GAP for count in (self._down, self._across)]  # of a plane
        self._steps = [math.ceil(size / room) for size, room in zip(self._plane, self._rooms)]
        if max(self._steps) > 1:
            self.notes.append("A cell shows the most extreme of {}×{} elements.".format(*self._steps))

    def _choose_planes(self, wrong: np.ndarray) -> None:
        first_wrong = int(wrong.reshape(self._count, -1).any(axis=1).argmax())
        start = min(max(first_wrong - _MOST_PLANES // 4, 0), self._count - _MOST_PLANES)
        self._shown, self._across = np.arange(start, start + _MOST_PLANES), math.isqrt(_MOST_PLANES)
        span = f"{start:,} to {start + _MOST_PLANES - 1:,} of {self._count:,}"
        self.notes.append(f"Only the blocks {span} are drawn, around the first that is wrong.")

    def cells(self, array: np.ndarray) -> np.ndarray:
        """By plane, row and column. Sampling would hide a lone wrong element, so the most extreme stands for many."""
        padding = self._count * math.prod(self._plane) - array.size
        planes = np.pad(array.ravel(), (0, padding)).reshape(self._count, *self._plane)[self._shown]
        for axis, step in enumerate(self._steps, 1):
            starts = np.arange(0, planes.shape[axis], step)
            high, low = (ufunc.reduceat(planes, starts, axis) for ufunc in (np.maximum, np.minimum))
            planes = np.where(high >= -low, high, low)
        return planes

    def picture(self, pixels: np.ndarray) -> str:
        """From the colours of the cells."""
        pixels = np.where(self.cells(np.ones(self._size))[..., np.newaxis] > 0, pixels, 0)  # a last row may be short
        height, width = (min(_LARGEST_CELL, room // size) for room, size in zip(self._rooms, pixels.shape[1:3]))
        height, width = min(height, 2 * width if pixels.shape[1] > 8 else height), min(width, 4 * height)
        pixels = pixels.repeat(height, 1).repeat(width, 2)
        pixels = np.pad(pixels, ((0, self._down * self._across - len(pixels)), (0, _GAP), (0, _GAP), (0, 0)))
        rows = [np.hstack(list(row)) for row in np.split(pixels, self._down)]
        whole = np.ascontiguousarray(np.vstack(rows)[:-_GAP, :-_GAP])
        return style.image(png(whole), "image/png", "heat map", f"border:1px solid {style.RULE}")
