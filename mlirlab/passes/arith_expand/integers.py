"""Integer ops in terms of the plain ones."""

from mlirlab.dialects import arith
from mlirlab.dialects.arith.extended import Carrying
from mlirlab.ir import IntegerType, Value
from mlirlab.passes.common.formulas import numbers_of
from mlirlab.rewrite import Builder, pattern


@pattern
def expand_signed_division(op: arith.FloorDivSI | arith.CeilDivSI, build: Builder) -> Value:
    """`divsi` rounds toward zero, which is one off for an inexact quotient on the wrong side of zero."""
    a, b = numbers_of(op, build)
    quotient = a.apply(arith.DivSI, b)
    is_inexact, signs = (quotient * b).differs(a), a ^ b
    if isinstance(op, arith.FloorDivSI):
        return (is_inexact & (signs < 0)).choose(quotient - 1, quotient).value
    return (is_inexact & (signs >= 0)).choose(quotient + 1, quotient).value


@pattern
def expand_unsigned_ceiling(op: arith.CeilDivUI, build: Builder) -> Value:
    """a == 0 ? 0 : (a - 1) / b + 1"""
    a, b = numbers_of(op, build)
    return a.equals(0).choose(a, (a - 1).apply(arith.DivUI, b) + 1).value


@pattern
def expand_carry(op: Carrying, build: Builder) -> list[Value]:
    """A sum has wrapped if it is less than a term, and a difference if more is taken than there is."""
    a, b = numbers_of(op, build)
    if isinstance(op, arith.AddUIExtended):
        total = a.apply(arith.AddI, b)
        return [total.value, total.apply(arith.CmpI, a, predicate="ult").value]
    return [a.apply(arith.SubI, b).value, a.apply(arith.CmpI, b, predicate="ult").value]


@pattern
def expand_wide_product(op: arith.MulSIExtended | arith.MulUIExtended, build: Builder) -> list[Value]:
    """The two halves of a product of twice the width."""
    a, b = numbers_of(op, build)
    wide, is_unsigned = IntegerType(2 * a.element.width), isinstance(op, arith.MulUIExtended)
    lhs, rhs = (a.emit.number(arith.convert(build, each.value, wide, is_unsigned)) for each in (a, b))
    product = lhs * rhs
    return [half.cast(a.element).value for half in (product, product.apply(arith.ShRUI, a.element.width))]
