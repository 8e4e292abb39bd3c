"""Globals. Each call from Python starts with their initial values, and runs the initializers."""

from collections.abc import Callable

import numpy as np

from mlirlab.dialects.families.globals import Variable, VariableAccess
from mlirlab.dialects.util.dialect import util
from mlirlab.dialects.util.functions import INITIALIZED
from mlirlab.ir import (
    DECLARATION,
    PURE,
    READS,
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    DialectAttr,
    Evaluator,
    Flag,
    Function,
    Op,
    OpaqueType,
    Operand,
    Result,
    ScalarType,
    ShapedType,
    Type,
    scalar_of,
)
from mlirlab.ir.attributes import attribute_data, attribute_type, name_text
from mlirlab.ir.registry import OpClass
from mlirlab.ir.symbols import lookup
from mlirlab.ir.types import types_agree
from mlirlab.runtime.interfaces import ClaimsSizes
from mlirlab.runtime.undefined import undefined
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer

_INDIRECT = """
    util.global private mutable @count = 1 : i32
    util.func public @main() -> i32 {
      %address = util.global.address @count : !util.ptr<i32>
      %count = util.global.load.indirect %address : !util.ptr<i32> -> i32
      util.global.store.indirect %count, %address : i32 -> !util.ptr<i32>
      util.return %count : i32
    }
"""


def _global_op(name: str, traits: int) -> Callable[[OpClass], OpClass]:
    return util.op(name, traits, spellings=[f"iree_input.{name}"])


@_global_op("global", DECLARATION)
class Global(Variable, CustomSyntax):
    """A variable of the module, such as a model's weights."""

    example = INITIALIZED
    initial_value: AnyAttr | None = None
    inlining_policy: AnyAttr | None = None

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        if parser.token in ("public", "private", "nested"):
            state.fields["sym_visibility"] = parser.advance()
        state.fields.update(is_mutable=parser.accept("mutable"), sym_name=parser.symbol_name())
        state.attributes.update(parser.dictionary())
        type = parser.type() if parser.accept(":") else None
        if parser.accept("="):
            state.fields["initial_value"] = parser.attribute()
            type = type or attribute_type(state.fields["initial_value"])
        if type is None:
            raise parser.expected("its type, as in ': f32', or its value, as in '= 1.0 : f32'")
        state.fields["type"] = type

    def print(self, printer: Printer) -> None:
        printer.words(self.sym_visibility or "", "mutable" * self.is_mutable, f"@{name_text(self.sym_name)}")
        shown = [name for name in self.schema.fields if name != "inlining_policy"]
        printer.words(printer.properties(self, shown), printer.dictionary(self, self.schema.fields))
        implied = None if self.initial_value is None else attribute_type(self.initial_value)
        printer.words("" if implied == self.type else f": {self.type}")
        printer.words("" if self.initial_value is None else f"= {printer.attribute_text(self.initial_value)}")

    def verify(self) -> None:
        self.verify_value(self.initial_value)

    def initial(self) -> Array | None:
        value, type = self.initial_value, self.type
        if not isinstance(type, ScalarType | ShapedType):
            return None
        if isinstance(value, DialectAttr) and value.name == "#util.uninitialized":
            element = undefined(scalar_of(type))
            return np.broadcast_to(element, type.shape) if isinstance(type, ShapedType) else element
        if value is None:
            self.require(isinstance(type, ScalarType), f"@{self.sym_name} is read before it is given a value")
            return np.zeros((), type.dtype)[()]
        return attribute_data(value)


class GlobalAccess(VariableAccess):
    declared_by = Global

    def require_type(self, type: Type) -> None:
        declared = self.target.type
        self.require(types_agree(type, declared), f"{self.variable} is {declared}, not {type}")


@_global_op("global.load", READS | USES_RUN)
class GlobalLoad(GlobalAccess, ClaimsSizes):
    """The current value of a global."""

    syntax = "{? immutable $is_immutable ?} $variable attr-dict : type($result)"
    example = INITIALIZED
    is_immutable: Flag = False
    result: Result

    def verify_symbols(self) -> None:
        self.require_type(self.result.type)

    def claims_sizes(self) -> bool:
        return self.result.type != self.target.type

    def semantics(self) -> Evaluator:
        return self.target.read


@_global_op("global.store", WRITES | USES_RUN)
class GlobalStore(GlobalAccess):
    """Sets a global."""

    syntax = "$value, $variable attr-dict : type($value)"
    example = INITIALIZED
    value: Operand

    def verify_symbols(self) -> None:
        self.require_type(self.value.type)
        function = next(op for op in self.ancestors() if op.has(DECLARATION))
        may_initialize = not (isinstance(function, Function) and function.is_public)
        self.require(self.target.is_mutable or may_initialize, f"{self.variable} is not mutable")

    def semantics(self) -> Evaluator:
        return self.target.write


@_global_op("global.address", PURE)
class GlobalAddress(GlobalAccess):
    """A pointer to a global."""

    syntax = "{? immutable $is_immutable ?} $variable attr-dict : type($result)"
    example = _INDIRECT
    is_immutable: Flag = False
    result: Result[OpaqueType]

    def verify_symbols(self) -> None:
        lookup(self, self.variable)

    def semantics(self) -> Evaluator:
        target = self.target
        return lambda: target


@_global_op("global.load.indirect", READS | USES_RUN)
class GlobalLoadIndirect(Op):
    """The current value of the global that a pointer points to."""

    syntax = "{? immutable $is_immutable ?} $pointer attr-dict : type($pointer) -> type($result)"
    example = _INDIRECT
    pointer: Operand[OpaqueType]
    is_immutable: Flag = False
    result: Result

    def semantics(self) -> Evaluator:
        return lambda run, pointer: _pointee(self, pointer, self.result.type).read(run)


@_global_op("global.store.indirect", WRITES | USES_RUN)
class GlobalStoreIndirect(Op):
    """Sets the global that a pointer points to."""

    syntax = "$value, $pointer attr-dict : type($value) -> type($pointer)"
    example = _INDIRECT
    value: Operand
    pointer: Operand[OpaqueType]

    def semantics(self) -> Evaluator:
        return lambda run, value, pointer: _pointee(self, pointer, self.value.type).write(run, value)


def _pointee(op: Op, pointer: object, type: Type) -> Global:
    if not isinstance(pointer, Global) or not types_agree(pointer.type, type):
        raise op.error(f"it does not point to a {type}")
    return pointer
