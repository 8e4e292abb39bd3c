"""What the globals of `util` and `ml_program` share. Each call from Python starts from their initial values."""

from typing import ClassVar

from mlirlab.ir import DECLARATION, Flag, Op, Str, Symbol, SymbolName, TypeAttr
from mlirlab.ir.attributes import Attribute, attribute_type
from mlirlab.ir.symbols import lookup
from mlirlab.ir.types import types_agree
from mlirlab.runtime.run import Run, RunState
from mlirlab.runtime.values import RuntimeValue


class Globals(RunState):
    def __init__(self) -> None:
        self.values: dict[Op, RuntimeValue] = {}  # by the op that declares each


class Variable(Op):
    traits = DECLARATION
    sym_name: SymbolName
    type: TypeAttr
    sym_visibility: Str | None = None
    is_mutable: Flag = False

    def initial(self) -> RuntimeValue:
        raise NotImplementedError

    def verify_value(self, value: Attribute | None) -> None:
        given = None if value is None else attribute_type(value)
        self.require(given is None or types_agree(given, self.type), f"it is {self.type}, but its value is {given}")

    def read(self, run: Run) -> RuntimeValue:
        values = run.state(Globals).values
        if self not in values:
            values[self] = self.initial()
        return values[self]

    def write(self, run: Run, value: RuntimeValue) -> None:
        run.state(Globals).values[self] = value


class VariableAccess(Op):
    ir_names = {"variable": "global"}
    declared_by: ClassVar[type[Variable]]
    variable: Symbol

    @property
    def target(self) -> Variable:
        found = lookup(self, self.variable)
        if not isinstance(found, self.declared_by):
            raise self.error(f"{self.variable} is not a {self.declared_by.name}")
        return found
