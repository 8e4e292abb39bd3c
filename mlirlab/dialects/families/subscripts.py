"""Subscripts as affine expressions of a loop's induction variable, which is what a dependence test works on."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.ir import WRITES, AffineExpr, AffineMap, IndexType, Op, Region, Value, monoid_of
from mlirlab.ir.affine import as_expr, symbol
from mlirlab.rewrite import constant_of

_FURTHEST_USE = 16  # ops
_LONGEST_EXPRESSION = 200  # characters; chains of products grow quickly
_LARGEST_COEFFICIENT = 2**32  # with a larger one, two iterations might wrap around to one subscript


class ArrayReference(NamedTuple):
    """`buffer[map(inputs)]`"""

    buffer: Value
    map: AffineMap
    inputs: Sequence[Value]


class LoadOrStore(Op):
    """Reads, or else writes, one element of a memref, and has no other effect."""

    @abstractmethod
    def reference(self) -> ArrayReference:
        """Which element."""


def is_used_at_once(load: Op) -> bool:
    """Whether only sums, products and the like use its result, before anything is written. It then needs no copy."""
    waiting, op = set(load.result.users), load.next
    for _ in range(_FURTHEST_USE):
        if op is None or op.regions or op.own_effects() & WRITES or (op in waiting and not monoid_of(op)):
            break
        waiting.discard(op)
        op = op.next
    return not waiting


class AffineArithmetic(Op):
    """On indices, its result is an affine expression of its operands."""

    @abstractmethod
    def as_affine(self, operands: Sequence[AffineExpr]) -> AffineExpr:
        """Its result, given an expression for each operand."""


class Subscripts:
    """The indices in a loop's body. Symbol 0 is the induction variable; the others are values that are not affine."""

    def __init__(self, body: Region, induction_variable: Value) -> None:
        self._body = body
        self._symbols = [induction_variable]
        self._expressions = {induction_variable: symbol(0)}
        for op in body.walk():
            if isinstance(op, AffineArithmetic) and isinstance(op.result.type, IndexType):
                expression = op.as_affine([self._expression(operand) for operand in op.operands])
                if len(str(expression)) <= _LONGEST_EXPRESSION:
                    self._expressions[op.result] = expression

    def independent_axis(self, references: Sequence[ArrayReference]) -> int | None:
        """A dimension, counted from the last, which proves that the loop carries no dependence between these.

        All have the subscript `c * i + invariant` there, so the dependence distance is 0: the strong SIV test.
        """
        by_axis = list(zip(*map(self._subscripts, references)))
        for axis, subscripts in enumerate(reversed(by_axis)):
            if len(set(subscripts)) == 1 and self._is_injective(subscripts[0]):
                return axis
        return None

    def _subscripts(self, reference: ArrayReference) -> list[AffineExpr]:
        inputs = [self._expression(value) for value in reference.inputs]
        return [as_expr(result) for result in reference.map.evaluate(inputs)]

    def _expression(self, value: Value) -> AffineExpr:
        if value not in self._expressions:
            number = constant_of(value)
            if number is None:
                self._expressions[value] = symbol(len(self._symbols))
                self._symbols.append(value)
            else:
                self._expressions[value] = as_expr(int(number))
        return self._expressions[value]

    def _is_injective(self, subscript: AffineExpr) -> bool:
        coefficient = subscript.coefficient(0, "s")
        offset = subscript - symbol(0) * coefficient
        is_invariant = not any(self._body.defines(self._symbols[used.position]) for used in offset.variables())
        return is_invariant and 0 < abs(coefficient) < _LARGEST_COEFFICIENT
