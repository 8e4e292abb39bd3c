"""Questions about shapes, and witnesses that stand for their having been checked."""

import numpy as np

from mlirlab.dialects.shape.dialect import (
    WITNESS,
    Computation,
    are_broadcastable,
    are_equal,
    broadcast_shapes,
    example_of,
    require_equal,
    shape,
)
from mlirlab.ir import (
    PURE,
    WRITES,
    Array,
    Bool,
    Evaluator,
    Op,
    Operand,
    Result,
    Str,
    Type,
    i1,
)


@shape.op("shape_eq")
class ShapeEq(Computation):
    """Whether shapes are equal."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.shape_eq %a, %b : tensor<2xindex>, tensor<2xindex>")
    fixed = i1

    @staticmethod
    def function(*shapes: Array) -> np.bool_:
        return np.bool_(are_equal(shapes))


@shape.op("is_broadcastable")
class IsBroadcastable(Computation):
    """Whether shapes broadcast."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.is_broadcastable %a, %b : tensor<2xindex>, tensor<2xindex>")
    fixed = i1

    @staticmethod
    def function(*shapes: Array) -> np.bool_:
        return np.bool_(are_broadcastable(shapes))


@shape.op("cstr_broadcastable")
class CstrBroadcastable(Computation):
    """Fails unless shapes broadcast."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.cstr_broadcastable %a, %b : tensor<2xindex>, tensor<2xindex>")
    fixed = WITNESS

    @staticmethod
    def function(*shapes: Array) -> np.bool_:
        broadcast_shapes(shapes)
        return np.True_


@shape.op("cstr_eq")
class CstrEq(Computation):
    """Fails unless shapes are equal."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = example_of("%r = shape.cstr_eq %a, %a : tensor<2xindex>, tensor<2xindex>")
    fixed = WITNESS

    @staticmethod
    def function(*shapes: Array) -> np.bool_:
        require_equal(shapes)
        return np.True_


@shape.op("assuming_all")
class AssumingAll(Computation):
    """A witness that all these hold."""

    syntax = "$inputs attr-dict"
    example = example_of("%r = shape.assuming_all %w, %w")
    fixed = WITNESS

    @staticmethod
    def function(*witnesses: Array) -> np.bool_:
        return np.all(witnesses)


@shape.op("const_witness", PURE)
class ConstWitness(Op):
    """A witness whose outcome is known."""

    syntax = "$passing attr-dict"
    example = "%w = shape.const_witness true"
    passing: Bool
    result: Result

    def infer(self) -> Type:
        return WITNESS

    def semantics(self) -> Evaluator:
        return lambda: np.bool_(self.passing)


@shape.op("cstr_require", WRITES)
class CstrRequire(Op):
    """Fails with a message unless a condition holds."""

    syntax = "$pred, $msg attr-dict"
    example = example_of('%r = shape.cstr_require %p, "the batch must not be empty"')
    pred: Operand
    msg: Str
    result: Result

    def infer(self) -> Type:
        return WITNESS

    def semantics(self) -> Evaluator:
        def require(holds: Array) -> Array:
            self.require(holds, self.msg)
            return holds

        return require
