"""Values as numbers and heat maps, each with its shape and type."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, SupportsFloat

import numpy as np

from mlirlab.ir.types import ShapedType, Type, bf16, f16, f32, f64, i32, i64
from mlirlab.runtime.undefined import is_undefined
from mlirlab.views import style
from mlirlab.views.heatmap import SIDE, heat_map
from mlirlab.views.highlight import inline

ROWS, COLUMNS, SLICES = 8, 8, 2
_FILLED_TYPES = {"bfloat16": bf16, "float16": f16, "float32": f32, "float64": f64, "int32": i32, "int64": i64}
_GAP = -1  # in a list of positions: those that are left out


class Named(NamedTuple):
    label: str
    value: object
    type: Type | str | None = None


def number_text(number: SupportsFloat | complex) -> str:
    if isinstance(number, bool | np.bool_):
        return "true" if number else "false"
    if isinstance(number, complex | np.complexfloating):
        return f"{complex(number):.4g}"
    if isinstance(number, int | np.integer):
        return str(number)
    real = float(number)
    if math.isnan(real):
        return "NaN"
    return f"{real:.1f}" if real.is_integer() and abs(real) < 1e7 else f"{real:.5g}"


def type_text(value: object, type: Type | str | None = None) -> str:
    """The MLIR type with the sizes that the value really has, or else NumPy's shape and dtype."""
    if isinstance(type, ShapedType) and isinstance(value, np.ndarray):
        return str(type.with_shape(value.shape))
    if type is not None or not isinstance(value, np.ndarray | np.generic):
        return str(type or "")
    return " x ".join([*map(str, value.shape), value.dtype.name])


def value_html(value: object, rows: int = ROWS, columns: int = COLUMNS, side: int = SIDE) -> str:
    """Any value, without its type. A big array shows its corners, and one of high rank its first matrices."""
    if isinstance(value, tuple | list):
        return "".join(style.paragraph(value_html(item, rows, columns, side)) for item in value)
    if not isinstance(value, np.ndarray | np.generic | int | float | complex):
        return style.code(str(value)[:300])
    array = np.asanyarray(value)
    if array.size == 0:
        return style.muted("no elements")
    if array.ndim == 0 and _undefined(array):
        return style.mono(_marked("?"))
    if array.ndim == 0:
        in_full = array.dtype.kind == "f" and np.isfinite(array)
        return style.mono(str(array[()]) if in_full else _marked(number_text(array[()])))
    with np.errstate(all="ignore"):
        return _matrices(array, rows, columns, side) + _summary(array, is_cut=array.size > min(rows, columns))


def named_html(named: Named, rows: int = ROWS, columns: int = COLUMNS, side: int = SIDE) -> str:
    label, value, type = named
    title = style.tag("b", inline(label) if label.startswith("%") else style.escape(label))
    caption = f"{title} &nbsp;{inline(type_text(value, type))}"
    if not isinstance(value, tuple | list) and not _has_axes(value):
        return style.paragraph(f"{caption} {style.muted('=')} {value_html(value)}")
    return style.paragraph(style.paragraph(caption) + value_html(value, rows, columns, side))


def values_html(values: Iterable[Named]) -> str:
    return "".join(map(named_html, values))


def values_text(values: Iterable[Named]) -> str:
    def text(label: str, value: object, type: Type | str | None) -> str:
        gap = "\n" if _has_axes(value) else " "
        return f"{label}: {type_text(value, type)} ={gap}{value!s}"

    return "\n".join(text(*named) for named in values)


def _has_axes(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def _matrices(array: np.ndarray, rows: int, columns: int, side: int) -> str:
    if array.ndim <= 2:
        return _matrix(np.atleast_2d(array), rows, columns, side)
    count = math.prod(array.shape[:-2])
    positions = list(range(min(count, SLICES)))
    if count > SLICES:  # the slice that a reader most needs to see
        odd = np.flatnonzero(~np.isfinite(_real(array)).all(axis=(-2, -1)))
        if odd.size:
            positions[-1] = max(positions[-1], int(odd[0]))
    parts = []
    for position in positions:
        index = np.unravel_index(position, array.shape[:-2])
        label = style.mono(style.muted(f"[{', '.join(map(str, index))}, :, :]"))
        parts.append(label + _matrix(array[index], min(rows, 6), columns, 2 * side // 3))
    rest = style.paragraph(style.muted(f"… {SLICES} of {count:,} slices are shown")) if count > SLICES else ""
    return "".join(parts) + rest


def _matrix(matrix: np.ndarray, rows: int, columns: int, side: int) -> str:
    down, across = _corners(matrix.shape[0], rows), _corners(matrix.shape[1], columns)
    spell = _speller(np.ma.filled(matrix[np.ix_(down, across)], 0))
    blank = _undefined(matrix)

    def cell_text(i: int, j: int) -> str:
        if _GAP in (i, j):
            return "…"
        return "?" if blank[i, j] else spell(matrix[i, j])

    texts = [[cell_text(i, j) for j in across] for i in down]
    widths = [max(map(len, column)) for column in zip(*texts)]
    lines = ("  ".join(" " * (width - len(text)) + _marked(text) for text, width in zip(row, widths)) for row in texts)
    return style.beside(heat_map(_real(matrix), side, blank) if matrix.size > 1 else "", style.pre("\n".join(lines)))


def _speller(shown: np.ndarray) -> Callable[[SupportsFloat], str]:
    """Floats get one number of decimals, so that they line up, unless that would round one away."""
    if "float" not in shown.dtype.name:
        return number_text
    sizes = np.abs(shown.astype(np.float64))
    sizes = sizes[np.isfinite(sizes)]
    largest = sizes.max(initial=0.0)
    if not 1e-3 <= largest < 1e7:
        return number_text
    most = max(1, 4 - math.floor(math.log10(largest)))
    decimals = next(n for n in range(1, most + 1) if np.array_equal(sizes.round(n), sizes.round(most)))

    def spell(number: SupportsFloat) -> str:
        real = float(number)
        if math.isnan(real):
            return "NaN"
        fits = math.isfinite(real) and (real == 0 or round(real, decimals) != 0)
        return f"{real:.{decimals}f}" if fits else f"{real:.1e}"

    return spell


def _corners(size: int, most: int) -> list[int]:
    return list(range(size)) if size <= most else [*range(most - 3), _GAP, size - 2, size - 1]


def _marked(text: str) -> str:
    if text in ("NaN", "inf", "-inf"):
        return style.tag("span", text, f"color:{style.BAD.ink};background-color:{style.BAD.wash};font-weight:600")
    return style.muted(text) if text in ("…", "?") else text


def _real(array: np.ndarray) -> np.ndarray:
    """Numbers that NumPy can order: the magnitudes of complex ones, and floats for the exotic types."""
    array = np.asarray(array)
    if array.dtype.kind == "c":
        return np.abs(array)
    return array if array.dtype.kind in "biuf" else array.astype(float)


def _undefined(array: np.ndarray) -> np.ndarray:
    """Where the array is masked, or still holds the filler of an empty tensor: no number that anyone computed."""
    element = _FILLED_TYPES.get(array.dtype.name)
    is_masked: np.ndarray = np.ma.getmaskarray(array)
    return is_masked | is_undefined(np.asarray(array), element) if element else is_masked


def _summary(array: np.ndarray, is_cut: bool) -> str:
    real = _real(array)
    undefined = _undefined(array)
    parts = []
    ordinary = np.isfinite(real) & ~undefined
    if is_cut and ordinary.any():
        kept = real if ordinary.all() else real[ordinary]
        facts = {"min": kept.min(), "max": kept.max(), "mean": kept.mean(dtype=np.float64)}
        text = " · ".join(f"{name} {number_text(fact)}" for name, fact in facts.items())
        if array.dtype == bool:
            text = f"{np.count_nonzero(kept):,} of {array.size:,} are true"
        elif array.dtype.kind == "c":
            text = f"magnitudes: {text}"
        parts.append(style.muted(text))
    if not ordinary.all():
        for name, found in (("NaN", np.isnan(real) & ~undefined), ("infinite", np.isinf(real) & ~undefined)):
            if found.any():
                first = list(map(int, np.unravel_index(found.argmax(), found.shape)))
                parts.append(style.badge(f"{np.count_nonzero(found):,} {name}, first at {first}", style.BAD))
    if undefined.any():
        parts.append(style.badge(f"{np.count_nonzero(undefined):,} undefined (?)"))
    return style.tag("div", " ".join(parts), "font-size:12px") if parts else ""
