"""The index dialect says nothing that arith cannot, once an index is known to have 64 bits."""

from mlirlab.dialects import arith, index
from mlirlab.ir import Value, scalar_of
from mlirlab.rewrite import Builder, constant_of, pattern


@pattern
def lower_arithmetic(op: index.IndexArithmetic, build: Builder) -> Value:
    """index.add -> arith.addi, and so on"""
    return build(op.twin, op.lhs, op.rhs)


@pattern
def lower_comparison(op: index.Cmp, build: Builder) -> Value:
    """index.cmp -> arith.cmpi"""
    return build(arith.CmpI, op.lhs, op.rhs, predicate=op.pred)


@pattern
def lower_cast(op: index.CastS | index.CastU, build: Builder) -> Value:
    """index.casts and castu -> arith.index_cast and index_castui"""
    return arith.convert(build, op.operand, scalar_of(op.result.type), is_unsigned=isinstance(op, index.CastU))


@pattern
def lower_constant(op: index.Constant | index.BoolConstant | index.SizeOf, build: Builder) -> Value:
    """Each is an arith.constant."""
    known = constant_of(op.result)
    return arith.constant(build, scalar_of(op.result.type).width if known is None else known, op.result.type)
