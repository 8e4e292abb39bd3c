"""Identities that hold for every input. With floats few do: x + 0.0 is not x when x is -0.0, and x * 0.0 may be NaN."""

import math
from typing import Any

from mlirlab.dialects import arith
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.ir import COMMUTATIVE, FloatType, Op, Value, element_of, i1, like, monoid_of
from mlirlab.passes.canonicalize.folding import splat_of
from mlirlab.rewrite import Builder, is_constant, pattern
from mlirlab.runtime import numerics

# The right operand that changes nothing, for the ops that have no monoid to say so.
_RIGHT_IDENTITIES = {
    **dict.fromkeys(("arith.subi", "arith.subf", "arith.shli", "arith.shrsi", "arith.shrui", "stablehlo.subtract"), 0),
    **dict.fromkeys(("arith.divf", "arith.divsi", "arith.divui", "arith.floordivsi", "stablehlo.divide"), 1),
    **dict.fromkeys(("arith.ceildivsi", "arith.ceildivui"), 1),
}
_IDEMPOTENT = ("and", "or", "maxsi", "minsi", "maxui", "minui", "maximumf", "minimumf", "maxnumf", "minnumf")
_OWN_INVERSES = ("arith.negf", "stablehlo.negate", "stablehlo.not")
# Where the type stays, these change nothing. The second kind also needs its list of dimensions to be ascending.
_RESHAPING = ("stablehlo.reshape", "stablehlo.convert", "stablehlo.slice", "vector.shape_cast", "vector.broadcast")
_REORDERING = {
    "stablehlo.transpose": "permutation",
    "vector.transpose": "permutation",
    "stablehlo.broadcast_in_dim": "broadcast_dimensions",
}


def _is_exactly(number: Any, wanted: Any) -> bool:
    """Unlike `==`, this tells 0.0 from -0.0."""
    if number is None or number != wanted or number.dtype.kind == "c":
        return False
    return number != 0 or math.copysign(1, number) == math.copysign(1, wanted)


def _constant_like(build: Builder, number: Any, value: Value) -> Value | None:
    return arith.constant(build, number, value.type) if getattr(value.type, "is_static", True) else None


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
    if not (monoid_of(op) or op.name in _RIGHT_IDENTITIES) or len(op.operands) != 2:
        return None
    operand, number = op.operands[0], splat_of(op.operands[1])
    if number is None or operand.type != op.result.type or not hasattr(number, "dtype"):
        return None
    element = element_of(operand.type)
    if isinstance(element, FloatType) and element.width < 16:  # these have no infinity to be neutral
        return None
    identity = op.monoid.neutral(element) if monoid_of(op) else _RIGHT_IDENTITIES[op.name]
    return operand if _is_exactly(number, identity) else None


@pattern
def absorb_operand(op: Binary, build: Builder) -> Value | None:
    """For integers, x * 0 -> 0, x & 0 -> 0, x | -1 -> -1 and x % 1 -> 0."""
    number = splat_of(op.rhs) if isinstance(op, arith.integers.IntegerBinary) else None
    if number is None:
        return None
    number = numerics.signed(op.element)(number)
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
    if op.monoid and op.monoid.kind in _IDEMPOTENT:
        return op.lhs
    if isinstance(op, arith.CmpI):
        return _constant_like(build, op.predicate.endswith(("eq", "le", "ge")), op.result)
    return _constant_like(build, 0, op.result) if isinstance(op, (arith.SubI, arith.XOrI)) else None


@pattern
def combine_constants(op: Binary, build: Builder) -> Value | None:
    """For integers, (x + c1) + c2 -> x + (c1 + c2), and likewise for products and bitwise ops."""
    inner = op.lhs.owner
    if not (isinstance(op, arith.integers.IntegerBinary) and op.monoid and type(inner) is type(op)):
        return None
    if splat_of(op.rhs) is None or splat_of(inner.rhs) is None:
        return None
    return build(type(op), inner.lhs, build(type(op), inner.rhs, op.rhs))


@pattern
def cancel_addend(op: Binary, build: Builder) -> Value | None:
    """For integers, (x + y) - y -> x and (x - y) + y -> x."""
    inner = op.lhs.owner
    if {type(op), type(inner)} != {arith.AddI, arith.SubI}:
        return None
    if inner.rhs is op.rhs:
        return inner.lhs
    return inner.rhs if isinstance(op, arith.SubI) and inner.lhs is op.rhs else None


@pattern
def cancel_twice(op: Op, build: Builder) -> Value | None:
    """-(-x) -> x"""
    inner = op.operands[0].owner if op.name in _OWN_INVERSES else None
    return inner.operands[0] if isinstance(inner, type(op)) and inner.operands[0].type == op.result.type else None


@pattern
def simplify_select(op: arith.Select, build: Builder) -> Value | None:
    """A select with a known condition, or between equal values, or between true and false."""
    condition = splat_of(op.condition)
    if condition is not None or op.if_true is op.if_false:
        return op.if_true if condition else op.if_false
    if op.result.type == op.condition.type == like(op.result.type, i1):
        return op.condition if (splat_of(op.if_true), splat_of(op.if_false)) == (True, False) else None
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
    return inner.operands if [v.type for v in inner.operands] == [v.type for v in op.results] else None


@pattern
def drop_no_op(op: Op, build: Builder) -> Value | None:
    """A reshape, conversion, transpose or broadcast that changes nothing."""
    if op.name not in _RESHAPING and op.name not in _REORDERING:
        return None
    order = list(getattr(op, _REORDERING[op.name])) if op.name in _REORDERING else []
    keeps_type = op.operands[0].type == op.result.type and getattr(op.result.type, "is_static", True)
    return op.operands[0] if keeps_type and order == sorted(order) else None
