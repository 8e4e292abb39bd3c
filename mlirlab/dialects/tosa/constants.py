"""Constant tensors and constant shapes."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.tosa.dialect import ShapeType, TosaOp, stored_element, tosa
from mlirlab.dialects.tosa.examples import sample, shape_example
from mlirlab.ir import CONSTANT, DYNAMIC, AnyAttr, Evaluator, IntegerType, Result, Shape, TensorType, Value, index
from mlirlab.ir.attributes import attribute_data, attribute_type, constant_attribute
from mlirlab.ir.types import EncodedType, scalar_of
from mlirlab.rewrite import Builder, constant_of
from mlirlab.runtime.numerics import wrap
from mlirlab.syntax import CustomSyntax, OpState


class Constant(TosaOp):
    traits = TosaOp.traits | CONSTANT
    ir_names = {"value": "values"}
    value: AnyAttr

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.rename("value", "values")

    @property
    def value_type(self) -> TensorType:
        type = attribute_type(self.value)
        if not isinstance(type, TensorType):
            raise self.error("expected its values to be a tensor, such as dense<1.0> : tensor<2xf32>")
        return type


@tosa.op("const")
class Const(Constant):
    """A tensor of numbers. For a quantized one they are the integers that store it."""

    example = sample("matrix")[0]
    print = CustomSyntax.print  # LLVM 22 has only the generic form
    result: Result[TensorType]

    def verify(self) -> None:
        given, declared = self.value_type, self.result.type
        fits = given.element == declared.element
        if isinstance(declared.element, EncodedType) and isinstance(given.element, IntegerType):
            fits = given.element.width == declared.element.storage.width
        self.require(fits and declared.admits(given.shape), f"its values are {given}, but its result is {declared}")

    def semantics(self) -> Evaluator:
        data, element = attribute_data(self.value), stored_element(self.result)
        if scalar_of(self.value_type) != element:  # a quantized u8 is written as i8
            data = wrap(element)(data)
        return lambda: data


@tosa.op("const_shape")
class ConstShape(Constant):
    """A list of sizes."""

    example = shape_example("", "values = dense<[2, 3]> : tensor<2xindex>", length=2)
    result: Result[ShapeType]

    def verify(self) -> None:
        wanted = TensorType((self.result.type.length,), index)
        self.require(self.value_type == wanted, f"expected its values to be {wanted}, found {self.value_type}")

    def semantics(self) -> Evaluator:
        data = attribute_data(self.value)
        return lambda: data


def constant_shape(build: Builder, sizes: Sequence[int]) -> Value:
    values = constant_attribute(np.array(sizes, np.int64), TensorType((len(sizes),), index))
    return build(ConstShape, value=values, type=ShapeType(len(sizes)))


def known_sizes(shape: Value) -> Shape:
    """The entries of a `!tosa.shape`, which are DYNAMIC unless it is a constant."""
    known = constant_of(shape)
    return (DYNAMIC,) * shape.type_as(ShapeType).length if known is None else tuple(known.tolist())
