"""Shardy's annotations, which say how JAX would spread tensors over devices. On one device they change nothing."""

from typing import Annotated

from mlirlab.ir import DECLARATION, PURE, STAYS_ON_HOST, Dialect, Evaluator, Op, Operand, Result, SymbolName, Type
from mlirlab.ir.kinds import AngledKind
from mlirlab.runtime.numerics import same

sdy = Dialect("sdy", traits=STAYS_ON_HOST)


def _example(name: str) -> str:
    return f"""
        sdy.mesh @mesh = <["x"=2]>
        func.func @main() -> tensor<4xf32> {{
          %ones = stablehlo.constant dense<1.0> : tensor<4xf32>
          %spread = sdy.{name} %ones <@mesh, [{{"x"}}]> : tensor<4xf32>
          return %spread : tensor<4xf32>
        }}
    """


@sdy.op("mesh", DECLARATION)
class Mesh(Op):
    """A grid of devices, with a name for each axis."""

    syntax = "$sym_name = $mesh attr-dict"
    example = _example("sharding_constraint")
    sym_name: SymbolName
    mesh: Annotated[str, AngledKind("#sdy.mesh")]


class Annotation(Op):
    traits = PURE
    syntax = "$operand $sharding attr-dict : type($operand)"
    operand: Operand
    sharding: Annotated[str, AngledKind("#sdy.sharding")]
    result: Result

    def infer(self) -> Type:
        return self.operand.type

    def semantics(self) -> Evaluator:
        return same


ShardingConstraint, Reshard = (
    sdy.member(Annotation, name, f"Returns its operand, and {purpose}.", example=_example(name))
    for name, purpose in (("sharding_constraint", "says how to spread it"), ("reshard", "spreads it in a new way"))
)
