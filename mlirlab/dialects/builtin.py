"""The builtin dialect."""

from collections.abc import Callable
from functools import lru_cache, singledispatch

import numpy as np

from mlirlab.ir import (
    DECLARATION,
    ISOLATED,
    LANEWISE,
    NO_TERMINATOR,
    PURE,
    STAYS_ON_HOST,
    SYMBOL_TABLE,
    USES_RUN,
    Dialect,
    Evaluator,
    IndexType,
    IntegerType,
    MemRefType,
    Operands,
    Region,
    Results,
    ScalarType,
    Str,
    SymbolName,
    Type,
    VectorType,
    element_of,
    i64,
    index,
    scalar_of,
    shape_of,
)
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime.interfaces import ClaimsSizes
from mlirlab.runtime.numerics import bitcast, signed, wrap
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import ShortName

builtin = Dialect("builtin", traits=STAYS_ON_HOST)


@builtin.op("module", DECLARATION | ISOLATED | SYMBOL_TABLE | NO_TERMINATOR, spellings=["module"])
class ModuleOp(ShortName):
    """Holds functions, globals and other modules."""

    syntax = "{? $sym_name ?} attr-dict-with-keyword $body"
    example = "module @outer { func.func @main() { return } }"
    sym_name: SymbolName | None = None
    sym_visibility: Str | None = None
    body: Region

    def printed_name(self) -> str:
        return "builtin.module" if self.parent and not isinstance(self.parent, ModuleOp) else "module"

    def verify(self) -> None:
        self.require(len(self.body.blocks) == 1 and not self.body.args, "its body must be one block with no arguments")


@builtin.op("unrealized_conversion_cast", PURE | LANEWISE | USES_RUN, spellings=["unrealized_conversion_cast"])
class UnrealizedConversionCast(ClaimsSizes):
    """Stands where a half-done conversion changed a type. It runs if both types can hold the same value."""

    syntax = "Typed($inputs) to type($outputs) attr-dict"
    example = """
        %a = arith.constant -1 : i8
        %b = builtin.unrealized_conversion_cast %a : i8 to ui8
    """
    inputs: Operands
    outputs: Results

    def refusal(self) -> str | None:
        pairs = zip(self.inputs, self.outputs)
        if len(self.inputs) == len(self.outputs) and all(cast_between(a.type, b.type) for a, b in pairs):
            return None
        return "the two sides of this cast do not hold the same bits"

    def claims_sizes(self) -> bool:
        return not all(value.type.is_static for value in self.inputs)

    def semantics(self) -> Evaluator:
        casts = [cast for a, b in zip(self.inputs, self.outputs) if (cast := cast_between(a.type, b.type))]
        if len(casts) == 1:  # lowered loops are full of these
            (only,) = casts
            return lambda run, values: (only(run, values[0]),)
        return lambda run, values: [cast(run, value) for cast, value in zip(casts, values)]


Cast = Callable[..., RuntimeValue]
"""From the run and a value to that value in another type."""


@singledispatch
def cast_to(target: Type, source: Type) -> Cast | None:
    """A dialect registers how its own types stand for others, here and with `cast_from`."""
    return None


@singledispatch
def cast_from(source: Type, target: Type) -> Cast | None:
    return None


@lru_cache(maxsize=1024)
def cast_between(source: Type, target: Type) -> Cast | None:
    """None if a value of the one type is no value of the other."""
    if _same_bits(source, target):
        if element_of(source) == element_of(target) or {element_of(source), element_of(target)} == {index, i64}:
            return lambda run, value: value
        convert = bitcast(scalar_of(source), scalar_of(target))
        return lambda run, value: convert(value)
    return cast_to(target, source) or cast_from(source, target) or _lowering_cast(source, target)


def _lowering_cast(source: Type, target: Type) -> Cast | None:
    """An index may become an integer of any width, and a vector of rank 0 one of rank 1."""
    kinds = {type(element_of(source)), type(element_of(target))}
    if isinstance(source, MemRefType) or isinstance(target, MemRefType):
        return None
    if kinds == {IndexType, IntegerType} and shape_of(source) == shape_of(target):
        read, store = signed(scalar_of(source)), wrap(scalar_of(target))
        return lambda run, value: store(read(value))
    if not (isinstance(source, VectorType) and isinstance(target, VectorType) and source.size == target.size == 1):
        return None
    convert = cast_between(source.element, target.element)
    return None if convert is None else lambda run, value: convert(run, np.reshape(value, target.shape))


def _same_bits(source: Type, target: Type) -> bool:
    first, second = element_of(source), element_of(target)
    if not (isinstance(first, ScalarType) and isinstance(second, ScalarType)):
        return source == target
    alike = first == second or (first.width == second.width and {first.dtype.kind, second.dtype.kind} <= set("biu"))
    if isinstance(source, MemRefType) or isinstance(target, MemRefType):
        alike = first == second and type(source) is type(target)
    return alike and shapes_agree(shape_of(source), shape_of(target))
