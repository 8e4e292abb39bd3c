"""Integers that depend on the counters of loops. Each counter gets an axis, so a whole nest is evaluated at once."""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError

MOST_POINTS = 2**26  # in one array
_SCRAMBLER = 0x2545F4914F6CDD1D


class Formula:
    """`function` of the values of `inputs`. A *guess* stands for a number that only a run could tell."""

    def __init__(self, function: Callable[..., object], inputs: Sequence["Number"], is_guess: bool = False) -> None:
        self._function, self._inputs = function, inputs
        self.counters: frozenset[Counter] = frozenset().union(*map(counters_of, inputs))
        self.is_guess: bool = is_guess or any(map(is_guessed, inputs))

    def compute(self, known: "Known") -> np.ndarray:
        values = [value_of(number, known) for number in self._inputs]
        require_listable(np.broadcast_shapes(*(value.shape for value in values)))
        return np.asarray(self._function(*values), np.int64)

    def __add__(self, other: "Number") -> "Number":
        return self if other == 0 else Formula(operator.add, [self, other])

    def __mul__(self, other: "Number") -> "Number":
        if other == 0:
            return 0
        return self if other == 1 else Formula(operator.mul, [self, other])

    __radd__, __rmul__ = __add__, __mul__


class Counter(Formula):
    """Which trip of its loop this is, from 0."""

    def __init__(self) -> None:
        super().__init__(int, [])
        self.counters = frozenset([self])


Number = int | Formula
Known = dict[Formula, np.ndarray]
"""What the counters hold, and what has been computed from them."""


def counters_of(number: Number) -> frozenset[Counter]:
    return number.counters if isinstance(number, Formula) else frozenset()


def is_guessed(number: Number) -> bool:
    return isinstance(number, Formula) and number.is_guess


def formula(function: Callable[..., object], *inputs: Number) -> Number:
    """It is computed at once if it can be."""
    made = Formula(function, inputs)
    return made if made.counters or made.is_guess else int(made.compute({}))


def product(numbers: Sequence[Number]) -> Number:
    total: Number = 1
    for number in numbers:
        total = total * number
    return total


def guess(counters: Sequence[Counter]) -> Formula:
    """A random-looking number, which is the same wherever these counters are."""
    return Formula(scrambled, counters, is_guess=True)


def scrambled(*values: np.ndarray) -> np.ndarray:
    mixed = np.zeros((), np.int64)
    with np.errstate(over="ignore"):
        for value in values:
            mixed = (mixed + value + 1) * _SCRAMBLER
            mixed = (mixed ^ (mixed >> 29)) * _SCRAMBLER
    return np.asarray(mixed >> 32) & (2**31 - 1)


def value_of(number: Number, known: Known) -> np.ndarray:
    if not isinstance(number, Formula):
        return np.asarray(number, np.int64)
    if number not in known:
        known[number] = number.compute(known)
    return known[number]


def require_listable(shape: Sequence[int]) -> None:
    if math.prod(shape) > MOST_POINTS:
        raise MLIRError(f"a loop nest reaches over {MOST_POINTS:,} different places, which is too many to count")


def positions(count: int, depth: int) -> np.ndarray:
    """0 up to `count`, on an axis in front of those of `depth` outer loops."""
    require_listable([count])
    return np.arange(count).reshape(-1, *[1] * depth)


def entered(known: Known, counter: Counter, position: np.ndarray, trips: np.ndarray) -> Known:
    """Where a run of the loop is shorter than the longest, its last trip is repeated."""
    return known | {counter: np.minimum(position, np.maximum(trips - 1, 0))}


def summed(counter: Counter, trips: Number, each: Number) -> Number:
    """The sum of `each` over the trips of a loop."""
    return _Sum(counter, trips, each) if counter in counters_of(each) else trips * each


class _Sum(Formula):
    def __init__(self, counter: Counter, trips: Number, each: Number) -> None:
        super().__init__(int, [trips, each])
        self.counters -= {counter}
        self._counter, self._trips, self._each = counter, trips, each

    def compute(self, known: Known) -> np.ndarray:
        trips = value_of(self._trips, known)
        position = positions(int(trips.max()), max((known[counter].ndim for counter in self.counters), default=0))
        each = value_of(self._each, entered(known, self._counter, position, trips))
        return np.asarray(np.where(position < trips, each, 0).sum(axis=0))
