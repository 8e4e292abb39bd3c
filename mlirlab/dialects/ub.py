"""The ub dialect: undefined behaviour, said out loud."""

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import (
    NEVER_RETURNS,
    PURE,
    TERMINATOR,
    USES_RUN,
    AnyAttr,
    Array,
    Dialect,
    DialectAttr,
    Evaluator,
    Op,
    Result,
    ScalarType,
    TensorType,
    VectorType,
    scalar_of,
    shape_of,
)
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined

ub = Dialect("ub")


@ub.op("poison", PURE | USES_RUN)
class Poison(MakesEmpty):
    """A value that nothing may depend on, such as the padding of a read that is always in bounds."""

    syntax = "attr-dict {? <$value> ?} : type($result)"
    example = "%padding = ub.poison : f32"
    value: AnyAttr = DialectAttr("#ub.poison")
    result: Result

    def refusal(self) -> str | None:
        type = self.result.type
        is_numeric = isinstance(type, ScalarType | TensorType | VectorType) and type.is_static
        return None if is_numeric else f"there is no value to stand for a poison {type}"

    def semantics(self) -> Evaluator:
        element = scalar_of(self.result.type)
        sentinels = np.broadcast_to(np.array(undefined(element), element.dtype), shape_of(self.result.type))[()]

        def poison(run: Run) -> Array:
            contents = run.undefined.contents(self, element, sentinels)
            return contents if contents is sentinels else np.asarray(contents)[()]

        return poison


@ub.op("unreachable", TERMINATOR | NEVER_RETURNS)
class Unreachable(Op):
    """Ends a block that the program promises never to reach."""

    syntax = "attr-dict"
    example = """
          %true = arith.constant true
          cf.cond_br %true, ^done, ^never
        ^never:
          ub.unreachable
        ^done:
          %one = arith.constant 1 : i32
    """

    def semantics(self) -> Evaluator:
        def fail() -> None:
            raise MLIRError("the program got here, though it promised not to")

        return fail
