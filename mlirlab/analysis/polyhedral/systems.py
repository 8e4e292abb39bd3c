"""Sets of integer points, given by affine constraints. Every variable is a symbol of the expressions."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.polyhedral.omega import Row, Undecided, has_solution
from mlirlab.ir import AffineExpr, Array
from mlirlab.ir.affine import Atom, Compound, Variable, symbol

MOST_CASES = 64
_FURTHEST = 2**64


class Case(NamedTuple):
    """Constraints that all hold."""

    zeros: tuple[AffineExpr, ...] = ()
    non_negatives: tuple[AffineExpr, ...] = ()


class System(NamedTuple):
    """The points that are in any of its cases. One that is not exact holds more points than it should."""

    cases: tuple[Case, ...] = (Case(),)
    is_exact: bool = True

    def where(self, *non_negatives: AffineExpr, zeros: Iterable[AffineExpr] = ()) -> "System":
        return self & System((Case(tuple(zeros), non_negatives),))

    def __and__(self, other: "System") -> "System":
        if len(self.cases) * len(other.cases) > MOST_CASES:
            return self._replace(is_exact=False)
        pairs = product(self.cases, other.cases)
        cases = tuple(Case(a.zeros + b.zeros, a.non_negatives + b.non_negatives) for a, b in pairs)
        return System(cases, self.is_exact and other.is_exact)

    @property
    def is_affine(self) -> bool:
        """False if it multiplies two variables, or divides by one. Such a term counts as one more unknown."""
        return all(_is_affine(expr) for case in self.cases for expr in (*case.zeros, *case.non_negatives))

    @property
    def variables(self) -> list[int]:
        exprs = (expr for case in self.cases for expr in (*case.zeros, *case.non_negatives))
        return sorted({variable.position for expr in exprs for variable in expr.variables()})

    def has_point(self) -> bool:
        """Raises `Undecided` if that is too hard to tell."""
        return any(has_solution(*_Rows(case).dense()) for case in self.cases)

    def may_have_point(self) -> bool:
        try:
            return self.has_point()
        except Undecided:
            return True

    def least(self, expr: AffineExpr, floor: int) -> int | None:
        """The least value from `floor` up that the expression takes, or None if there is none."""
        above = self.where(expr - floor)
        if not above.has_point():
            return None
        low, high = floor, floor
        while not above.where(high - expr).has_point():
            low, high = high + 1, high + (high - floor + 1)
            if high > _FURTHEST:
                raise Undecided
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if above.where(middle - expr).has_point() else (middle + 1, high)
        return high

    def point(self, wishes: Mapping[int, int]) -> dict[int, int]:
        """A point, which must exist. In turn, each variable gets its wish, or else the next value up, or down."""
        rest, found = self, {}
        for variable, wish in wishes.items():
            value = rest.least(symbol(variable), wish)
            found[variable] = -(rest.least(-symbol(variable), -wish) or 0) if value is None else value
            rest = rest.where(zeros=[symbol(variable) - found[variable]])
        return found

    def contains(self, values: Sequence[Array | int]) -> Array:
        """For arrays of coordinates, one for each variable, which of the points are in it."""
        inside = np.zeros((), bool)
        for case in self.cases:
            holds = np.ones((), bool)
            for expr in case.zeros:
                holds = holds & (expr.evaluate((), values) == 0)
            for expr in case.non_negatives:
                holds = holds & (expr.evaluate((), values) >= 0)
            inside = inside | holds
        return inside


def _divides_by_number(atom: Compound) -> bool:
    return atom.kind != "*" and atom.rhs.is_constant and atom.rhs.constant > 0


def _is_affine(expr: AffineExpr) -> bool:
    return all(
        isinstance(atom, Variable) or (_divides_by_number(atom) and _is_affine(atom.lhs)) for atom, _ in expr.terms
    )


Sparse = dict[Atom | None, int]
"""A coefficient for each unknown, and under None the constant."""


class _Rows:
    """A case as linear rows. Each quotient `x floordiv c` becomes an unknown `q`, with `0 <= x - c * q < c`."""

    def __init__(self, case: Case) -> None:
        self.unknowns: dict[Atom | None, None] = {}
        self.non_negatives: list[Sparse] = []
        self.zeros = [self._linear(expr) for expr in case.zeros]
        self.non_negatives += [self._linear(expr) for expr in case.non_negatives]

    def dense(self) -> tuple[list[Row], list[Row]]:
        columns = [*self.unknowns, None]
        zeros, non_negatives = (
            [tuple([row.get(column, 0) for column in columns]) for row in rows]
            for rows in (self.zeros, self.non_negatives)
        )
        return zeros, non_negatives

    def _linear(self, expr: AffineExpr) -> Sparse:
        row: Sparse = {None: expr.constant}
        for atom, factor in expr.terms:
            for unknown, coefficient in self._atom(atom).items():
                row[unknown] = row.get(unknown, 0) + factor * coefficient
        return row

    def _atom(self, atom: Atom) -> Sparse:
        if isinstance(atom, Variable) or not _divides_by_number(atom):
            self.unknowns[atom] = None
            return {atom: 1}
        divisor = atom.rhs.constant
        numerator = atom.lhs + (divisor - 1) if atom.kind == "ceildiv" else atom.lhs
        quotient = Compound("floordiv", numerator, atom.rhs)
        remainder = self._linear(numerator) | {quotient: -divisor}
        if quotient not in self.unknowns:
            self.unknowns[quotient] = None
            spare = {unknown: -coefficient for unknown, coefficient in remainder.items()}
            self.non_negatives += [remainder, spare | {None: spare[None] + divisor - 1}]
        return remainder if atom.kind == "mod" else {quotient: 1}
