"""Identities that hold for every input. With floats few do: x + 0.0 is not x when x is -0.0, and x * 0.0 may be NaN."""

import math

from mlirlab.analysis.folding import splat_of
from mlirlab.dialects import arith
from mlirlab.dialects.arith.integers import IntegerBinary
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.ir import (
    COMMUTATIVE,
    INVOLUTION,
    RIGHT_IDENTITY_ONE,
    RIGHT_IDENTITY_ZERO,
    Array,
    FloatType,
    Op,
    ScalarType,
    Value,
    i1,
    like,
    monoid_of,
    scalar_of,
)
from mlirlab.rewrite import Builder, is_constant, pattern
from mlirlab.runtime import numerics

_IDEMPOTENT_KINDS = ("and", "or", "maxsi", "minsi", "maxui", "minui", "maximumf", "minimumf", "maxnumf", "minnumf")
_REFLEXIVE_PREDICATES = ("eq", "sle", "sge", "ule", "uge")


def _is_exactly(number: Array, wanted: Array | int) -> bool:
    """Unlike `==`, this tells 0.0 from -0.0."""
    if number != wanted or number.dtype.kind == "c":
        return False
    return bool(number != 0) or math.copysign(1, number) == math.copysign(1, wanted)


def _constant_like(build: Builder, number: int, value: Value) -> Value | None:
    return arith.constant(build, number, value.type) if value.type.is_static else None


def _right_identity(op: Op, element: ScalarType) -> Array | int:
    if monoid := monoid_of(op):
        return monoid.neutral(element)
    return 1 if op.has(RIGHT_IDENTITY_ONE) else 0


@pattern
def move_constant_right(op: Binary, build: Builder) -> Op | None:
    """c + x -> x + c, so that other patterns need look only there."""
    if not (op.has(COMMUTATIVE) and is_constant(op.lhs) and not is_constant(op.rhs)):
        return None
    op.update(lhs=op.rhs, rhs=op.lhs)
    return op


@pattern
def drop_identity_operand(op: Op, build: Builder) -> Value | None:
    """x * 1 -> x, x - 0 -> x, x + -0.0 -> x, and the like."""
    if not (monoid_of(op) or op.has(RIGHT_IDENTITY_ZERO | RIGHT_IDENTITY_ONE)) or len(op.operands) != 2:
        return None
    operand, number = op.operands[0], splat_of(op.operands[1])
    if number is None or operand.type != op.result.type:
        return None
    if isinstance(number, int):  # of a type that is wider than any of NumPy's
        return None
    element = scalar_of(operand.type)
    if isinstance(element, FloatType) and element.width < 16:  # these have no infinity to be neutral
        return None
    return operand if _is_exactly(number, _right_identity(op, element)) else None


@pattern
def absorb_operand(op: IntegerBinary, build: Builder) -> Value | None:
    """For integers, x * 0 -> 0, x & 0 -> 0, x | -1 -> -1 and x % 1 -> 0."""
    bits = splat_of(op.rhs)
    if bits is None:
        return None
    number = numerics.signed(op.element)(bits)
    if isinstance(op, arith.MulI | arith.AndI) and number == 0:
        return op.rhs
    if isinstance(op, arith.OrI) and number == -1:
        return op.rhs
    if isinstance(op, arith.RemSI | arith.RemUI) and number == 1:
        return _constant_like(build, 0, op.result)
    return None


@pattern
def same_operands(op: Binary, build: Builder) -> Value | None:
    """max(x, x) -> x; for integers also x - x -> 0, x ^ x -> 0 and x == x -> true."""
    if op.lhs is not op.rhs:
        return None
    if op.monoid and op.monoid.kind in _IDEMPOTENT_KINDS:
        return op.lhs
    if isinstance(op, arith.CmpI):
        return _constant_like(build, op.predicate in _REFLEXIVE_PREDICATES, op.result)
    if isinstance(op, arith.SubI | arith.XOrI):
        return _constant_like(build, 0, op.result)
    return None


@pattern
def combine_constants(op: IntegerBinary, build: Builder) -> Value | None:
    """For integers, (x + c1) + c2 -> x + (c1 + c2), and likewise for products and bitwise ops."""
    cls, inner = type(op), op.lhs.owner
    if not (op.monoid and isinstance(inner, cls)):
        return None
    if splat_of(op.rhs) is None or splat_of(inner.rhs) is None:
        return None
    return build(cls, inner.lhs, build(cls, inner.rhs, op.rhs))


@pattern
def cancel_addend(op: IntegerBinary, build: Builder) -> Value | None:
    """For integers, (x + y) - y -> x and (x - y) + y -> x."""
    inner = op.lhs.owner
    if not isinstance(inner, IntegerBinary) or {type(op), type(inner)} != {arith.AddI, arith.SubI}:
        return None
    if inner.rhs is op.rhs:
        return inner.lhs
    if isinstance(op, arith.SubI) and inner.lhs is op.rhs:
        return inner.rhs
    return None


@pattern
def cancel_twice(op: Op, build: Builder) -> Value | None:
    """-(-x) -> x"""
    if not op.has(INVOLUTION):
        return None
    inner = op.operands[0].owner
    if isinstance(inner, type(op)) and inner.operands[0].type == op.result.type:
        return inner.operands[0]
    return None


@pattern
def simplify_select(op: arith.Select, build: Builder) -> Value | None:
    """A select with a known condition, or between equal values, or between true and false."""
    condition = splat_of(op.condition)
    if condition is not None:
        return op.if_true if condition else op.if_false
    if op.if_true is op.if_false:
        return op.if_true
    picks_booleans = op.result.type == op.condition.type == like(op.result.type, i1)
    if picks_booleans and (splat_of(op.if_true), splat_of(op.if_false)) == (True, False):
        return op.condition
    return None


@pattern
def cancel_casts(op: arith.Cast, build: Builder) -> Value | None:
    """A cast that undoes a lossless one: trunci(extsi(x)) -> x."""
    inner = op.operand.owner
    if not isinstance(inner, arith.Cast) or inner.operand.type != op.result.type:
        return None
    if isinstance(inner, arith.ExtSI | arith.ExtUI | arith.ExtF) and isinstance(op, arith.TruncI | arith.TruncF):
        return inner.operand
    keeps_bits = isinstance(op, arith.Bitcast | arith.IndexCast | arith.IndexCastUI) and type(inner) is type(op)
    return inner.operand if keeps_bits and inner.target.width >= op.target.width else None


@pattern
def cancel_unrealized_casts(op: UnrealizedConversionCast, build: Builder) -> list[Value] | None:
    """A cast back to the types that another one started from."""
    inner = op.operands[0].owner if op.operands else None
    if not isinstance(inner, UnrealizedConversionCast) or inner.results != op.operands:
        return None
    original_types = [value.type for value in inner.operands]
    return inner.operands if original_types == [result.type for result in op.results] else None
