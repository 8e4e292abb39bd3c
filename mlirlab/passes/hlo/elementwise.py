"""Lowering constants and elementwise ops. What each does to one element is in scalars.py."""

from mlirlab.dialects import arith
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, kind_of
from mlirlab.ir import Attribute, DenseElements, IntegerType, TensorType, Value
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo import scalars
from mlirlab.passes.hlo.emitter import Emitter, Number, rank_of, refined, signless
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.rewrite import Decline
from mlirlab.runtime.numerics import wrap


def tensor_constant(emit: Emitter, value: Attribute, type: TensorType) -> Value:
    element = scalar_of(type)
    if element == signless(element) or not isinstance(value, DenseElements):
        return emit.build(arith.Constant, value=value)
    if value.splat is not None:
        return emit.filled(type.shape, emit.constant(value.splat, element))
    bits = arith.constant(emit.build, wrap(signless(element))(value.data), type.with_element(signless(element)))
    return emit.map([bits], type.shape, element, lambda number: number.read_as(element))


@lowering
def lower_constant(op: hlo.Constant, emit: Emitter) -> Value:
    """A constant becomes arith's. That has no unsigned types, so their elements are cast."""
    return tensor_constant(emit, op.value, op.result.type)


@lowering
def lower_elementwise(op: hlo.Elementwise | hlo.BitcastConvert, emit: Emitter) -> Value | None:
    """An elementwise op becomes a generic whose body does the same to one element."""
    if not scalars.has_scalar_form(op):
        return None
    type = op.result.type
    sizes = refined(emit.sizes(max(op.operands, key=rank_of)), type)
    return emit.map(op.operands, sizes, type.element, lambda *numbers: scalars.compute(op, *numbers))


@lowering
def lower_regrouping_bitcast(op: hlo.BitcastConvert, emit: Emitter) -> Value | None:
    """A bitcast between widths shifts the pieces out of the wide type, or into it."""
    source, target, sizes = op.element, op.target, emit.sizes(op.operand)
    if source.width == target.width:
        return None
    if kind_of(source) == COMPLEX:
        raise Decline("the bits of complex numbers are not regrouped")
    before, after = IntegerType(source.width, "u"), IntegerType(target.width, "u")

    def split(whole: Number) -> Number:
        shift = emit.position(len(sizes) + 1)[-1] * target.width
        return whole.read_as(before).apply(arith.ShRUI, shift.cast(before)).cast(after).read_as(target)

    def join(at: list[Number]) -> Number:
        whole = emit.constant(0, after)
        for k in range(target.width // source.width):
            piece = emit.extract(op.operand, [*at, k]).read_as(before).cast(after)
            whole |= piece.apply(arith.ShLI, k * source.width)
        return whole.read_as(target)

    if source.width > target.width:
        return emit.map([op.operand], [*sizes, source.width // target.width], target, split)
    return emit.tabulate(sizes[:-1], target, join)
