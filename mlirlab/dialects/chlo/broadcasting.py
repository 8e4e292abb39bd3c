"""Elementwise ops whose operands broadcast against each other, as NumPy's do."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np

from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.chlo import functions
from mlirlab.dialects.chlo.dialect import chlo
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.arithmetic import FLOAT
from mlirlab.dialects.stablehlo.attributes import COMPARISON_TYPES, DIRECTIONS, enum
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.shapes import broadcast_in_dim
from mlirlab.ir import DYNAMIC, Evaluator, Ints, Operand, Result, Shape, TensorType, Type, Value


class Broadcasting(TensorOp):
    """Broadcasts its operands, then does what `plain` does."""

    plain: ClassVar[Any]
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
                result[dim] = known.pop() if known else min(size, result[dim])
        return tuple(result)

    def plain_fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in self.plain.schema.properties}

    def on_scalars(self) -> Any:
        """The plain op, outside the program."""
        scalars = (Value(TensorType((), value.type.element), name=value.name) for value in self.operands)
        operands = {field.name: scalar for field, scalar in zip(self.plain.schema.operands, scalars)}
        return self.plain(operands | self.plain_fields(), location=self.location)

    def result_elements(self) -> Sequence[Type]:
        return self.on_scalars().result_elements()

    def verify(self) -> None:
        self.on_scalars().verify()

    def evaluator(self) -> Evaluator:
        plain = self.on_scalars().evaluator()

        def compute(*arrays: Any) -> Any:
            shape = self.shape_rule(*map(np.shape, arrays))
            return plain(*(broadcast_in_dim(array, self.placement(array.ndim, len(shape)), shape) for array in arrays))

        return compute


class BroadcastBinary(Broadcasting):
    syntax = f"$lhs, $rhs {TYPES}"
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]


def _declare(plain: Any) -> None:
    name = f"broadcast_{plain.name.partition('.')[2]}"
    operands, element = ("%y, %one", "f32") if FLOAT in plain.functions else ("%i, %c1", "i32")
    result = "complex<f32>" if plain is hlo.Complex else element
    line = f"%r = chlo.{name} {operands} : (tensor<3x{element}>, tensor<{element}>) -> tensor<3x{result}>"
    chlo.member(BroadcastBinary, name, f"`{plain.name}`, broadcasting.", plain=plain, example=with_samples(line))


for _plain in (
    *(hlo.Add, hlo.Subtract, hlo.Mul, hlo.Div, hlo.Rem, hlo.Pow, hlo.Max, hlo.Min, hlo.Atan2, hlo.Complex),
    *(hlo.And, hlo.Or, hlo.Xor, hlo.ShiftLeft, hlo.ShiftRightArithmetic, hlo.ShiftRightLogical),
    *(functions.NextAfter, functions.Polygamma, functions.Zeta),
):
    _declare(_plain)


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
