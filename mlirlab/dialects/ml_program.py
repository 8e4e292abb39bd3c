"""The globals of the ml_program dialect, in which torch-mlir keeps state such as a random seed."""

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.families.globals import Variable, VariableAccess
from mlirlab.ir import (
    PURE,
    READS,
    STAYS_ON_HOST,
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Dialect,
    DialectAttr,
    Evaluator,
    Operand,
    Result,
)
from mlirlab.ir.attributes import attribute_data

ml_program = Dialect("ml_program", traits=STAYS_ON_HOST)
ml_program.not_modelled("func return subgraph output token global_load_graph global_store_graph")

_COUNTER = """
    ml_program.global private @step(dense<1> : tensor<i64>) : tensor<i64>
    ml_program.global private mutable @count(dense<0> : tensor<i64>) : tensor<i64>
    func.func @main() -> tensor<i64> {
      %step = ml_program.global_load_const @step : tensor<i64>
      %count = ml_program.global_load @count : tensor<i64>
      %next = arith.addi %count, %step : tensor<i64>
      ml_program.global_store @count = %next : tensor<i64>
      return %next : tensor<i64>
    }
"""


@ml_program.op("global")
class Global(Variable):
    """A variable of the module. Each call from Python starts from its initial value."""

    syntax = "Visibility($sym_visibility) {? mutable$is_mutable ?} $sym_name{? ($value) ?} : $type attr-dict"
    example = _COUNTER
    value: AnyAttr | None = None

    def complete(self) -> None:
        self.sym_visibility = self.sym_visibility or "public"

    def verify(self) -> None:
        self.require(self.is_mutable or self.value is not None, "one that is not mutable needs an initial value")
        self.verify_value(self.value)

    def initial(self) -> Array:
        if self.value is None or isinstance(self.value, DialectAttr):
            raise CannotRun(f"@{self.sym_name} is read, but the text gives it no value")
        return attribute_data(self.value)


class GlobalAccess(VariableAccess):
    declared_by = Global

    def verify_symbols(self) -> None:
        (value,) = self.operands or self.results
        self.require(value.type == self.target.type, f"{self.variable} is {self.target.type}, not {value.type}")


class Loading(GlobalAccess):
    syntax = "$variable : type($result) attr-dict"
    example = _COUNTER
    result: Result

    def semantics(self) -> Evaluator:
        return self.target.read


@ml_program.op("global_load", READS | USES_RUN)
class GlobalLoad(Loading):
    """The current value of a global."""


@ml_program.op("global_load_const", PURE | USES_RUN)
class GlobalLoadConst(Loading):
    """The value of a global that never changes."""

    def verify_symbols(self) -> None:
        super().verify_symbols()
        self.require(not self.target.is_mutable, f"{self.variable} is mutable", hint="use ml_program.global_load")


@ml_program.op("global_store", WRITES | USES_RUN)
class GlobalStore(GlobalAccess):
    """Sets a global."""

    syntax = "$variable = $value : type($value) attr-dict"
    example = _COUNTER
    value: Operand

    def verify_symbols(self) -> None:
        super().verify_symbols()
        self.require(self.target.is_mutable, f"{self.variable} is not mutable")

    def semantics(self) -> Evaluator:
        return self.target.write
