"""A band: loops that are perfectly nested, each the only op in the one around it. And the bounds of its loops."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlirlab.dialects import affine
from mlirlab.ir import AffineExpr, AffineMap, Op, Value
from mlirlab.ir.affine import Variable, as_expr, dim, symbol
from mlirlab.rewrite import Decline

_MOST_CONSTRAINTS = 200


def band_from(loop: affine.For) -> list[affine.For]:
    """The longest that starts at this loop."""
    band = [loop]
    while len(ops := band[-1].body.entry.ops) == 2 and isinstance(ops[0], affine.For):
        band.append(ops[0])
    return band


def bands_in(root: Op) -> list[list[affine.For]]:
    """Each `affine.for` is in one of them. Outer ones come first."""
    loops = [op for op in root.walk() if isinstance(op, affine.For) and op is not root]
    return [
        band_from(loop) for loop in loops if not isinstance(loop.parent, affine.For) or len(loop.parent_block.ops) > 2
    ]


class Range(NamedTuple):
    """From the greatest of `starts`, up to but not including the least of `stops`."""

    starts: list[AffineExpr]
    stops: list[AffineExpr]


class BandBounds:
    """The bounds of a band, as expressions in one set of operands. Dimension `k` is the counter of its loop `k`."""

    def __init__(self, band: Sequence[affine.For]) -> None:
        self.band = band
        self.dims: list[Value] = [loop.induction_variable for loop in band]
        self.symbols: list[Value] = []
        self.ranges = [
            Range(self._results(loop.lower_map, loop.lower_inputs), self._results(loop.upper_map, loop.upper_inputs))
            for loop in band
        ]

    def _results(self, map: AffineMap, inputs: Sequence[Value]) -> list[AffineExpr]:
        dims = [self.dim_for(value) for value in inputs[: map.dim_count]]
        symbols = [symbol(_position(self.symbols, value)) for value in inputs[map.dim_count :]]
        return [as_expr(result) for result in map.evaluate(dims + symbols)]

    def dim_for(self, value: Value) -> AffineExpr:
        return dim(_position(self.dims, value))

    def applied(self, results: Iterable[AffineExpr]) -> tuple[AffineMap, list[Value]]:
        map = AffineMap.of(len(self.dims), dict.fromkeys(results), len(self.symbols))
        return affine.simplified(map, self.dims + self.symbols)

    def is_fixed(self, depth: int) -> bool:
        """Whether that loop's bounds are the same in all iterations of the band."""
        starts, stops = self.ranges[depth]
        return not any(counter < len(self.band) for bound in starts + stops for counter in bound.dims)

    def in_order(self, order: Sequence[int]) -> list[Range]:
        """The range of each loop, if they are nested in this order. Inner counters are eliminated from outer bounds."""
        if all(map(self.is_fixed, order)):
            return [self.ranges[depth] for depth in order]
        constraints = self._constraints()
        ranges = []
        for depth in reversed(order):
            lowers = [row for row in constraints if row.coefficient(depth) > 0]
            uppers = [row for row in constraints if row.coefficient(depth) < 0]
            starts = _fewest((_solved(row, depth, "ceildiv") for row in lowers), -1)
            stops = _fewest((_solved(row, depth, "floordiv") + 1 for row in uppers), 1)
            ranges.append(Range(starts, stops))
            constraints = [row for row in constraints if not row.coefficient(depth)]
            constraints += [
                low * -up.coefficient(depth) + up * low.coefficient(depth) for low in lowers for up in uppers
            ]
            constraints = _fewest(constraints, 1)
            if len(constraints) > _MOST_CONSTRAINTS:
                raise Decline("its bounds are too entangled to be rewritten")
        return ranges[::-1]

    def tile_range(self, depth: int) -> Range:
        """One start, from which tiles are counted, and stops: between them lie all values of that counter."""
        if self.is_fixed(depth):
            starts, stops = self.ranges[depth]
        else:
            starts, stops = self.in_order([depth, *(other for other in range(len(self.band)) if other != depth)])[0]
        if self.band[depth].step > 1 and len(starts) > 1:
            raise Decline(f"{self.dims[depth]} takes steps from the greatest of several starts")
        return Range(starts[:1], stops)

    def _constraints(self) -> list[AffineExpr]:
        """Expressions that are not negative in just the iterations of the band."""
        rows: list[AffineExpr] = []
        for depth, (starts, stops) in enumerate(self.ranges):
            if self.band[depth].step > 1:
                raise Decline(f"its bounds depend on each other, and {self.dims[depth]} has a step other than 1")
            rows += [dim(depth) - start for start in starts] + [stop - dim(depth) - 1 for stop in stops]
        for row in rows:
            divided = AffineExpr(tuple(term for term in row.terms if not isinstance(term[0], Variable)))
            if any(counter < len(self.band) for counter in divided.dims):
                raise Decline("one of its bounds divides another loop's counter")
        return rows


def _position(values: list[Value], value: Value) -> int:
    if value not in values:
        values.append(value)
    return values.index(value)


def _solved(row: AffineExpr, depth: int, rounding: str) -> AffineExpr:
    """The counter at which the row is zero."""
    factor = row.coefficient(depth)
    rest = row - dim(depth) * factor
    return (-rest if factor > 0 else rest).divide(rounding, abs(factor))


def _fewest(exprs: Iterable[AffineExpr], sign: int) -> list[AffineExpr]:
    """Of those that differ only in their constant, the least; or with a sign of -1 the greatest."""
    kept: dict[AffineExpr, AffineExpr] = {}
    for expr in sorted(exprs, key=lambda expr: sign * expr.constant):
        kept.setdefault(expr - expr.constant, expr)
    return list(kept.values())
