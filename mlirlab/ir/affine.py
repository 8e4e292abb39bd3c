"""Affine expressions, maps and sets.

An expression is always a sum of terms in one fixed order, so equal sums compare equal and there is no
separate simplifier. Python's operators build them: `dim(0) * 4 + symbol(0) // 2`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.arrays import Array

Integers = TypeVar("Integers", int, Array)


class Variable(NamedTuple):
    kind: str  # "d" for a dimension, "s" for a symbol
    position: int


class Compound(NamedTuple):
    kind: str  # "mod", "floordiv", "ceildiv", or "*" where one side is symbolic
    lhs: AffineExpr
    rhs: AffineExpr


Atom = Variable | Compound
Namer = Callable[[Variable], str]


def ceil_div(numerator: Integers, denominator: Integers | int) -> Integers:
    return -(-numerator // denominator)


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": ceil_div,
    "*": operator.mul,
}


def _default_name(variable: Variable) -> str:
    return f"{variable.kind}{variable.position}"


@dataclass(frozen=True, repr=False)
class AffineExpr:
    terms: tuple[tuple[Atom, int], ...] = ()
    constant: int = 0

    @cached_property
    def dim(self) -> int | None:
        """`k` if this is just `dk`."""
        match self.terms, self.constant:
            case ((Variable("d", position), 1),), 0:
                return position
        return None

    @property
    def is_constant(self) -> bool:
        return not self.terms

    @property
    def is_linear(self) -> bool:
        return all(isinstance(atom, Variable) for atom, _ in self.terms)

    def coefficient(self, position: int, kind: str = "d") -> int:
        return dict(self.terms).get(Variable(kind, position), 0)

    def variables(self) -> Iterator[Variable]:
        for atom, _ in self.terms:
            if isinstance(atom, Variable):
                yield atom
            else:
                yield from atom.lhs.variables()
                yield from atom.rhs.variables()

    @cached_property
    def dims(self) -> frozenset[int]:
        return frozenset(variable.position for variable in self.variables() if variable.kind == "d")

    @overload
    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def evaluate(self, dims: Sequence[Array | int], symbols: Sequence[Array | int] = ()) -> Array: ...  # type: ignore[overload-overlap]
    @overload
    def evaluate(
        self, dims: Sequence[AffineExpr | int], symbols: Sequence[AffineExpr | int] = ()
    ) -> AffineExpr | int: ...
    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        """The value at a point. The coordinates may be integers, arrays or other expressions."""
        total = self.constant
        for atom, factor in self.terms:
            if isinstance(atom, Variable):
                value = (dims if atom.kind == "d" else symbols)[atom.position]
            else:
                value = _apply(atom.kind, atom.lhs.evaluate(dims, symbols), atom.rhs.evaluate(dims, symbols))
            total = total + value * factor
        return total

    def substitute(self, dims: Sequence[AffineExpr | int], symbols: Sequence[AffineExpr | int] = ()) -> AffineExpr:
        return as_expr(self.evaluate(dims, symbols))

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        terms = sorted(((atom, factor) for atom, factor in factors.items() if factor), key=_term_order)
        return AffineExpr(tuple(terms), self.constant + other.constant)

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        if self.terms and other.terms:
            if self.dims and other.dims:
                raise MLIRError("this is not affine: one side of a product must be a constant or a symbol")
            return _atom(Compound("*", self, other))
        scaled, scale = (self, other.constant) if self.terms else (other, self.constant)
        terms = tuple((atom, factor * scale) for atom, factor in scaled.terms) if scale else ()
        return AffineExpr(terms, scaled.constant * scale)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -other

    def __rsub__(self, other: int) -> AffineExpr:
        return -self + other

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        return self.divide("floordiv", other)

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        return self.divide("mod", other)

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        return self.divide("ceildiv", other)

    def divide(self, kind: str, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        if other.dims:
            raise MLIRError(f"this is not affine: the right side of {kind} must be a constant or a symbol")
        divisor = other.constant
        if other.terms or divisor <= 0:
            return _atom(Compound(kind, self, other))
        # Multiples of the divisor come out whole: (4a + b) floordiv 4 = a + b floordiv 4.
        whole = AffineExpr(tuple((atom, factor // divisor) for atom, factor in self.terms if factor % divisor == 0))
        rest = self - whole * divisor
        part = _atom(Compound(kind, rest, other)) if rest.terms else as_expr(_OPERATORS[kind](rest.constant, divisor))
        return part if kind == "mod" else whole + part

    def text(self, name: Namer = _default_name) -> str:
        pieces: list[str] = []
        for atom, factor in self.terms:
            if not pieces:
                pieces.append(_term_text(atom, factor, name))
            else:
                pieces.append(f"{'-' if factor < 0 else '+'} {_term_text(atom, abs(factor), name)}")
        if not pieces:
            return str(self.constant)
        if self.constant:
            pieces.append(f"{'-' if self.constant < 0 else '+'} {abs(self.constant)}")
        return " ".join(pieces)

    def __repr__(self) -> str:
        return self.text()


def _apply(kind: str, lhs: Any, rhs: Any) -> Any:
    if kind == "*":
        return lhs * rhs
    if isinstance(lhs, AffineExpr) or isinstance(rhs, AffineExpr):
        return as_expr(lhs).divide(kind, rhs)
    is_by_zero = not rhs.all() if isinstance(rhs, np.ndarray) else rhs == 0
    if is_by_zero:
        raise MLIRError(f"{kind} by zero")
    return _OPERATORS[kind](lhs, rhs)


def _term_order(term: tuple[Atom, int]) -> tuple[int, Variable | str]:
    atom = term[0]
    return (0, atom) if isinstance(atom, Variable) else (1, _term_text(atom, 1, _default_name))


def _term_text(atom: Atom, factor: int, name: Namer) -> str:
    def operand(expr: AffineExpr) -> str:
        simple = expr.is_constant or (expr.is_linear and expr == _atom(expr.terms[0][0]))
        return expr.text(name) if simple else f"({expr.text(name)})"

    if isinstance(atom, Variable):
        text = name(atom)
    else:
        text = f"{operand(atom.lhs)} {atom.kind} {operand(atom.rhs)}"
        text = text if factor == 1 else f"({text})"
    if factor == 1:
        return text
    return f"-{text}" if factor == -1 else f"{text} * {factor}"


def _atom(atom: Atom) -> AffineExpr:
    return AffineExpr(((atom, 1),))


def dim(position: int) -> AffineExpr:
    return _atom(Variable("d", position))


def symbol(position: int) -> AffineExpr:
    return _atom(Variable("s", position))


def as_expr(value: AffineExpr | int) -> AffineExpr:
    return value if isinstance(value, AffineExpr) else AffineExpr((), int(value))


def _header(dim_count: int, symbol_count: int) -> str:
    dims = ", ".join(f"d{k}" for k in range(dim_count))
    symbols = ", ".join(f"s{k}" for k in range(symbol_count))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


@dataclass(frozen=True, repr=False)
class AffineMap:
    dim_count: int
    symbol_count: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def of(dim_count: int, results: Iterable[AffineExpr | int], symbol_count: int = 0) -> AffineMap:
        return AffineMap(dim_count, symbol_count, tuple(map(as_expr, results)))

    @staticmethod
    def projection(dim_count: int, dims: Iterable[int]) -> AffineMap:
        """The map that picks these dimensions, in this order."""
        return AffineMap.of(dim_count, map(dim, dims))

    @staticmethod
    def identity(rank: int) -> AffineMap:
        return AffineMap.projection(rank, range(rank))

    @property
    def input_count(self) -> int:
        return self.dim_count + self.symbol_count

    @cached_property
    def plain_dims(self) -> tuple[int | None, ...]:
        """For each result, `k` if it is just `dk`."""
        return tuple(result.dim for result in self.results)

    @property
    def projected_dims(self) -> tuple[int, ...]:
        """`plain_dims`, for a map whose results are all plain."""
        return tuple(position for position in self.plain_dims if position is not None)

    @property
    def is_identity(self) -> bool:
        return self.plain_dims == tuple(range(self.dim_count))

    @property
    def is_projected_permutation(self) -> bool:
        return None not in self.plain_dims and len(set(self.plain_dims)) == len(self.results)

    @property
    def is_permutation(self) -> bool:
        return self.is_projected_permutation and len(self.results) == self.dim_count

    def inverse(self) -> AffineMap:
        """The inverse of a permutation."""
        return AffineMap.projection(len(self.results), map(self.plain_dims.index, range(self.dim_count)))

    @overload
    def evaluate(self, inputs: Sequence[int]) -> tuple[int, ...]: ...  # type: ignore[overload-overlap]
    @overload
    def evaluate(self, inputs: Sequence[Array | int]) -> tuple[Array, ...]: ...  # type: ignore[overload-overlap]
    @overload
    def evaluate(self, inputs: Sequence[AffineExpr | int]) -> tuple[AffineExpr | int, ...]: ...
    def evaluate(self, inputs: Sequence[Any]) -> tuple[object, ...]:
        """The results, given the dimensions followed by the symbols."""
        symbols = inputs[self.dim_count :]
        return tuple([result.evaluate(inputs, symbols) for result in self.results])

    def __repr__(self) -> str:
        return f"affine_map<{_header(self.dim_count, self.symbol_count)} -> ({', '.join(map(str, self.results))})>"


@dataclass(frozen=True, repr=False)
class AffineSet:
    """The points where each result of `constraints` is zero (if `is_equality`) or at least zero."""

    constraints: AffineMap
    is_equality: tuple[bool, ...]

    def contains(self, inputs: Sequence[Array]) -> Array | bool:
        return self.is_met_by(self.constraints.evaluate(inputs))

    def is_met_by(self, values: Sequence[Array | int]) -> Array | bool:
        """Given the result of each constraint."""
        inside: Array | bool = True
        for value, equality in zip(values, self.is_equality):
            inside = inside & (value == 0 if equality else value >= 0)
        return inside

    def __repr__(self) -> str:
        rows = (f"{expr} {'==' if eq else '>='} 0" for expr, eq in zip(self.constraints.results, self.is_equality))
        return f"affine_set<{_header(self.constraints.dim_count, self.constraints.symbol_count)} : ({', '.join(rows)})>"
