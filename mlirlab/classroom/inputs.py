"""Seeded inputs with awkward shapes and values. The small ones hold round numbers, to be checked by hand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import DYNAMIC, ScalarType, ShapedType, Type, element_of
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.bits import float_limits
from mlirlab.syntax.attributes import AttributeReader

Inputs = Callable[[np.random.Generator], Iterable[Iterable[ArrayLike]]]
"""Yields the arguments of one call after another."""
Draw = Callable[[np.random.Generator, Sequence[int], np.dtype], np.ndarray]

SIZES = (0, 1, 2, 3, 5, 8, 13, 19)
FEWEST_CALLS = 60
_ODD_FLOATS = (np.nan, np.inf, -np.inf, -0.0)
_EDGES = 7  # how many `_edges` lists
_MAGNITUDE_DRAWS = 4


class _Layout(NamedTuple):
    shape: list[int | str]  # a letter stands for a size that is drawn
    dtype: np.dtype


def sample(
    *types: str, sizes: Sequence[int] = SIZES, extremes: bool = False, wide: bool = False, calls: int = FEWEST_CALLS
) -> Callable[[np.random.Generator], Iterator[list[np.ndarray]]]:
    """An argument for each of `types`, such as "MxKxf32", "4xi32" or "f32". Equal capital letters get equal sizes.

    With `extremes`, each shape also comes with NaN, each infinity and -0.0, or the least and greatest integers.
    With `wide`, it comes with finite numbers of every magnitude. There are at least `calls` ordinary calls.
    """
    layouts = [_layout(text) for text in types]
    letters = sorted({size for layout in layouts for size in layout.shape if isinstance(size, str)})
    ordinary: list[Draw] = [_round, _ordinary, _round]
    draws = list(ordinary)
    if extremes:
        draws += [partial(draw, which=k) for draw in (_one_odd, _all_odd) for k in range(len(_ODD_FLOATS))]
    if wide:
        draws += [partial(_all_edge, which=k) for k in range(_EDGES)]
        draws += [_any_magnitude] * _MAGNITUDE_DRAWS

    def inputs(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
        choices = _choose_sizes(len(letters), sizes, rng)
        repeats = ceil_div(calls, len(ordinary) * len(choices))
        for _, chosen, draw in product(range(repeats), choices, draws):
            size_of = dict(zip(letters, chosen))
            yield [draw(rng, _sized(layout.shape, size_of), layout.dtype)[()] for layout in layouts]

    return inputs


def spelled_for_sample(type: Type) -> str:
    """All `?` in the same position get one letter, as an elementwise function needs."""
    shape = type.shape if isinstance(type, ShapedType) else ()
    sizes = [chr(ord("A") + axis) if size == DYNAMIC else str(size) for axis, size in enumerate(shape or ())]
    return "x".join([*sizes, str(element_of(type))])


def _layout(text: str) -> _Layout:
    *sizes, element = text.replace("index", "i64").split("x")
    type = AttributeReader().type(element)
    if not (isinstance(type, ScalarType) and all(size.isdecimal() or size.isupper() for size in sizes)):
        raise MLIRError(f"cannot make inputs of type {text}", hint='write "MxNxf32", or give inputs= a function')
    return _Layout([int(size) if size.isdecimal() else size for size in sizes], type.dtype)


def _sized(shape: Sequence[int | str], size_of: dict[str, int]) -> list[int]:
    return [size_of[size] if isinstance(size, str) else size for size in shape]


def _choose_sizes(count: int, sizes: Sequence[int], rng: np.random.Generator) -> list[tuple[int, ...]]:
    """The three smallest in every mix, so that the first failure is a small one, then each size in each place."""
    chosen = list(product(sizes[:3], repeat=count)) if count <= 3 else [(size,) * count for size in sizes[:3]]
    large = sizes[2:] or sizes
    for position, size in product(range(count), sizes):
        others = list(map(int, rng.choice(large, count)))
        chosen.append((*others[:position], size, *others[position + 1 :]))
    return list(dict.fromkeys(chosen))


def _round(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    least = 0 if dtype.kind in "ub" else -4
    greatest = 1 if dtype.kind == "b" else 5
    return np.array(rng.integers(least, greatest + 1, shape), dtype)


def _ordinary(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "b":
        return _round(rng, shape, dtype)
    numbers = rng.integers(-99, 100, shape) if dtype.kind in "iu" else rng.normal(0, 2, shape)
    return np.asarray(numbers).astype(dtype)


def _odd(dtype: np.dtype, which: int) -> float:
    odd = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else _ODD_FLOATS
    return odd[which % len(odd)]


def _one_odd(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype, which: int) -> np.ndarray:
    """Round numbers, with one odd value among them."""
    values = _round(rng, shape, dtype)
    stays_round = not shape and rng.random() < 0.3  # so that an odd scalar also meets an ordinary one
    if values.size and dtype.kind != "b" and not stays_round:
        values.flat[rng.integers(values.size)] = _odd(dtype, which)
    return values


def _all_odd(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype, which: int) -> np.ndarray:
    """Only a row of infinities tells a reduction that starts from one from a reduction that starts from 1e38."""
    if dtype.kind == "b":
        return _round(rng, shape, dtype)
    return np.full(shape, _odd(dtype, which), dtype)


def _edges(dtype: np.dtype) -> list[float]:
    if dtype.kind in "iu":
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
        return [0, 1, max(-1, least), least, least + 1, greatest - 1, greatest]
    limits = float_limits(dtype)
    return [0, 1, -1, *map(float, (limits.smallest_subnormal, -limits.smallest_normal, limits.min, limits.max))]


def _all_edge(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype, which: int) -> np.ndarray:
    if dtype.kind == "b":
        return _round(rng, shape, dtype)
    return np.full(shape, _edges(dtype)[which], dtype)


def _any_magnitude(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    """Each power of two that the type holds is as likely as any other."""
    if dtype.kind == "b":
        return _round(rng, shape, dtype)
    if dtype.kind in "iu":
        integers = np.iinfo(dtype)
        bits = rng.integers(integers.min, integers.max, shape, dtype, endpoint=True)
        return np.asarray(bits >> rng.integers(0, integers.bits, shape, dtype))
    floats = float_limits(dtype)
    exponents = rng.integers(floats.minexp, floats.maxexp, shape)
    return np.asarray(np.ldexp(rng.uniform(-1, 1, shape), exponents)).astype(dtype)
