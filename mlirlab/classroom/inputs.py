"""Seeded inputs with awkward shapes and values. The small ones hold round numbers, to be checked by hand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import DYNAMIC, ScalarType, Type
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.types import element_of
from mlirlab.syntax.attributes import AttributeReader

Inputs = Callable[[np.random.Generator], Iterable[Iterable[Any]]]
"""Yields the arguments of one call after another."""

SIZES = (0, 1, 2, 3, 5, 8, 13, 19)
_FEWEST_CALLS = 60
_ODD_FLOATS = (np.nan, np.inf, -np.inf, -0.0)


def sample(*types: str, sizes: Sequence[int] = SIZES, extremes: bool = False) -> Inputs:
    """An argument for each of `types`, such as "MxKxf32", "4xi32" or "f32". Equal capital letters get equal sizes.

    With `extremes`, each shape also comes with NaN, each infinity and -0.0, or the least and greatest integers.
    """
    layouts = [_layout(text) for text in types]
    names = sorted({size for shape, _ in layouts for size in shape if isinstance(size, str)})

    draws: list[Callable[..., np.ndarray]] = [_round, _ordinary, _round]
    draws += [partial(_extreme, which=which) for which in range(len(_ODD_FLOATS))] if extremes else []

    def inputs(rng: np.random.Generator) -> Iterator[list[Any]]:
        choices = _choose_sizes(len(names), sizes, rng)
        repeats = ceil_div(_FEWEST_CALLS, 3 * len(choices))
        for _, chosen, draw in product(range(repeats), choices, draws):
            bound: dict[Any, int] = dict(zip(names, chosen))
            yield [draw(rng, [bound.get(size, size) for size in shape], dtype)[()] for shape, dtype in layouts]

    return inputs


def sample_signature(types: Sequence[Type], extremes: bool = False) -> Inputs:
    """Arguments of these types. All `?` in the same position get one size, as an elementwise function needs."""

    def spelled(type: Type) -> str:
        shape = enumerate(getattr(type, "shape", ()))
        sizes = (chr(ord("A") + axis) if size == DYNAMIC else size for axis, size in shape)
        return "x".join(map(str, [*sizes, element_of(type)]))

    return sample(*map(spelled, types), extremes=extremes)


def _layout(text: str) -> tuple[list[Any], np.dtype]:
    *sizes, element = text.replace("index", "i64").split("x")
    type = AttributeReader().type(element)
    if not (isinstance(type, ScalarType) and all(size.isdecimal() or size.isupper() for size in sizes)):
        raise MLIRError(f"cannot make inputs of type {text}", hint='write "MxNxf32", or give inputs= a function')
    return [int(size) if size.isdecimal() else size for size in sizes], type.dtype


def _choose_sizes(count: int, sizes: Sequence[int], rng: np.random.Generator) -> list[tuple[int, ...]]:
    """The three smallest in every mix, so that the first failure is a small one, then each size in each place."""
    chosen = list(product(sizes[:3], repeat=count)) if count <= 3 else [(size,) * count for size in sizes[:3]]
    large = sizes[2:] or sizes
    for position, size in product(range(count), sizes):
        others = list(map(int, rng.choice(large, count)))
        chosen.append((*others[:position], size, *others[position + 1 :]))
    return list(dict.fromkeys(chosen))


def _round(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    return np.array(rng.integers(0 if dtype.kind in "ub" else -4, 2 if dtype.kind == "b" else 6, shape), dtype)


def _ordinary(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "b":
        return _round(rng, shape, dtype)
    return np.asarray(rng.integers(-99, 100, shape) if dtype.kind in "iu" else rng.normal(0, 2, shape)).astype(dtype)


def _extreme(rng: np.random.Generator, shape: Sequence[int], dtype: np.dtype, which: int) -> np.ndarray:
    """Round numbers, with one odd value among them."""
    values = _round(rng, shape, dtype)
    if values.size and dtype.kind != "b" and (len(shape) or rng.random() < 0.7):  # or no scalar would be ordinary
        odd = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else _ODD_FLOATS
        values.flat[rng.integers(values.size)] = odd[which % len(odd)]
    return values
