"""Ops that apply one scalar function to scalars, or to every element of tensors or vectors."""

from typing import Annotated, ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import (
    ELEMENTWISE,
    PURE,
    Array,
    Combiner,
    Enum,
    Evaluator,
    FloatType,
    HasFormula,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Result,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    Value,
    VectorType,
    element_of,
    i32,
    scalar_of,
    shape_of,
)
from mlirlab.ir.kinds import AngledKind
from mlirlab.ir.values import defined_here
from mlirlab.runtime.numerics import ArrayFunction

Like = ScalarType | TensorType | VectorType
FastMath = Annotated[str, AngledKind("#arith.fastmath")]
FLOATS: tuple[type[Type], ...] = (FloatType,)
INTEGERS = (IntegerType, IndexType)
Rounding = Annotated[str, Enum("to_nearest_even downward upward toward_zero to_nearest_away", i32)]
ROUNDING = "{? $roundingmode ?}"
FASTMATH = "{? fastmath$fastmath ?}"


class Elementwise(HasFormula):
    """A subclass sets `function`, or overrides `evaluator` if the function depends on the types.

    `function` is always read from the class, so a plain function needs no `staticmethod`.
    """

    traits = PURE | ELEMENTWISE
    elements: ClassVar[tuple[type[Type], ...]] = (ScalarType,)  # what the operands may hold
    function: ClassVar[ArrayFunction]

    @property
    def element(self) -> ScalarType:
        """The element type of the first operand."""
        return scalar_of(self.operands[0].type)

    def verify(self) -> None:
        self.require_elements(self.operands[0], self.elements)
        self.require_types(self.operands, [self.operands[0].type] * len(self.operands), "the operands")

    def require_elements(self, value: Value, allowed: tuple[type[Type], ...]) -> None:
        element = element_of(value.type)
        if not isinstance(element, allowed) or (isinstance(element, IntegerType) and element.sign):
            wanted = " or ".join("a signless integer" if cls is IntegerType else cls.noun for cls in allowed)
            if value.owner is self:
                raise self.error(f"expected its result to be {wanted}, found {value.type}")
            raise self.error(
                f"expected {wanted}, but {value} is {value.type}", defined_here(value), hint=self.hint(element)
            )

    def hint(self, element: Type) -> str | None:
        """What to use on elements of another type."""
        return None

    def require_same_shape(self, first: Value, second: Value) -> None:
        are_scalars = not isinstance(first.type, ShapedType) and not isinstance(second.type, ShapedType)
        same_kind = are_scalars or type(first.type) is type(second.type)
        if not same_kind or shape_of(first.type) != shape_of(second.type):
            raise self.error(f"{first.type} and {second.type} must have the same shape")

    def evaluator(self) -> Evaluator:
        return type(self).function

    def semantics(self) -> Evaluator:
        evaluator = self.evaluator()
        dynamic = [isinstance(value.type, TensorType) and not value.type.is_static for value in self.operands]
        return with_equal_shapes(evaluator) if sum(dynamic) > 1 else evaluator


def with_equal_shapes(evaluator: Evaluator) -> Evaluator:
    """NumPy would broadcast a size of 1 where MLIR requires equal sizes."""

    def checked(*operands: Array) -> object:
        shapes = {operand.shape for operand in operands if isinstance(operand, np.ndarray | np.generic)}
        if len(shapes) > 1:
            found = " and ".join(str(list(shape)) for shape in sorted(shapes))
            raise MLIRError(f"the operands must have one shape, but have {found}")
        return evaluator(*operands)

    return checked


class Unary(Elementwise):
    syntax = "$operand attr-dict : type($operand)"
    operand: Operand[Like]
    result: Result[Like]

    def infer(self) -> Type:
        return self.operand.type


class Binary(Elementwise, Combiner):
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs)"
    lhs: Operand[Like]
    rhs: Operand[Like]
    result: Result[Like]

    def infer(self) -> Type:
        return self.lhs.type


class FloatUnary(Unary):
    syntax = f"$operand {FASTMATH} attr-dict : type($operand)"
    elements = FLOATS
    fastmath: FastMath = "none"


class RoundsToNearest(Op):
    """Since LLVM 23 it may name a rounding mode."""

    roundingmode: Rounding = "to_nearest_even"

    def refusal(self) -> str | None:
        return None if self.roundingmode == "to_nearest_even" else "only rounding to nearest even is supported"


class FloatBinary(Binary):
    syntax = f"$lhs, $rhs {FASTMATH} attr-dict : type($lhs, $rhs)"
    elements = FLOATS
    fastmath: FastMath = "none"
