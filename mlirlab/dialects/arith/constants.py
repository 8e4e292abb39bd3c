"""`arith.constant`."""

from mlirlab.dialects.arith.dialect import arith
from mlirlab.ir import (
    CONSTANT,
    PURE,
    AnyAttr,
    Array,
    ComplexType,
    Evaluator,
    IndexType,
    IntegerType,
    Number,
    Op,
    Result,
    Type,
    Value,
    i1,
    index,
)
from mlirlab.ir.attributes import attribute_data, attribute_type, constant_attribute
from mlirlab.ir.bits import from_integers
from mlirlab.rewrite import Builder
from mlirlab.rewrite.builder import require_type


@arith.op("constant", PURE | CONSTANT)
class Constant(Op):
    """A number, or a tensor or vector of numbers."""

    syntax = "attr-dict TypedConstant($value)"
    example = "%weights = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>"
    value: AnyAttr
    result: Result

    def infer(self) -> Type | None:
        type = attribute_type(self.value)
        self.require(type, "expected its value to be a constant with a type, such as 1.0 : f32")
        return type

    def semantics(self) -> Evaluator:
        data = attribute_data(self.value)
        return lambda: data


def constant(build: Builder, value: Array | Number, type: Type = index) -> Value:
    """Build a constant from a number or an array, and name it as MLIR would."""
    require_type(type, build.location)
    if isinstance(type, ComplexType):
        parts = (constant_attribute(part, type.part) for part in (value.real, value.imag))
        return build("complex.constant", value=tuple(parts), type=type)
    if isinstance(type, IntegerType) and isinstance(value, int):
        value = from_integers([value], type)[0]  # Python's arithmetic does not wrap, and the type's does
    result = build(Constant, value=constant_attribute(value, type))
    if type == i1:
        result.name = "true" if value else "false"
    elif isinstance(type, IntegerType | IndexType):
        result.name = f"c{int(value)}" + ("" if type == index else f"_{type}")
    else:
        result.name = "cst"
    return result
