"""A tensor of a Triton kernel as a grid: in each cell the thread that holds it, or its bank of shared memory."""

import math
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mlirlab.analysis.triton_layouts import Distributed, Shared, layout_of
from mlirlab.diagnostics import Location, MLIRError, plural
from mlirlab.dialects.ttg.dialect import MemDescType
from mlirlab.ir import Function, ScalarType, TensorType, Value
from mlirlab.ir.attributes import Attribute, DialectAttr, attribute_text
from mlirlab.syntax import Printer
from mlirlab.views import style
from mlirlab.views.grids import legend
from mlirlab.views.heatmap import png

WINDOW = 32  # rows and columns
_CELL_WIDTH, _CELL_HEIGHT, _MARGIN = 22, 14, 30  # pixels
_OVERVIEW = 128  # pixels
_BANKS, _BANK_BYTES = 32, 4
_FILLS = ("#b9d2f7", "#f8cfa5", "#b5e0c3", "#dcc8f3", "#aee0e4", "#f5c3da", "#efe0a0", "#d5d9e0")


@dataclass
class LaidOut:
    """The values of a kernel that have one shape and layout."""

    tensor: TensorType
    encoding: Attribute
    location: Location | None
    names: list[str] = field(default_factory=list)

    @cached_property
    def layout(self) -> Distributed | Shared:
        try:
            return layout_of(self.encoding, self.tensor.shape)
        except MLIRError as error:
            raise error.blame(self.names[0], self.location) from None

    @property
    def title(self) -> str:
        kind = self.encoding.name.partition(".")[2] if isinstance(self.encoding, DialectAttr) else ""
        others = f" and {len(self.names) - 1} more" if len(self.names) > 1 else ""
        return f"{kind} {'×'.join(map(str, self.tensor.shape))}: {self.names[0]}{others}"

    @cached_property
    def numbers(self) -> np.ndarray:
        """A thread or a bank for each element, as a matrix. A vector is wrapped, and leading dimensions are stacked."""
        if isinstance(self.layout, Distributed):
            numbers = self.layout.first_threads
        else:
            element = self.tensor.element
            size = element.dtype.itemsize if isinstance(element, ScalarType) else 8
            numbers = self.layout.offsets * size // _BANK_BYTES % _BANKS
        return numbers.reshape(-1, numbers.shape[-1] if numbers.ndim > 1 else min(numbers.size, WINDOW))


def laid_out_values(function: Function) -> list[LaidOut]:
    """The largest first, since those are what a kernel is about."""
    printer = Printer()
    printer.file(function)
    groups: dict[object, LaidOut] = {}
    for value, name in printer.printed.items():
        if not isinstance(value, Value):
            continue
        if isinstance(value.type, MemDescType) and value.type.layout and not value.type.whole_shape:
            tensor, encoding = value.type.block, value.type.layout[0]
            key: object = tensor, encoding
        elif isinstance(value.type, TensorType) and value.type.is_static and value.type.encoding is not None:
            tensor, encoding = value.type, value.type.encoding
            key = tensor.shape, encoding
        else:
            continue
        groups.setdefault(key, LaidOut(tensor, encoding, value.location)).names.append(name)
    if not groups:
        hint = "Triton's GPU dialect has them: give from_triton a num_warps=, or take a later dump of a log"
        raise MLIRError(f"@{function.sym_name} has no value with a layout", hint=hint)
    return sorted(groups.values(), key=lambda group: -group.tensor.size)


def layout_panel(
    shown: LaidOut, controls: str = "", corner: tuple[int, int] = (0, 0), thread: int | None = None
) -> str:
    """`corner` is the first row and column in sight. The elements of `thread` are marked."""
    body = controls + style.paragraph(style.code(attribute_text(shown.encoding)))
    try:
        body += _pictures(shown, corner, thread)
    except MLIRError as error:
        body += style.callout(style.escape(error.message), style.WARN)
    return style.panel(body, "Layouts", style.escape(shown.title))


def _pictures(shown: LaidOut, corner: tuple[int, int], thread: int | None) -> str:
    layout, numbers = shown.layout, shown.numbers
    marked = np.zeros(numbers.shape, bool)
    if isinstance(layout, Distributed):
        groups, caption = numbers // layout.warp_size, _about_threads(layout)
        keys = [(_FILLS[warp % len(_FILLS)], f"warp {warp}") for warp in np.unique(groups)[: len(_FILLS)]]
        if thread is not None:
            marked.flat[layout.held[thread]] = True
            caption += f" The elements of thread {thread} stand out."
    else:
        groups = numbers // 4
        caption = f"Each cell has its element's bank, of {_BANKS} that are {_BANK_BYTES} bytes wide."
        caption += " Threads that read different words of one bank must take turns."
        keys = [(_FILLS[group], f"banks {4 * group} to {4 * group + 3}") for group in np.unique(groups)]
    if len(layout.shape) > 2:
        caption += f" Its {math.prod(layout.shape[:-2])} matrices stand under each other."
    window = tuple(slice(start, start + WINDOW) for start in corner)
    row_step = numbers.shape[1] if len(layout.shape) == 1 else 1
    parts = [_grid(numbers[window], groups[window], marked[window], corner, row_step)]
    if max(numbers.shape) > WINDOW:
        parts.append(_overview(groups, marked, window) + style.paragraph(style.muted("The whole tensor")))
    return style.paragraph(style.escape(caption)) + style.beside(*parts) + legend(keys)


def _about_threads(layout: Distributed) -> str:
    threads, each = len(layout.held), len(np.unique(layout.held[0]))
    text = f"{plural(threads // layout.warp_size, 'warp')} of {layout.warp_size} threads."
    text += f" Each thread holds {plural(each, 'element')}."
    if (copies := threads * each // math.prod(layout.shape)) > 1:
        return f"{text} Each element is held by {copies} threads, and its cell has the first of them."
    return f"{text} Each cell has the thread that holds it."


def _grid(numbers: np.ndarray, groups: np.ndarray, marked: np.ndarray, corner: tuple[int, int], row_step: int) -> str:
    rows, columns = numbers.shape
    parts = [
        _label(_MARGIN + (column + 0.5) * _CELL_WIDTH, 10, corner[1] + column, style.MUTED) for column in range(columns)
    ]
    for row in range(rows):
        y = (row + 1) * _CELL_HEIGHT
        parts.append(_label(_MARGIN / 2, y + 10.5, (corner[0] + row) * row_step, style.MUTED))
        for column in range(columns):
            x, is_marked = _MARGIN + column * _CELL_WIDTH, marked[row, column]
            fill = style.PICTURE_INK if is_marked else _FILLS[groups[row, column] % len(_FILLS)]
            ink = style.PICTURE_PAPER if is_marked else style.PICTURE_INK
            parts.append(f'<rect x="{x}" y="{y}" width="{_CELL_WIDTH - 1}" height="{_CELL_HEIGHT - 1}" fill="{fill}"/>')
            parts.append(_label(x + _CELL_WIDTH / 2, y + 10, numbers[row, column], ink, ' class="cell"'))
    body = f'<g font-size="9.5" text-anchor="middle">{"".join(parts)}</g>'
    picture = style.svg(body, _MARGIN + columns * _CELL_WIDTH, (rows + 1) * _CELL_HEIGHT)
    return style.svg_image(picture, f"{rows} by {columns} elements")


def _label(x: float, y: float, number: int, ink: str, extra: str = "") -> str:
    return f'<text{extra} x="{x:g}" y="{y:g}" fill="{ink}">{number}</text>'


def _overview(groups: np.ndarray, marked: np.ndarray, window: tuple[slice, ...]) -> str:
    palette = np.array([[*bytes.fromhex(fill[1:]), 255] for fill in (*_FILLS, style.PICTURE_INK)], np.uint8)
    pixels = palette[np.where(marked, len(_FILLS), groups % len(_FILLS))]
    scale = _OVERVIEW / max(groups.shape)
    height, width = (max(size * scale, 8) for size in groups.shape)
    top, left = (part.start / size * side for part, size, side in zip(window, groups.shape, (height, width)))
    tall, wide = (min(WINDOW / size, 1) * side for size, side in zip(groups.shape, (height, width)))
    data = b64encode(png(pixels)).decode()
    body = (
        f'<image href="data:image/png;base64,{data}" width="{width:g}" height="{height:g}" '
        'preserveAspectRatio="none" style="image-rendering:pixelated"/>'
        f'<rect x="{left:g}" y="{top:g}" width="{wide:g}" height="{tall:g}" fill="none" stroke="{style.BAD.ink}"'
        ' stroke-width="2"/>'
    )
    return style.svg_image(style.svg(body, width, height), "the whole tensor")
