"""What the patterns have in common."""

from collections.abc import Callable
from functools import wraps

from mlirlab.dialects import arith, tosa
from mlirlab.dialects import math as math_ops
from mlirlab.dialects.stablehlo.arithmetic import integer_range
from mlirlab.dialects.tosa.shapes import Entrywise
from mlirlab.dialects.tosa.tensor_ops import ComparesFloats
from mlirlab.ir import Op, ScalarType, Value, i64, index
from mlirlab.ir.operation import SomeOp
from mlirlab.passes.hlo import lowering as hlo_lowering
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, lesser
from mlirlab.rewrite import Decline, Pattern, constant_of
from mlirlab.runtime.numerics import wrap


def lowering(rewrite: Callable[[SomeOp, Emitter], hlo_lowering.Lowered]) -> Pattern:
    """As for StableHLO, but an op that cannot run has no meaning to keep."""

    @wraps(rewrite)
    def if_it_runs(op: SomeOp, emit: Emitter) -> hlo_lowering.Lowered:
        if reason := op.refusal():
            raise Decline(reason)
        return rewrite(op, emit)

    return hlo_lowering.lowering(if_it_runs)


def zero_point(emit: Emitter, source: Value, reading: ScalarType, wide: ScalarType) -> Number | int:
    """The one element of `source`, read as an integer of the type `reading`, in the type `wide`."""
    if (known := constant_of(source)) is not None:
        return 0 if not known.any() else int(wrap(reading)(known.flat[0]))
    return emit.only_element(source).read_as(reading).cast(wide)


def apply_scale(value: Number, multiplier: Number, shift: Number, rounds_twice: bool = False) -> Number:
    """As the function of that name in the dialect."""
    value, multiplier, shift = (number.cast(i64) for number in (value, multiplier, shift))
    half = shift.like(1).apply(arith.ShLI, shift).apply(arith.ShRUI, 1)
    if rounds_twice:
        half += (shift > 31).choose((value >= 0).choose(value.like(2**30), -(2**30)), 0)
    return (value * multiplier + half).apply(arith.ShRSI, shift)


def saturated(number: Number, element: ScalarType) -> Number:
    lowest, highest = integer_range(element)
    return lesser(greater(number, lowest), highest).cast(element)


def maximum(op: ComparesFloats, a: Number, b: Number) -> Number:
    return a.apply(arith.MaxNumF, b) if op.ignores_nans else greater(a, b)


def minimum(op: ComparesFloats, a: Number, b: Number) -> Number:
    return a.apply(arith.MinNumF, b) if op.ignores_nans else lesser(a, b)


def _bit_length(size: Number) -> Number:
    return (64 - size.cast(i64).apply(math_ops.CountLeadingZeros)).cast(index)


_ENTRYWISE: dict[type[Op], Callable[..., Number]] = {
    tosa.AddShape: lambda a, b: a + b,
    tosa.SubShape: lambda a, b: a - b,
    tosa.MulShape: lambda a, b: a * b,
    tosa.MaxShape: greater,
    tosa.MinShape: lesser,
    tosa.DivFloorShape: lambda a, b: a // b,
    tosa.DivCeilShape: lambda a, b: (a + b - 1) // b,
    tosa.ModShape: lambda a, b: a % b,
    tosa.Exp2Shape: lambda a: a.like(1).apply(arith.ShLI, a),
    tosa.Log2FloorShape: lambda a: _bit_length(a) - 1,
    tosa.Log2CeilShape: lambda a: _bit_length(a - 1),
}


def entries(emit: Emitter, shape: Value, seen: dict[Value, list[Size]] | None = None) -> list[Size]:
    """A `!tosa.shape` as arithmetic on indices."""
    seen = {} if seen is None else seen
    if shape not in seen:
        seen[shape] = _computed_entries(emit, shape, lambda operand: entries(emit, operand, seen))
    return seen[shape]


def _computed_entries(emit: Emitter, shape: Value, entries_of: Callable[[Value], list[Size]]) -> list[Size]:
    if (known := constant_of(shape)) is not None:
        return known.tolist()
    match op := shape.defining_op:
        case tosa.Dim() if op.input.type.ranked:
            return [emit.sizes(op.input)[op.axis]]
        case tosa.ConcatShape():
            return [entry for part in op.inputs for entry in entries_of(part)]
        case tosa.SliceShape() if (start := constant_of(op.start)) is not None:
            return entries_of(op.input)[start.item() :][: op.result.type.length]
        case Entrywise():
            return [_entry(op, emit, given) for given in zip(*map(entries_of, op.operands))]
    raise Decline(f"linalg has no !tosa.shape, and the entries of {shape} cannot be worked out")


def _entry(op: Entrywise, emit: Emitter, given: tuple[Size, ...]) -> Size:
    known = [entry for entry in given if isinstance(entry, int)]
    return op.entry(*known) if len(known) == len(given) else _ENTRYWISE[type(op)](*map(emit.index, given))
