"""Elementwise ops whose operands broadcast against each other, as NumPy's do."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.chlo import functions
from mlirlab.dialects.chlo.dialect import chlo
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.attributes import COMPARISON_TYPES, DIRECTIONS, enum
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.shapes import broadcast_in_dim
from mlirlab.ir import (
    DYNAMIC,
    Array,
    Evaluator,
    Ints,
    Operand,
    Result,
    Shape,
    TensorType,
    Type,
    Value,
    element_of,
)


class Broadcasting(TensorOp):
    """Broadcasts its operands, then does what `plain` does."""

    plain: ClassVar[type[hlo.Elementwise]]
    broadcast_dimensions: Ints | None = None
    result: Result[TensorType]

    def placement(self, rank: int, full_rank: int) -> Sequence[int]:
        """The dimensions of the result that an operand's stand for: the last ones, unless the op says otherwise."""
        if self.broadcast_dimensions is None or rank == full_rank:
            return range(full_rank - rank, full_rank)
        self.require_length(rank, broadcast_dimensions=self.broadcast_dimensions)
        self.require_dims(self.broadcast_dimensions, full_rank, "broadcast_dimensions")
        return self.broadcast_dimensions

    def shape_rule(self, *shapes: Shape) -> Shape:
        result = [1] * max(map(len, shapes))
        for shape in shapes:
            for dim, size in zip(self.placement(len(shape), len(result)), shape):
                known = {size, result[dim]} - {1, DYNAMIC}
                self.require(len(known) < 2, f"the shapes {' and '.join(map(shape_text, shapes))} do not broadcast")
                if size != 1:  # a dynamic size may be 1 too, so it gives way to a known one
                    result[dim] = known.pop() if known else DYNAMIC
        return tuple(result)

    def plain_fields(self) -> dict[str, object]:
        own = self.schema.contents(self)
        return {field.name: own[field.name] for field in self.plain.schema.properties}

    def on_scalars(self) -> hlo.Elementwise:
        """The plain op, outside the program."""
        scalars = (Value(TensorType((), element_of(value.type)), name=value.name) for value in self.operands)
        operands = {field.name: scalar for field, scalar in zip(self.plain.schema.operands, scalars)}
        return self.plain(operands | self.plain_fields(), location=self.location)

    def result_elements(self) -> Sequence[Type]:
        return self.on_scalars().result_elements()

    def verify(self) -> None:
        self.on_scalars().verify()

    def evaluator(self) -> Evaluator:
        plain = self.on_scalars().evaluator()

        def compute(*arrays: Array) -> Array:
            shape = self.shape_rule(*map(np.shape, arrays))
            return plain(*(broadcast_in_dim(array, self.placement(array.ndim, len(shape)), shape) for array in arrays))

        return compute


class BroadcastBinary(Broadcasting):
    syntax = f"$lhs, $rhs {TYPES}"
    example = with_samples("%r = $OP %u, %two : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>")
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]


class BroadcastOnIntegers(BroadcastBinary):
    example = with_samples("%r = $OP %i, %c3 : (tensor<3xi32>, tensor<i32>) -> tensor<3xi32>")


@chlo.op("broadcast_add")
class BroadcastAdd(BroadcastBinary):
    """`stablehlo.add`, broadcasting."""

    plain = hlo.Add


@chlo.op("broadcast_subtract")
class BroadcastSub(BroadcastBinary):
    """`stablehlo.subtract`, broadcasting."""

    plain = hlo.Subtract


@chlo.op("broadcast_multiply")
class BroadcastMul(BroadcastBinary):
    """`stablehlo.multiply`, broadcasting."""

    plain = hlo.Mul


@chlo.op("broadcast_divide")
class BroadcastDiv(BroadcastBinary):
    """`stablehlo.divide`, broadcasting."""

    plain = hlo.Div


@chlo.op("broadcast_remainder")
class BroadcastRem(BroadcastBinary):
    """`stablehlo.remainder`, broadcasting."""

    plain = hlo.Rem


@chlo.op("broadcast_power")
class BroadcastPow(BroadcastBinary):
    """`stablehlo.power`, broadcasting."""

    plain = hlo.Pow


@chlo.op("broadcast_maximum")
class BroadcastMax(BroadcastBinary):
    """`stablehlo.maximum`, broadcasting."""

    plain = hlo.Max


@chlo.op("broadcast_minimum")
class BroadcastMin(BroadcastBinary):
    """`stablehlo.minimum`, broadcasting."""

    plain = hlo.Min


@chlo.op("broadcast_atan2")
class BroadcastAtan2(BroadcastBinary):
    """`stablehlo.atan2`, broadcasting."""

    plain = hlo.Atan2


@chlo.op("broadcast_complex")
class BroadcastComplex(BroadcastBinary):
    """`stablehlo.complex`, broadcasting."""

    example = with_samples("%r = $OP %u, %two : (tensor<3xf32>, tensor<f32>) -> tensor<3xcomplex<f32>>")
    plain = hlo.Complex


@chlo.op("broadcast_and")
class BroadcastAnd(BroadcastOnIntegers):
    """`stablehlo.and`, broadcasting."""

    plain = hlo.And


@chlo.op("broadcast_or")
class BroadcastOr(BroadcastOnIntegers):
    """`stablehlo.or`, broadcasting."""

    plain = hlo.Or


@chlo.op("broadcast_xor")
class BroadcastXor(BroadcastOnIntegers):
    """`stablehlo.xor`, broadcasting."""

    plain = hlo.Xor


@chlo.op("broadcast_shift_left")
class BroadcastShiftLeft(BroadcastOnIntegers):
    """`stablehlo.shift_left`, broadcasting."""

    plain = hlo.ShiftLeft


@chlo.op("broadcast_shift_right_arithmetic")
class BroadcastShiftRightArithmetic(BroadcastOnIntegers):
    """`stablehlo.shift_right_arithmetic`, broadcasting."""

    plain = hlo.ShiftRightArithmetic


@chlo.op("broadcast_shift_right_logical")
class BroadcastShiftRightLogical(BroadcastOnIntegers):
    """`stablehlo.shift_right_logical`, broadcasting."""

    plain = hlo.ShiftRightLogical


@chlo.op("broadcast_next_after")
class BroadcastNextAfter(BroadcastBinary):
    """`chlo.next_after`, broadcasting."""

    plain = functions.NextAfter


@chlo.op("broadcast_polygamma")
class BroadcastPolygamma(BroadcastBinary):
    """`chlo.polygamma`, broadcasting."""

    example = with_samples("%r = $OP %two, %x : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32>")
    plain = functions.Polygamma


@chlo.op("broadcast_zeta")
class BroadcastZeta(BroadcastBinary):
    """`chlo.zeta`, broadcasting."""

    example = with_samples("%r = $OP %two, %x : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32>")
    plain = functions.Zeta


@chlo.op("broadcast_compare")
class BroadcastCompare(BroadcastBinary):
    """`stablehlo.compare`, broadcasting."""

    example = with_samples("""
        %r = chlo.broadcast_compare %y, %one {comparison_direction = #chlo<comparison_direction GT>}
          : (tensor<3xf32>, tensor<f32>) -> tensor<3xi1>
    """)
    plain = hlo.Compare
    comparison_direction: Annotated[str, enum("comparison_direction", DIRECTIONS, "chlo")]
    compare_type: Annotated[str, enum("comparison_type", COMPARISON_TYPES, "chlo")] | None = None


@chlo.op("broadcast_select")
class BroadcastSelect(Broadcasting):
    """`stablehlo.select`, broadcasting."""

    syntax = f"$pred, $on_true, $on_false {TYPES}"
    example = with_samples(
        "%r = chlo.broadcast_select %mask, %x, %zero : (tensor<3xi1>, tensor<3xf32>, tensor<f32>) -> tensor<3xf32>"
    )
    plain = hlo.Select
    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]
