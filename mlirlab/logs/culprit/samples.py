"""Some of the numbers that passed through one place, and a way to ask where else they were seen."""

from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from mlirlab.logs.tolerance import epsilon

_MOST_ELEMENTS, _PROBES = 1 << 14, 8
_ROUNDINGS = 100  # by which an f32 or f64 may have moved, as when a sum is taken in another order

Place = TypeVar("Place", bound=Hashable)


class Sample:
    """The first numbers, whatever shape they came in, so it survives tiling, vectorizing and lowering to loops."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._room = _MOST_ELEMENTS

    def add(self, value: object) -> None:
        if self._room > 0 and isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "cO":
            self._parts.append(np.asarray(value).flat[: self._room])
            self._room -= value.size

    @cached_property
    def numbers(self) -> np.ndarray:
        """In the order in which they came."""
        return np.concatenate(self._parts).astype(np.float64) if self._parts else np.empty(0)

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.unique(self.numbers)

    @cached_property
    def slack(self) -> float:
        eps = epsilon(self._parts[0].dtype) if self._parts else 0.0
        return eps * _ROUNDINGS if eps < 1e-6 else eps

    @property
    def only_number(self) -> float | None:
        return float(self.distinct[0]) if self.distinct.size == 1 else None

    @property
    def first_number(self) -> float | None:
        """What all of the first value is, as when a sum starts from a constant."""
        first = self._parts[0] if self._parts else np.empty(0)
        return float(first[0]) if first.size and (first == first[0]).all() else None

    def probes(self) -> list[float]:
        """The first few that are telling. Zeros and infinities are everywhere."""
        telling = self.numbers[np.isfinite(self.numbers) & (self.numbers != 0)]
        return list(dict.fromkeys(telling[: 64 * _PROBES].tolist()))[:_PROBES]

    def equals(self, other: "Sample") -> bool:
        if self.numbers.size != other.numbers.size:
            return False
        return np.allclose(self.numbers, other.numbers, self.slack, 0, equal_nan=True)


class SampleIndex(Generic[Place]):
    def __init__(self, samples: Mapping[Place, Sample]) -> None:
        self._places = list(samples)
        parts = [sample.distinct for sample in samples.values()]
        numbers = np.concatenate([np.empty(0), *parts])
        order = np.argsort(numbers)
        self._numbers = numbers[order]
        self._owners = np.repeat(np.arange(len(parts)), [part.size for part in parts])[order]

    def places_of(self, sample: Sample) -> list[Place]:
        """Those that saw most of its probes. It may be chance, so it is a reason to try, never a proof."""
        probes, votes = sample.probes(), Counter[int]()
        for probe in probes:
            reach = abs(probe) * sample.slack
            low = np.searchsorted(self._numbers, probe - reach, "left")
            high = np.searchsorted(self._numbers, probe + reach, "right")
            votes.update(set(self._owners[low:high].tolist()))
        return [self._places[owner] for owner, count in votes.most_common() if 2 * count > len(probes)]
