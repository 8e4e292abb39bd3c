"""Constants, and the ops that take structs and arrays apart and put them together."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import getitem, itemgetter
from typing import ClassVar, cast

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.lockstep import RunsInLockstep
from mlirlab.dialects.llvm.dialect import constants, llvm
from mlirlab.dialects.llvm.encoding import member_types
from mlirlab.dialects.llvm.types import AggregateType, ArrayType, PointerType, member_type
from mlirlab.ir import (
    CONSTANT,
    PURE,
    UNIT,
    AnyAttr,
    Array,
    Attribute,
    Evaluator,
    FloatType,
    IntegerAttr,
    IntegerType,
    Ints,
    Op,
    Operand,
    Result,
    ScalarType,
    Type,
    VectorType,
    element_of,
    scalar_of,
    shape_of,
)
from mlirlab.ir.attributes import NumberAttr, attribute_data, attribute_text, attribute_type, constant_attribute
from mlirlab.runtime import numerics
from mlirlab.runtime.undefined import undefined
from mlirlab.runtime.values import RuntimeValue

Aggregate = tuple[RuntimeValue, ...]
PAIR = "!llvm.struct<(i32, f32)>"


def numbers_in(attribute: Attribute, element: ScalarType) -> Array:
    """Those of a string or of a numeric attribute, whose own type may be another, as in `constant(1 : index) : i32`."""
    if isinstance(attribute, str):
        return np.frombuffer(attribute.encode(errors="surrogateescape"), np.int8)
    data = attribute_data(attribute)
    source = scalar_of(attribute_type(attribute) or element)
    if source == element:
        return data
    if isinstance(source, FloatType) == isinstance(element, FloatType):
        return numerics.to_float(data, element) if isinstance(element, FloatType) else numerics.wrap(element)(data)
    if source.width != element.width:
        raise MLIRError(f"{attribute_text(attribute)[:60]} is no constant of {element}")
    return numerics.bitcast(source, element)(data)  # LLVM has no type for the small floats, and holds their bits


def array_shape(type: Type) -> tuple[tuple[int, ...], Type]:
    """The sizes of nested arrays and of a vector inside them, and what they hold."""
    if not isinstance(type, ArrayType):
        return shape_of(type), element_of(type)
    inner, element = array_shape(type.element)
    return (type.count, *inner), element


def nested(numbers: Array, type: Type) -> RuntimeValue:
    """An array of NumPy's as nested arrays of LLVM's."""
    if isinstance(type, ArrayType):
        return tuple([nested(part, type.element) for part in numbers])
    return numbers


def constant_value(attribute: Attribute, type: Type) -> RuntimeValue:
    if isinstance(attribute, tuple) and isinstance(type, AggregateType):
        return tuple(constant_value(*pair) for pair in zip(attribute, member_types(type), strict=True))
    if attribute is UNIT or str(attribute) in ("#llvm.zero", "#llvm.undef", "#llvm.poison"):
        return filled(type, zero)
    shape, element = array_shape(type)
    numbers = numbers_in(attribute, scalar_of(element))
    if isinstance(type, ScalarType) and np.ndim(numbers) == 0:
        return numbers
    if np.size(numbers) != np.prod(shape):
        raise MLIRError(f"its value does not have as many elements as {type}")
    return nested(np.reshape(numbers, shape)[()], type)


def zero(element: ScalarType) -> Array:
    return np.zeros((), element.dtype)[()]


@lru_cache(maxsize=256)
def filled(type: Type, number: Callable[[ScalarType], Array]) -> RuntimeValue:
    """The value that has this number in every place."""
    if isinstance(type, AggregateType):
        members = member_types(type)
        fillings = {member: filled(member, number) for member in set(members)}
        return tuple([fillings[member] for member in members])
    if isinstance(type, VectorType):
        return np.broadcast_to(np.array(number(scalar_of(type)), type.dtype), type.shape)
    return number(scalar_of(type))


@llvm.op("mlir.constant", PURE | CONSTANT)
class Constant(Op):
    """A number, or a vector, an array or a struct of numbers, or a string."""

    syntax = "($value) attr-dict : type($result)"
    example = constants("2xf32", weights="1.5, 2.0")
    value: AnyAttr
    result: Result

    def complete(self) -> None:
        type = self.result.type
        if (
            isinstance(self.value, IntegerAttr)
            and isinstance(type, IntegerType)
            and self.value.type.width != type.width
        ):
            self.value = constant_attribute(numbers_in(self.value, type), type)  # as folding takes it at its word

    def verify(self) -> None:
        is_number = isinstance(self.value, bool | NumberAttr)
        self.require(not (is_number and isinstance(self.result.type, PointerType)), "a pointer cannot be a number")

    def semantics(self) -> Evaluator:
        value = constant_value(self.value, self.result.type)
        return lambda: value


class Filled(Op):
    traits = PURE
    syntax = "attr-dict : type($result)"
    example = constants("i32", seven="7") + (
        f"%empty = $OP : {PAIR}\n"
        f"%pair = llvm.insertvalue %seven, %empty[0] : {PAIR}\n"
        f"%first = llvm.extractvalue %pair[0] : {PAIR}"
    )
    number: ClassVar[Callable[[ScalarType], Array]] = undefined  # a NaN or a strange integer, which shows if it is used
    result: Result

    def semantics(self) -> Evaluator:
        value = filled(self.result.type, type(self).number)
        return lambda: value


@llvm.op("mlir.undef")
class Undef(Filled):
    """A value that may be anything, to insert the real members into."""


@llvm.op("mlir.poison")
class Poison(Filled):
    """A value that nothing may depend on, to insert the real members into."""


@llvm.op("mlir.zero", spellings=["llvm.mlir.null"])
class Zero(Filled):
    """The value whose bits are all zero, such as the null pointer."""

    example = "%zeros = llvm.mlir.zero : vector<2xf32>"
    number = zero


class MovesWholeValues(RunsInLockstep):
    """It never looks inside a number or a vector, so it does not matter how many lanes those have."""

    def lockstep_semantics(self) -> Evaluator:
        evaluator = self.semantics()
        return lambda lanes, *operands: evaluator(*operands)


@llvm.op("freeze", PURE)
class Freeze(MovesWholeValues):
    """Its operand, or some fixed value if that is undefined."""

    syntax = "$operand attr-dict : type($operand)"
    example = constants("i32", seven="7") + "%same = llvm.freeze %seven : i32"
    operand: Operand
    result: Result

    def infer(self) -> Type:
        return self.operand.type

    def semantics(self) -> Evaluator:
        return numerics.same


@llvm.op("extractvalue", PURE)
class ExtractValue(MovesWholeValues):
    """A member of a struct or an array. Each further number goes one level deeper."""

    syntax = "$container$position attr-dict : type($container)"
    example = (
        f"%pair = llvm.mlir.constant([7 : i32, 1.5 : f32]) : {PAIR}\n%second = llvm.extractvalue %pair[1] : {PAIR}"
    )
    container: Operand[AggregateType]
    position: Ints
    result: Result

    def infer(self) -> Type:
        return member_type(self.container.type, self.position)

    def semantics(self) -> Evaluator:
        match self.position:
            case (index,):
                return itemgetter(index)
            case (outer, inner):
                return lambda container: container[outer][inner]
        return lambda container: reduce(getitem, self.position, container)


@llvm.op("insertvalue", PURE)
class InsertValue(MovesWholeValues):
    """A struct or an array like the given one, but for one member."""

    syntax = "$value, $container$position attr-dict : type($container)"
    example = Filled.example.replace("$OP", "llvm.mlir.zero")
    container: Operand[AggregateType]
    value: Operand
    position: Ints
    result: Result

    def infer(self) -> Type:
        return self.container.type

    def verify(self) -> None:
        self.require(self.position, "it needs a position, such as [0]")
        self.require_types([self.value], [member_type(self.container.type, self.position)], "the member")

    def semantics(self) -> Evaluator:
        return _inserter(self.position)


def _inserter(position: Sequence[int]) -> Callable[[Aggregate, RuntimeValue], Aggregate]:
    index, *deeper = position
    insert_deeper = _inserter(deeper) if deeper else None

    def insert(container: Aggregate, value: RuntimeValue) -> Aggregate:
        members = list(container)
        members[index] = insert_deeper(cast(Aggregate, members[index]), value) if insert_deeper else value
        return tuple(members)

    return insert
