"""Shardy's annotations, which say how JAX would spread tensors over devices. On one device they change nothing."""

from typing import Annotated

from mlirlab.ir import DECLARATION, PURE, STAYS_ON_HOST, Dialect, Evaluator, Op, Operand, Result, SymbolName, Type
from mlirlab.ir.kinds import AngledKind
from mlirlab.runtime.numerics import same

sdy = Dialect("sdy", traits=STAYS_ON_HOST)


_EXAMPLE = """
    sdy.mesh @mesh = <["x"=2]>
    func.func @main() -> tensor<4xf32> {
      %whole = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
      %spread = $OP %whole <@mesh, [{"x"}]> : tensor<4xf32>
      return %spread : tensor<4xf32>
    }
"""


@sdy.op("mesh", DECLARATION)
class Mesh(Op):
    """A grid of devices, with a name for each axis."""

    syntax = "$sym_name = $mesh attr-dict"
    example = _EXAMPLE.replace("$OP", "sdy.sharding_constraint")
    sym_name: SymbolName
    mesh: Annotated[str, AngledKind("#sdy.mesh")]


class Annotation(Op):
    traits = PURE
    syntax = "$operand $sharding attr-dict : type($operand)"
    example = _EXAMPLE
    operand: Operand
    sharding: Annotated[str, AngledKind("#sdy.sharding")]
    result: Result

    def infer(self) -> Type:
        return self.operand.type

    def semantics(self) -> Evaluator:
        return same


@sdy.op("sharding_constraint")
class ShardingConstraint(Annotation):
    """Returns its operand, and says how to spread it."""


@sdy.op("reshard")
class Reshard(Annotation):
    """Returns its operand, and spreads it in a new way."""
