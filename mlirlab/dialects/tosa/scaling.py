"""Changes of element type: casts, and the fixed-point scaling that quantized networks are made of."""

import numpy as np

from mlirlab.dialects.families.elementwise import Like
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, INTEGER, converter, integer_range, kind_of
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.dialect import RoundingMode, TosaOp, stored_element, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import Tensor, offset_by, outside, shape_text
from mlirlab.dialects.tosa.unary import Unary
from mlirlab.ir import (
    ELEMENTWISE,
    Array,
    Bool,
    Evaluator,
    IntegerType,
    Operand,
    Result,
    ScalarType,
    Shape,
    i8,
    i16,
    i32,
    shape_of,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import cast
from mlirlab.syntax import OpState


def apply_scale(value: Array, multiplier: Array, shift: Array, rounds_twice: bool = False) -> Array:
    """`value * multiplier / 2**shift` in i64, with halves rounded up.

    Rounding twice imitates TensorFlow Lite, which first rounds to 31 bits less, and then shifts by the rest.
    """
    value, multiplier, shift = (cast(number, np.int64) for number in (value, multiplier, shift))
    half = np.where(shift > 0, 1 << (shift - 1), 0)
    if rounds_twice:
        half = half + np.where(shift > 31, np.where(value >= 0, 2**30, -(2**30)), 0)
    return (value * multiplier + half) >> shift


@tosa.op("cast")
class Cast(Unary, PartlyDefined):
    """Converts the elements. Floats round to the nearest integer that fits, and integers keep their low bits."""

    example = example_of("x", "4xi32")
    input_unsigned: Bool = False

    @property
    def source(self) -> ScalarType:
        """How the elements are read."""
        is_integer = kind_of(self.element) == INTEGER
        return IntegerType(self.element.width, "u") if self.input_unsigned and is_integer else self.element

    @property
    def rounds_to_integer(self) -> bool:
        return kind_of(self.element) == FLOAT and kind_of(self.result_element) == INTEGER

    def verify_elements(self) -> None:
        """Any type converts to any other."""

    def evaluator(self) -> Evaluator:
        convert = converter(self.source, self.result_element)
        if self.rounds_to_integer:
            return lambda x: convert(np.rint(cast(x, np.float64)))
        read = numerics.same if self.source == self.element else numerics.wrap(self.source)
        return lambda x: convert(read(x))

    def undefined_cases(self) -> list[UndefinedCase]:
        if self.refusal() or not self.rounds_to_integer:
            return []
        return [UndefinedCase("it turns a NaN into an integer", np.isnan)]


@tosa.op("rescale")
class Rescale(Unary, PartlyDefined):
    """`(x - input_zp) * multiplier / 2**shift + output_zp`, rounded, and clipped to the type of the result.

    With `per_channel`, each index of the last dimension has its own multiplier and shift. INEXACT_ROUND, which
    allows several answers, gives that of SINGLE_ROUND.
    """

    kinds = (INTEGER,)
    example = example_of(
        "bytes multiplier shift zero8 five8",
        "4xi8",
        "scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false,"
        " output_unsigned = false",
    )
    data_count = 1
    multiplier: Tensor
    shift: Tensor
    input_zp: Tensor
    output_zp: Tensor
    scale32: Bool
    rounding_mode: RoundingMode
    per_channel: Bool
    input_unsigned: Bool
    output_unsigned: Bool

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        old.name_rounding(state)
        if len(state.operands) == 1:
            old.add_constant(
                state, old.take_integers(state, "multiplier"), i32 if state.attributes.get("scale32") else i16
            )
            old.add_constant(state, old.take_integers(state, "shift"), i8)
        if len(state.operands) == 3:  # then the types said what was unsigned
            source, target = stored_element(state.operands[0]), old.result_element(state)
            old.add_zero_points(state, input_zp=source, output_zp=target)
            for name, element in (("input_unsigned", source), ("output_unsigned", target)):
                state.attributes[name] = is_unsigned(element) or state.attributes.get(name, False)

    @property
    def source(self) -> IntegerType:
        """How the input's bits are read."""
        return IntegerType(self.element.width, "u" if self.input_unsigned else "")

    @property
    def target(self) -> IntegerType:
        return IntegerType(self.result_element.width, "u" if self.output_unsigned else "")

    @property
    def rounds_twice(self) -> bool:
        return self.rounding_mode == "DOUBLE_ROUND"

    def verify_elements(self) -> None:
        self.require_kind(INTEGER, self.input, self.result)
        sides = (self.input_zp, self.input, self.source), (self.output_zp, self.result, self.target)
        for zero_point, tensor, element in sides:
            middles = (2**15, -(2**15)) if element == IntegerType(16, "u") else ()
            self.require_zero_point(zero_point, tensor, may_be=(0, *middles))
        for value, wanted in ((self.multiplier, i32 if self.scale32 else i16), (self.shift, i8)):
            self.require(stored_element(value) == wanted, f"expected {value} to hold {wanted}, but it is {value.type}")

    def shape_rule(self, input: Shape, *parameters: Shape) -> Shape:
        self.require(input or not self.per_channel, "a tensor of rank 0 has no channels")
        wanted = input[-1:] if self.per_channel else (1,)
        for name, shape in zip(("multiplier", "shift"), parameters):
            message = f"expected its {name} to have the shape {shape_text(wanted)}, found {shape_text(shape)}"
            self.require(shapes_agree(shape, wanted), message)
        return input

    def refusal(self) -> str | None:
        if self.rounds_twice and not self.scale32:
            return "DOUBLE_ROUND needs scale32 = true"
        return super().refusal()

    def _steps(self, x: Array, multiplier: Array, shift: Array, input_zp: Array, output_zp: Array) -> list[Array]:
        """The value before it is scaled, after that, and with the zero point of the result."""
        if not self.per_channel:
            multiplier, shift = multiplier[0], shift[0]
        value = cast(numerics.wrap(self.source)(x), np.int64) - offset_by(input_zp, self.source)
        scaled = apply_scale(value, multiplier, shift, self.rounds_twice)
        return [value, scaled, scaled + offset_by(output_zp, self.target)]

    def evaluator(self) -> Evaluator:
        limits, store = integer_range(self.target), numerics.wrap(self.result_element)
        return lambda *operands: store(np.clip(self._steps(*operands)[-1], *limits))

    def undefined_cases(self) -> list[UndefinedCase]:
        def for_channels(flags: Array) -> Array:
            return flags if self.per_channel else flags[0]

        def has_bad_scale(x: Array, multiplier: Array, shift: Array, *zero_points: Array) -> Array:
            return for_channels((multiplier < 0) | (shift < 2) | (shift > 62))

        def overflows(x: Array, multiplier: Array, shift: Array, *zero_points: Array) -> Array:
            value, scaled, moved = self._steps(x, multiplier, shift, *zero_points)
            if not self.scale32:
                return outside(scaled, i32) | outside(moved, i32)
            limit = for_channels(1 << (cast(shift, np.int64) - 1))
            return (value < -limit) | (value >= limit) | outside(value, i32) | outside(moved, i32)

        if self.refusal():
            return []
        return [
            UndefinedCase("its multiplier is negative, or its shift is not between 2 and 62", has_bad_scale),
            UndefinedCase("a value is too large for its shift", overflows),
        ]


@tosa.op("apply_scale", ELEMENTWISE)
class ApplyScale(TosaOp, PartlyDefined):
    """`value * multiplier / 2**shift`, rounded. MLIR's lowerings leave it inside the bodies of linalg ops."""

    example = """
        %value = arith.constant -1001 : i32
        %multiplier = arith.constant 1610612736 : i32
        %shift = arith.constant 33 : i8
        %r = tosa.apply_scale %value, %multiplier, %shift {rounding_mode = DOUBLE_ROUND} : (i32, i32, i8) -> i32
    """
    value: Operand[Like]
    multiplier: Operand[Like]
    shift: Operand[Like]
    result: Result[Like]
    rounding_mode: RoundingMode

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        old.name_rounding(state)

    @property
    def rounds_twice(self) -> bool:
        return self.rounding_mode == "DOUBLE_ROUND"

    def verify(self) -> None:
        for value in (*self.operands, self.result):
            self.require(kind_of(stored_element(value)) == INTEGER, f"expected integers, but {value} is {value.type}")
            self.require(shape_of(value.type) == shape_of(self.result.type), "its operands and result need one shape")
        self.require(stored_element(self.shift) == i8, f"expected its shift to be i8, found {self.shift.type}")

    def semantics(self) -> Evaluator:
        low_bits, rounds_twice = numerics.wrap(stored_element(self.result)), self.rounds_twice
        return lambda value, multiplier, shift: low_bits(apply_scale(value, multiplier, shift, rounds_twice))

    def undefined_cases(self) -> list[UndefinedCase]:
        return [UndefinedCase("its shift is not between 0 and 63", lambda _, __, shift: (shift < 0) | (shift > 63))]
