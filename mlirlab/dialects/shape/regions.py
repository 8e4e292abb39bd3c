"""The shape ops that hold code."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.shape.dialect import example_of, shape
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    Array,
    Evaluator,
    Op,
    Operand,
    Operands,
    Region,
    Results,
    Type,
)
from mlirlab.runtime.values import Body, RuntimeValue

_ASSUMING = example_of("""%r = shape.assuming %w -> (index) {
  shape.assuming_yield %i : index
}""")
_REDUCE = example_of("""%r = shape.reduce(%a, %i) : tensor<2xindex> -> index {
^bb0(%dim: index, %extent: index, %count: index):
  %more = arith.muli %count, %extent : index
  shape.yield %more : index
}""")


@shape.op("assuming_yield")
class AssumingYield(Yielding):
    """Ends `shape.assuming`."""

    example = _ASSUMING


@shape.op("yield")
class Yield(Yielding):
    """Ends the body of `shape.reduce`."""

    example = _REDUCE


@shape.op("assuming", PURE | MAY_FAIL)
class Assuming(Op):
    """Runs code that relies on what a witness has checked."""

    syntax = "$witness Arrow($results) $body attr-dict"
    example = _ASSUMING
    terminator = AssumingYield
    implicit_terminator = True
    witness: Operand
    outputs: Results
    body: Region

    def verify(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        require_yields(self.body, (result.type for result in self.results))

    def semantics(self) -> Evaluator:
        def assume(holds: Array, body: Body) -> Sequence[RuntimeValue]:
            self.require(holds, "what it assumes does not hold")
            return body()

        return assume


@shape.op("reduce", PURE)
class Reduce(Op):
    """Folds the sizes of a shape. The body takes a dimension, its size, and the values so far."""

    syntax = "($sizes{? , $inits ?}) : type($sizes) Arrow($results) $body attr-dict"
    example = _REDUCE
    terminator = Yield
    sizes: Operand
    inits: Operands
    outputs: Results
    body: Region

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def verify(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args[2:], self.infer(), "the last arguments of the body")
        require_yields(self.body, self.infer())

    def semantics(self) -> Evaluator:
        def fold(sizes: Array, carried: Sequence[RuntimeValue], body: Body) -> Sequence[RuntimeValue]:
            for dim, size in enumerate(sizes):
                carried = body(np.int64(dim), size, *carried)
            return carried

        return fold
