"""Tensors that keep their contents from one op to the next. Each call from Python starts from their initial values."""

from typing import Annotated

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects.families import globals as family
from mlirlab.dialects.tosa.dialect import tosa
from mlirlab.dialects.tosa.tensor_ops import Tensor
from mlirlab.ir import (
    DYNAMIC,
    READS,
    STAYS_ON_HOST,
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Attribute,
    Evaluator,
    Op,
    Result,
    SymbolName,
    TensorType,
    Type,
    index,
)
from mlirlab.ir.attributes import attribute_data, attribute_type, constant_attribute, name_text
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.symbols import symbol_in
from mlirlab.ir.types import stored_type, types_agree
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable

_COUNTER = """
    tosa.variable @total = dense<[1, 2]> : tensor<2xi32>
    func.func @main() -> tensor<2xi32> {
      %before = tosa.variable_read @total : tensor<2xi32>
      %doubled = tosa.add %before, %before : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
      tosa.variable_write @total, %doubled : tensor<2xi32>
      %after = tosa.variable_read @total : tensor<2xi32>
      return %after : tensor<2xi32>
    }
"""
_OPEN = -1  # stands for DYNAMIC in var_shape


def _as_indices(sizes: tuple[int, ...]) -> Attribute:
    return constant_attribute(np.array(sizes, np.int64), TensorType((len(sizes),), index))


def _describe(state: OpState, type: Type | None) -> None:
    if not (isinstance(type, TensorType) and type.ranked):
        raise MLIRError(f"expected a variable to be a ranked tensor, found {type}")
    state.attributes.update(type=type.element, var_shape=_as_indices(tuple(max(size, _OPEN) for size in type.shape)))


@tosa.op("variable", STAYS_ON_HOST)
class Variable(family.Variable, CustomSyntax, Upgradable):
    """Declares a variable. To read one that has no value yet is an error."""

    example = _COUNTER
    var_shape: Annotated[tuple[int, ...], IntsKind(_as_indices)]  # `type` is that of one element
    initial_value: AnyAttr | None = None

    @property
    def tensor_type(self) -> TensorType:
        return TensorType(tuple(DYNAMIC if size == _OPEN else size for size in self.var_shape), self.type)

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.fields["sym_name"] = parser.symbol_name()
        state.attributes.update(parser.dictionary())
        if parser.accept("="):
            value = state.fields["initial_value"] = parser.attribute()
            _describe(state, attribute_type(value))
        else:
            parser.expect(":")
            _describe(state, parser.type())

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.rename("name", "sym_name")
        if isinstance(type := state.attributes.get("type"), TensorType):
            _describe(state, type)

    def print(self, printer: Printer) -> None:
        printer.words(f"@{name_text(self.sym_name)}")
        printer.words(printer.dictionary(self, ["sym_name", "type", "var_shape", "initial_value"]))
        value = self.initial_value
        printer.words(f": {self.tensor_type}" if value is None else f"= {printer.attribute_text(value)}")

    def verify(self) -> None:
        given = self.tensor_type if self.initial_value is None else attribute_type(self.initial_value)
        fits = given is not None and types_agree(stored_type(given), stored_type(self.tensor_type))
        self.require(fits, f"it is {self.tensor_type}, but its value is {given}")

    def initial(self) -> Array:
        if self.initial_value is None:
            raise CannotRun(f"@{self.sym_name} is read before it is written")
        return attribute_data(self.initial_value)


class VariableAccess(Op):
    traits = USES_RUN | STAYS_ON_HOST
    example = _COUNTER
    ir_names = {"variable": "name"}
    variable: SymbolName

    @property
    def target(self) -> Variable:
        """Until 2025, a variable could be declared in a function too."""
        for outer in self.ancestors():
            if isinstance(found := symbol_in(outer, self.variable), Variable):
                return found
        raise self.error(f"no tosa.variable is named @{self.variable}")

    def verify_symbols(self) -> None:
        (value,), declared = self.operands or self.results, self.target.tensor_type
        self.require(
            types_agree(stored_type(value.type), stored_type(declared)),
            f"@{self.variable} is {declared}, not {value.type}",
        )


@tosa.op("variable_read", READS, spellings=["tosa.variable.read"])
class VariableRead(VariableAccess):
    """The current contents of a variable."""

    syntax = "$variable attr-dict : type($result)"
    result: Result[TensorType]

    def semantics(self) -> Evaluator:
        return self.target.read


@tosa.op("variable_write", WRITES, spellings=["tosa.variable.write"])
class VariableWrite(VariableAccess):
    """Sets a variable."""

    syntax = "$variable attr-dict, $value : type($value)"
    value: Tensor

    def semantics(self) -> Evaluator:
        return self.target.write
