"""The dialect that the exercises of tutorials 15 and 16 rewrite and lower. Importing this module declares it.

A level of brightness is an i8 that is read as unsigned: 0 is black and 255 is white.
"""

from dataclasses import dataclass

import numpy as np

from mlirlab.extend import PURE, Dialect, Int, IntegerType, Op, Operand, Result, TensorType, Type
from mlirlab.ir import Array, Evaluator

pixel = Dialect("pixel")

WHITE = 255
LEVEL = IntegerType(8)


def _unsigned(levels: Array) -> Array:
    """Wide enough to compute with."""
    return levels.astype(np.uint8).astype(np.int64)


class _OnLevel(Op):
    input: Operand[IntegerType]
    result: Result[IntegerType]

    def infer(self) -> Type:
        return LEVEL

    def verify(self) -> None:
        self.require(self.input.type == LEVEL, "a level is an i8")


@pixel.op("invert", PURE)
class Invert(_OnLevel):
    """255 - input"""

    syntax = "$input attr-dict : type($input)"

    def semantics(self) -> Evaluator:
        return lambda level: WHITE - _unsigned(level)


@pixel.op("brighten", PURE)
class Brighten(_OnLevel):
    """input + amount, stopping at 0 and at 255."""

    syntax = "$input by $amount attr-dict : type($input)"
    amount: Int

    def verify(self) -> None:
        super().verify()
        self.require(abs(self.amount) <= WHITE, f"the amount must be from -255 to 255, but is {self.amount}")

    def semantics(self) -> Evaluator:
        return lambda level: min(max(int(_unsigned(level)) + self.amount, 0), WHITE)


@pixel.dataclass_type("colour")
@dataclass(frozen=True, repr=False)
class Colour(Type):
    """Three levels: red, green and blue."""


@pixel.op("rgb", PURE)
class Rgb(Op):
    """The colour with these levels."""

    syntax = "$red, $green, $blue attr-dict : type($red, $green, $blue)"
    red: Operand[IntegerType]
    green: Operand[IntegerType]
    blue: Operand[IntegerType]
    result: Result[Colour]

    def infer(self) -> Type:
        return Colour()

    def verify(self) -> None:
        self.require(all(operand.type == LEVEL for operand in self.operands), "a level is an i8")

    def semantics(self) -> Evaluator:
        return lambda red, green, blue: (red, green, blue)


@pixel.op("channel", PURE)
class Channel(Op):
    """One level of a colour: number 0 is red, 1 is green and 2 is blue."""

    syntax = "$number of $colour attr-dict : type($colour)"
    colour: Operand[Colour]
    number: Int
    result: Result[IntegerType]

    def infer(self) -> Type:
        return LEVEL

    def verify(self) -> None:
        self.require(0 <= self.number <= 2, "the channel must be 0, 1 or 2")

    def semantics(self) -> Evaluator:
        return lambda colour: colour[self.number]


@pixel.op("halve", PURE)
class Halve(Op):
    """The mean of each 2 by 2 block of an image, rounded down. An odd last row or column is dropped."""

    syntax = "$image attr-dict : type($image) -> type($result)"
    image: Operand[TensorType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return TensorType(tuple(size // 2 for size in self.image.type.shape), LEVEL)

    def verify(self) -> None:
        type = self.image.type
        self.require(type.is_static and type.rank == 2 and type.element == LEVEL, "an image is a tensor<HxWxi8>")

    def semantics(self) -> Evaluator:
        rows, columns = self.result.type.shape
        return lambda image: _unsigned(image[: 2 * rows, : 2 * columns]).reshape(rows, 2, columns, 2).sum((1, 3)) // 4
