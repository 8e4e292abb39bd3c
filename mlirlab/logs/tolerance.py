"""Decides whether two answers differ by more than rounding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

_EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
_EIGHT_BIT_EPSILON = 2.0**-3


@dataclass(frozen=True)
class Mismatch:
    """The worst element of an output that differs. `index` is None if the shapes do."""

    output: str
    index: tuple[int, ...] | None
    expected: object
    found: object
    wrong: int = 0
    size: int = 0

    def __str__(self) -> str:
        if self.index is None:
            return f"{self.output} has shape {self.found}, but had shape {self.expected}"
        place = f"{self.output}{list(self.index)}" if self.index else self.output
        share = f" ({self.wrong:,} of {self.size:,} elements differ)" if self.size > 1 else ""
        return f"{place} is {self.found!s}, but was {self.expected!s}{share}"


class Drift(Mismatch):
    """One that proves nothing, since on its inputs rounding alone moves the answer as far."""


def is_inexact(dtype: np.dtype) -> bool:
    return "float" in dtype.name or dtype.kind == "c"


def is_float_array(value: object) -> TypeGuard[np.ndarray]:
    return isinstance(value, np.ndarray) and is_inexact(value.dtype)


def epsilon(dtype: np.dtype) -> float:
    name = f"float{dtype.itemsize * 4}" if dtype.kind == "c" else dtype.name
    return _EPSILON.get(name, _EIGHT_BIT_EPSILON) if is_inexact(dtype) else 0.0


def default_rtol(eps: float) -> float:
    """A long sum in a wide type gathers many roundings. A narrow type has no digits to spare."""
    if eps < 1e-10:
        return 1e-10
    if eps < 1e-4:
        return 1e-4
    return 1e-2 if eps < 5e-3 else max(3e-2, 2 * eps)


def widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def last_places(eps: float) -> float:
    """How many units in the last place two correct ways to compute a number may differ by."""
    return 16 if eps < 1e-4 else 1.5


def scaled(array: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return np.asarray(widened(array) * factors).astype(array.dtype)


def jiggled(value: object, eps: float, rng: np.random.Generator) -> object:
    """With other last bits, if it holds floats."""
    if not is_float_array(value):
        return value
    return scaled(value, 1 + eps * last_places(eps) * rng.uniform(-1, 1, value.shape))


def typical_size(array: np.ndarray) -> float:
    """A median, so that one huge element does not excuse errors in the rest."""
    sizes = np.abs(widened(array))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if sizes.size else 0.0


def variety(outputs: Iterable[np.ndarray]) -> float:
    """The share of the elements that could show a fault: those that are finite and not zero."""
    arrays = [widened(output) for output in outputs if output.dtype.kind != "U"]
    telling = sum(np.count_nonzero(np.isfinite(array) & (array != 0)) for array in arrays)
    return float(telling / max(sum(array.size for array in arrays), 1))


def compare(
    output: str,
    expected: np.ndarray,
    found: np.ndarray,
    eps: float,
    rtol: float | None,
    atol: float | None,
    sensitivity: Callable[[str, float], np.ndarray | float],
) -> Mismatch | None:
    """`sensitivity` says how far rounding its inputs moves each element of an output; it is asked only in doubt."""
    if expected.shape != found.shape:
        return Mismatch(output, None, expected.shape, found.shape)
    with np.errstate(all="ignore"):
        if is_inexact(expected.dtype) or is_inexact(found.dtype):
            eps = max(eps, epsilon(expected.dtype), epsilon(found.dtype))
            error, allowed = _error_and_allowance(expected, found, default_rtol(eps) if rtol is None else rtol, atol)
            wrong = np.isinf(error) | (error > allowed)
            if wrong.any() and rtol is None and atol is None:
                wrong = np.isinf(error) | (error > allowed + sensitivity(output, eps))
        elif expected.dtype.kind == "U":  # printed words
            wrong = error = expected != found
        else:
            wrong = _narrowed(expected, found.dtype) != _narrowed(found, expected.dtype)
            error = np.abs(widened(expected) - widened(found))
            if rtol is not None or atol is not None:
                wrong &= (error == 0) | (error > (atol or 0) + (rtol or 0) * np.abs(widened(expected)))
    if not np.any(wrong):
        return None
    index = tuple(map(int, np.unravel_index(np.argmax(np.where(wrong, error, -1)), expected.shape)))
    return Mismatch(output, index, expected[index], found[index], int(np.sum(wrong)), expected.size)


def differing(expected: np.ndarray, found: np.ndarray, rtol: float | None = None) -> np.ndarray:
    """Which elements differ by more than the rounding of their own types, or than `rtol`."""
    eps = max(epsilon(expected.dtype), epsilon(found.dtype))
    if not eps:
        return np.asarray(_narrowed(expected, found.dtype) != _narrowed(found, expected.dtype))
    with np.errstate(all="ignore"):
        error, allowed = _error_and_allowance(expected, found, default_rtol(eps) if rtol is None else rtol, None)
        return np.asarray(np.isinf(error) | (error > allowed))


def excess(expected: np.ndarray, found: np.ndarray, eps: float) -> np.ndarray:
    """The error of each element, in tolerances. Integers have none, so theirs is zero or infinite."""
    if not (is_inexact(expected.dtype) or is_inexact(found.dtype)):
        return np.where(differing(expected, found), np.inf, 0.0)
    with np.errstate(all="ignore"):
        rtol = default_rtol(max(eps, epsilon(expected.dtype), epsilon(found.dtype)))
        error, allowed = _error_and_allowance(expected, found, rtol, None)
        return np.where(error == 0, 0.0, np.where(np.isinf(error), np.inf, error / allowed))


def _error_and_allowance(
    expected: np.ndarray, found: np.ndarray, rtol: float, atol: float | None
) -> tuple[np.ndarray, np.ndarray]:
    want = expected.astype(found.dtype) if epsilon(found.dtype) > epsilon(expected.dtype) > 0 else expected
    want, got = widened(want), widened(found)
    allowed = rtol * np.abs(want) + (rtol * typical_size(want) / 4 if atol is None else atol)
    error = np.where((want == got) | (np.isnan(want) & np.isnan(got)), 0, np.abs(want - got))
    return np.where(np.isnan(error), np.inf, error), allowed


def _narrowed(array: np.ndarray, other: np.dtype) -> np.ndarray:
    """Demotion keeps an integer's low bits, and lowering forgets its signedness."""
    if array.dtype.kind in "iu" and other.kind in "iu":
        return array.astype(f"u{min(array.itemsize, other.itemsize)}")
    return array
