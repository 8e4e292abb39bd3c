"""Integer ranges: the least and the greatest that each integer or index can be, read as signed; an i1 is 0 or 1."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.analysis.dataflow.forward import ForwardAnalysis
from mlirlab.analysis.folding import folded_values
from mlirlab.dialects import affine, arith, memref, tensor
from mlirlab.ir import (
    DYNAMIC,
    AffineExpr,
    Array,
    Bounds,
    IndexType,
    IntegerType,
    Op,
    ShapedType,
    Type,
    Value,
    i1,
    scalar_of,
)
from mlirlab.ir.affine import Atom, Variable
from mlirlab.ir.bits import from_integers, is_unsigned
from mlirlab.rewrite import Decline, integer_of, is_constant


class Interval(NamedTuple):
    """Both ends belong to it."""

    low: int
    high: int

    def holds(self, other: "Interval") -> bool:
        return self.low <= other.low and other.high <= self.high

    def joined(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))


Range = Interval | None
"""None for a value that is no integer."""


def whole_range(type: Type) -> Range:
    if not isinstance(type, IntegerType | IndexType):
        return None
    count = 2**type.width
    return Interval(0, count - 1) if is_unsigned(type) else Interval(-(count // 2), count // 2 - 1)


class Ranges(ForwardAnalysis[Range]):
    def unknown(self, value: Value) -> Range:
        return whole_range(value.type)

    def join(self, first: Range, second: Range) -> Range:
        return first.joined(second) if first and second else None

    def transfer(self, op: Op, operands: Sequence[Range]) -> Sequence[Range] | None:
        whole = whole_range(op.result.type) if len(op.results) == 1 else None
        if whole is None:
            return None
        if isinstance(op, tensor.Dim | memref.Dim):
            return [_size(op.source.type, operands[1], whole)]
        intervals = [interval for interval in operands if interval]
        if len(intervals) < len(operands):
            return None
        found = self._by_running(op, intervals) or _in_unbounded_integers(op, intervals)
        return [found] if found and whole.holds(found) else None  # otherwise it may wrap round, to anything

    def _by_running(self, op: Op, operands: list[Interval]) -> Range:
        """Any pure op on single numbers, with no rule of its own."""
        if not operands or any(interval.low != interval.high for interval in operands):
            return None
        numbers = {value: self.constant(interval, value) for value, interval in zip(op.operands, operands)}
        try:
            results = folded_values(op, numbers.get, numbers.get)
        except Decline:
            return None
        return None if results is None else Interval(int(results[0]), int(results[0]))

    def induction_variable(self, bounds: Bounds, facts: dict[Value, Range]) -> Range:
        lower, upper = (_interval_of(limit, facts) for limit in (bounds.lower, bounds.upper))
        if lower is None or upper is None or bounds.variable.type == i1:
            return self.unknown(bounds.variable)
        last = upper.high - 1
        step = _interval_of(bounds.step, facts)
        if step and step.low == step.high and step.low > 0 and lower.low == lower.high:
            last -= (last - lower.low) % step.low
        return Interval(lower.low, max(last, lower.low))

    def constant(self, fact: Range, value: Value) -> Array | None:
        return from_integers([fact.low], scalar_of(value.type))[0] if fact and fact.low == fact.high else None

    def describe(self, fact: Range, value: Value) -> str:
        if fact is None:
            return ""
        if fact.low == fact.high:
            return f"= {fact.low}"
        whole = whole_range(value.type) or fact
        if fact == whole:
            return f"is any {value.type}"
        if fact.high == whole.high:
            return f">= {fact.low}"
        return f"<= {fact.high}" if fact.low == whole.low else f"in [{fact.low}, {fact.high}]"


def _interval_of(limit: Value | int | None, facts: dict[Value, Range]) -> Range:
    if isinstance(limit, Value):
        return facts[limit]
    return None if limit is None else Interval(limit, limit)


def _size(type: ShapedType, axis: Range, whole: Interval) -> Interval:
    sizes = [size for position, size in enumerate(type.shape) if axis and axis.low <= position <= axis.high]
    return Interval(0, whole.high) if not sizes or DYNAMIC in sizes else Interval(min(sizes), max(sizes))


def _in_unbounded_integers(op: Op, operands: list[Interval]) -> Range:
    if is_constant(op.result):
        number = integer_of(op.result)
        return None if number is None else Interval(number, number)
    if isinstance(op, arith.Select):
        return _selected(*operands)
    if isinstance(op, affine.Apply | affine.Min | affine.Max):
        return _affine(op, operands)
    if any(operand.type == i1 for operand in op.operands):
        return _on_booleans(op, operands)
    if isinstance(op, arith.CmpI):
        return _compared(op.predicate, *operands)
    if isinstance(op, arith.ExtSI | arith.TruncI | arith.IndexCast):
        return operands[0]
    if isinstance(op, arith.ExtUI | arith.IndexCastUI):
        return operands[0] if operands[0].low >= 0 else Interval(0, 2 ** scalar_of(op.operand.type).width - 1)
    return _binary(op, *operands) if len(operands) == 2 else None


def _binary(op: Op, lhs: Interval, rhs: Interval) -> Range:
    are_natural = lhs.low >= 0 and rhs.low >= 0  # then signed and unsigned ops agree
    shifts_safely = Interval(0, scalar_of(op.result.type).width - 1).holds(rhs)
    match op:
        case arith.AddI():
            return _at_corners(lambda a, b: a + b, lhs, rhs)
        case arith.SubI():
            return _at_corners(lambda a, b: a - b, lhs, rhs)
        case arith.MulI():
            return _at_corners(lambda a, b: a * b, lhs, rhs)
        case arith.MinSI():
            return _at_corners(min, lhs, rhs)
        case arith.MaxSI():
            return _at_corners(max, lhs, rhs)
        case arith.MinUI() if are_natural:
            return _at_corners(min, lhs, rhs)
        case arith.MaxUI() if are_natural:
            return _at_corners(max, lhs, rhs)
        case arith.DivSI() if rhs.low > 0:
            return _at_corners(lambda a, b: a // b if a >= 0 else -(-a // b), lhs, rhs)
        case arith.FloorDivSI() if rhs.low > 0:
            return _at_corners(lambda a, b: a // b, lhs, rhs)
        case arith.DivUI() if rhs.low > 0 and are_natural:
            return _at_corners(lambda a, b: a // b, lhs, rhs)
        case arith.CeilDivSI() if rhs.low > 0:
            return _at_corners(lambda a, b: -(-a // b), lhs, rhs)
        case arith.RemSI() if rhs.low > 0:
            return Interval(max(min(lhs.low, 0), 1 - rhs.high), min(max(lhs.high, 0), rhs.high - 1))
        case arith.RemUI() if rhs.low > 0:
            return Interval(0, min(lhs.high, rhs.high - 1) if are_natural else rhs.high - 1)
        case arith.AndI() if lhs.low >= 0 or rhs.low >= 0:
            return Interval(0, min(mask.high for mask in (lhs, rhs) if mask.low >= 0))
        case arith.OrI() | arith.XOrI() if are_natural:
            return Interval(0, 2 ** max(lhs.high, rhs.high).bit_length() - 1)
        case arith.ShLI() if shifts_safely:
            return _at_corners(lambda a, b: a << b, lhs, rhs)
        case arith.ShRSI() if shifts_safely:
            return _at_corners(lambda a, b: a >> b, lhs, rhs)
        case arith.ShRUI() if shifts_safely and are_natural:
            return _at_corners(lambda a, b: a >> b, lhs, rhs)
    return None


def _at_corners(function: Callable[[int, int], int], lhs: Interval, rhs: Interval) -> Interval:
    """For a function that is monotonic in each argument while the other is held."""
    values = [function(a, b) for a in lhs for b in rhs]
    return Interval(min(values), max(values))


def _on_booleans(op: Op, operands: list[Interval]) -> Range:
    """As a signed number true is -1, so an i1 gets rules of its own."""
    match op:
        case arith.AndI():
            return _at_corners(min, *operands)
        case arith.OrI():
            return _at_corners(max, *operands)
        case arith.XOrI():
            return _at_corners(lambda a, b: a ^ b, *operands)
        case arith.ExtUI() | arith.IndexCastUI():
            return operands[0]
        case arith.ExtSI():
            return Interval(-operands[0].high, -operands[0].low)
    return None


def _selected(condition: Interval, if_true: Interval, if_false: Interval) -> Interval:
    if condition.low == condition.high:
        return if_true if condition.low else if_false
    return if_true.joined(if_false)


def _compared(predicate: str, lhs: Interval, rhs: Interval) -> Range:
    if predicate.startswith("u") and min(lhs.low, rhs.low) < 0:
        return None
    outcomes = set()  # of lhs against rhs
    if lhs.low < rhs.high:
        outcomes.add("less")
    if lhs.low <= rhs.high and rhs.low <= lhs.high:
        outcomes.add("equal")
    if lhs.high > rhs.low:
        outcomes.add("greater")
    truths = [int(outcome in _TRUE_WHEN[predicate[-2:]]) for outcome in outcomes]
    return Interval(min(truths), max(truths))


_TRUE_WHEN = {
    "eq": {"equal"},
    "ne": {"less", "greater"},
    "lt": {"less"},
    "le": {"less", "equal"},
    "gt": {"greater"},
    "ge": {"greater", "equal"},
}


def _affine(op: affine.Apply | affine.Min | affine.Max, operands: list[Interval]) -> Range:
    whole = whole_range(op.result.type)

    def of_sum(expr: AffineExpr) -> Range:
        total = Interval(expr.constant, expr.constant)
        for atom, factor in expr.terms:
            term = of_atom(atom)
            if term is None:
                return None
            scaled = _at_corners(lambda a, b: a * b, term, Interval(factor, factor))
            total = _at_corners(lambda a, b: a + b, total, scaled)
        return total if whole and whole.holds(total) else None

    def of_atom(atom: Atom) -> Range:
        if isinstance(atom, Variable):
            return operands[atom.position if atom.kind == "d" else op.map.dim_count + atom.position]
        lhs, rhs = of_sum(atom.lhs), of_sum(atom.rhs)
        if lhs is None or rhs is None or rhs.low <= 0:
            return None
        if atom.kind == "mod":
            return Interval(0, rhs.high - 1)
        return _at_corners(_AFFINE_OPERATORS[atom.kind], lhs, rhs)

    results = [interval for interval in map(of_sum, op.map.results) if interval]
    if len(results) < len(op.map.results):
        return None
    pick = max if isinstance(op, affine.Max) else min
    return Interval(pick(result.low for result in results), pick(result.high for result in results))


_AFFINE_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "*": lambda a, b: a * b,
    "floordiv": lambda a, b: a // b,
    "ceildiv": lambda a, b: -(-a // b),
}
