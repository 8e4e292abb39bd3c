"""Updates of one element that no other thread can come between."""

from typing import Annotated

from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.memref.accesses import ElementAccess
from mlirlab.dialects.memref.combiners import CombinerKind, combiner, named_kind, require_combinable
from mlirlab.dialects.memref.dialect import MATRIX, MATRIX_AND_ONE, memref
from mlirlab.ir import (
    PURE,
    READS,
    TERMINATOR,
    USES_RUN,
    WRITES,
    Evaluator,
    FloatType,
    IntegerType,
    Op,
    Operand,
    Region,
    Result,
    Type,
)
from mlirlab.runtime import access
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.runtime.poison import MaybePoisoned, require_clean
from mlirlab.runtime.run import Run
from mlirlab.syntax import OpState, Upgradable


def _update(run: Run, op: Op, target: MemRef, indices: tuple[Index, ...], change: ArrayFunction) -> MaybePoisoned:
    old = access.read(run, op, target, indices)
    require_clean([old], "is updated")
    new = change(old)
    require_clean([new], "is stored", op)
    access.write(target, indices, new)
    return old


@memref.op("atomic_rmw", READS | WRITES | USES_RUN)
class AtomicRMW(ElementAccess, Upgradable):
    """Combines one element with a value, with no other thread in between. The result is what the element was."""

    syntax = "$kind $value, $memref[$indices] attr-dict : (type($value), type($memref)) -> type($result)"
    example = f"{MATRIX_AND_ONE}\n%old = memref.atomic_rmw addf %one, %m[%c1, %c1] : (f32, memref<4x6xf32>) -> f32"
    operand_order = ("value",)
    value: Operand[IntegerType | FloatType]
    result: Result
    kind: Annotated[str, CombinerKind()]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if "kind" in state.attributes and state.operands:
            state.attributes["kind"] = named_kind(state, state.attributes["kind"], state.operands[0].type)

    def infer(self) -> Type:
        return self.value.type

    def verify(self) -> None:
        super().verify()
        self.require_types([self.value], [self.memref.type.element], "the value")
        require_combinable(self, self.kind, self.value.type)

    def semantics(self) -> Evaluator:
        combine = combiner(self.kind, self.value.type)
        return lambda run, value, target, at: _update(run, self, target, at, lambda old: combine(old, value))


@memref.op("atomic_yield", PURE | TERMINATOR)
class AtomicYield(Op):
    """Gives the new value of the element that `memref.generic_atomic_rmw` updates."""

    syntax = "$value attr-dict : type($value)"
    example = f"""{MATRIX}
%old = memref.generic_atomic_rmw %m[%c1, %c1] : memref<4x6xf32> {{
^bb0(%x: f32):
  %doubled = arith.addf %x, %x : f32
  memref.atomic_yield %doubled : f32
}}"""
    value: Operand


@memref.op("generic_atomic_rmw", READS | WRITES | USES_RUN)
class GenericAtomicRMW(ElementAccess):
    """Replaces one element with what the region makes of it, with no other thread in between."""

    syntax = "$memref[$indices] : type($memref) $body attr-dict"
    example = AtomicYield.example
    terminator = AtomicYield
    result: Result
    body: Region

    def infer(self) -> Type:
        return self.memref.type.element

    def verify(self) -> None:
        super().verify()
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, [self.result.type], "the argument of the body")
        require_yields(self.body, [self.result.type])

    def semantics(self) -> Evaluator:
        return lambda run, target, at, body: _update(run, self, target, at, lambda old: body(old)[0])
