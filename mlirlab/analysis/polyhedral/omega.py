"""Pugh's Omega test: Fourier-Motzkin elimination, made exact for integers.

A row holds a coefficient for each variable, then a constant. `(2, -1, 3)` is `2x - y + 3`.
"""

from collections.abc import Iterable, Sequence
from math import gcd

Row = tuple[int, ...]
MOST_WORK = 200_000  # rows that one question may look at


class Undecided(Exception):
    """The question is NP-complete, and this one took too long."""


def has_solution(zeros: Sequence[Row], non_negatives: Sequence[Row]) -> bool:
    """Whether some integers make each of the first rows zero, and none of the others negative."""
    return _Search().solves(list(zeros), list(non_negatives))


def _plus(first: Row, factor: int, second: Row) -> Row:
    return tuple([a + factor * b for a, b in zip(first, second)]) if factor else first


def _shifted(row: Row, amount: int) -> Row:
    return (*row[:-1], row[-1] + amount)


class _Search:
    def __init__(self) -> None:
        self.work_left = MOST_WORK

    def spend(self, rows: int) -> None:
        self.work_left -= rows
        if self.work_left < 0:
            raise Undecided

    def solves(self, zeros: list[Row], non_negatives: list[Row]) -> bool:
        while True:
            self.spend(len(zeros) + len(non_negatives))
            if not _substitute_equalities(zeros, non_negatives):
                return False
            constants = _tightest(non_negatives)
            if constants is None:
                return False
            non_negatives = [(*factors, constant) for factors, constant in constants.items()]
            for factors, constant in constants.items():
                opposite = constants.get(tuple([-factor for factor in factors]))
                if opposite is not None and constant + opposite <= 0:  # two bounds that meet, or cross
                    zeros.append((*factors, constant))
            if not non_negatives:
                return True
            if zeros:
                continue
            variable = min(_variables_of(non_negatives), key=lambda column: _cost(non_negatives, column))
            if not _is_exact(non_negatives, variable):
                return self._solves_inexactly(non_negatives, variable)
            non_negatives = self._shadow(non_negatives, variable, is_dark=False)

    def _shadow(self, rows: list[Row], variable: int, is_dark: bool) -> list[Row]:
        """Without the variable: each lower bound is at most each upper. In the dark shadow, an integer lies between."""
        lowers, uppers = _bounds(rows, variable)
        self.spend(len(lowers) * len(uppers))
        shadow = [row for row in rows if not row[variable]]
        for lower in lowers:
            for upper in uppers:
                a, b = lower[variable], -upper[variable]
                combined = tuple([b * low + a * up for low, up in zip(lower, upper)])
                shadow.append(_shifted(combined, -(a - 1) * (b - 1)) if is_dark else combined)
        return shadow

    def _solves_inexactly(self, rows: list[Row], variable: int) -> bool:
        if not self.solves([], self._shadow(rows, variable, is_dark=False)):
            return False
        if self.solves([], self._shadow(rows, variable, is_dark=True)):
            return True
        # Any other solution lies close to a lower bound, so try each distance from each.
        lowers, uppers = _bounds(rows, variable)
        largest = max(-upper[variable] for upper in uppers)
        for lower in lowers:
            furthest = (lower[variable] * largest - lower[variable] - largest) // largest
            if any(self.solves([_shifted(lower, -distance)], list(rows)) for distance in range(furthest + 1)):
                return True
        return False


def _substitute_equalities(zeros: list[Row], non_negatives: list[Row]) -> bool:
    """Empties `zeros`, and changes the other rows to suit. Returns False if an equality cannot hold."""
    while zeros:
        row = zeros.pop()
        divisor = gcd(*row[:-1])
        if row[-1] % divisor if divisor else row[-1]:
            return False
        if not divisor:
            continue
        row = tuple([number // divisor for number in row])
        pivot = min(_variables_of([row]), key=lambda column: abs(row[column]))
        if abs(row[pivot]) == 1:
            change = tuple([number * row[pivot] for number in row])
        else:  # a change of variable leaves the remainders of the other coefficients, as in Euclid's algorithm
            change = tuple([0 if column == pivot else number // row[pivot] for column, number in enumerate(row)])
            zeros.append(row)
        for rows in (zeros, non_negatives):
            rows[:] = [_plus(other, -other[pivot], change) for other in rows]
    return True


def _tightest(rows: Iterable[Row]) -> dict[Row, int] | None:
    """The least constant for each list of coefficients, in lowest terms. None if a row is a negative number."""
    constants: dict[Row, int] = {}
    for row in rows:
        factors, constant = row[:-1], row[-1]
        divisor = gcd(*factors)
        if divisor > 1:
            factors, constant = tuple([factor // divisor for factor in factors]), constant // divisor
        if divisor:
            constants[factors] = min(constant, constants.get(factors, constant))
        elif constant < 0:
            return None
    return constants


def _variables_of(rows: Sequence[Row]) -> list[int]:
    return [variable for variable, column in enumerate(list(zip(*rows))[:-1]) if any(column)]


def _bounds(rows: Sequence[Row], variable: int) -> tuple[list[Row], list[Row]]:
    return [row for row in rows if row[variable] > 0], [row for row in rows if row[variable] < 0]


def _is_exact(rows: Sequence[Row], variable: int) -> bool:
    """With only unit coefficients on one side, the two shadows are the same."""
    return any(all(abs(row[variable]) == 1 for row in side) for side in _bounds(rows, variable))


def _cost(rows: Sequence[Row], variable: int) -> tuple[bool, int]:
    lowers, uppers = _bounds(rows, variable)
    return not _is_exact(rows, variable), len(lowers) * len(uppers)
