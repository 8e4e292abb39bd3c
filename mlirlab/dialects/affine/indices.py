"""Index arithmetic."""

from collections.abc import Sequence
from functools import reduce
from typing import ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.affine.dialect import affine, require_inputs
from mlirlab.dialects.families.shapes import Item
from mlirlab.dialects.families.subscripts import AffineArithmetic
from mlirlab.ir import (
    LANEWISE,
    MAY_FAIL,
    PURE,
    AffineExpr,
    Array,
    Evaluator,
    Flag,
    IndexType,
    Map,
    Mixed,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Type,
    index,
)

_SEVEN = "%i = arith.constant 7 : index"


class Evaluating(Op):
    """Evaluates a map, and picks one of its results."""

    traits = PURE | LANEWISE
    syntax = "AppliedMap($map, $inputs) attr-dict"
    pick: ClassVar[np.ufunc]
    inputs: Operands[IndexType]
    result: Result[IndexType]
    map: Map

    def infer(self) -> Type:
        return index

    def verify(self) -> None:
        require_inputs(self, self.map, self.inputs)
        self.require(self.map.results, "its map needs a result")

    def semantics(self) -> Evaluator:
        evaluate, pick = self.map.evaluate, type(self).pick
        return lambda inputs: np.int64(reduce(pick, evaluate(inputs)))


@affine.op("min")
class Min(Evaluating):
    """The least result of a map. Tiling uses it for the size of a tile, since the last may be partial."""

    example = f"{_SEVEN}\n%size = affine.min affine_map<(i) -> (4, 10 - i)>(%i)"
    pick = np.minimum


@affine.op("max")
class Max(Evaluating):
    """The greatest result of a map."""

    example = f"{_SEVEN}\n%start = affine.max affine_map<(i) -> (0, i - 8)>(%i)"
    pick = np.maximum


@affine.op("apply")
class Apply(Evaluating, AffineArithmetic):
    """The result of a map. `floordiv` rounds down and `mod` is never negative, as in Python."""

    example = f"{_SEVEN}\n%j = affine.apply affine_map<(i)[n] -> (i floordiv 2 + n)>(%i)[%i]"

    def verify(self) -> None:
        super().verify()
        self.require(len(self.map.results) == 1, f"its map must have one result, but has {len(self.map.results)}")

    def as_affine(self, operands: Sequence[AffineExpr]) -> AffineExpr:
        return self.map.results[0].substitute(operands, operands[self.map.dim_count :])

    def semantics(self) -> Evaluator:
        evaluate, dim_count = self.map.results[0].evaluate, self.map.dim_count
        return lambda inputs: np.int64(evaluate(inputs, inputs[dim_count:]))


class MixedRadix(Op):
    """Treats some indices as the digits of one number. The first digit's size may be left out."""

    traits = PURE | MAY_FAIL | LANEWISE
    basis: Mixed

    def require_basis(self, digits: int) -> None:
        count = len(self.basis)
        self.require(digits and digits - count in (0, 1), f"{plural(count, 'size')} cannot describe {digits} indices")
        self.require(all(size > 0 for size in self.basis if isinstance(size, int)), "each size must be positive")


def inner_sizes(basis: Sequence[Item], digits: int) -> Sequence[Item]:
    """The sizes of all digits but the first."""
    return basis[len(basis) - digits + 1 :]


@affine.op("delinearize_index")
class DelinearizeIndex(MixedRadix):
    """Splits a position in row-major order into an index per dimension."""

    syntax = "$linear into ($basis) attr-dict : type($indices)"
    example = f"{_SEVEN}\n%row, %column = affine.delinearize_index %i into (2, 5) : index, index"
    operand_order = ("linear",)
    linear: Operand[IndexType]
    indices: Results[IndexType]

    def infer(self) -> list[Type]:
        return [index] * len(self.results or self.basis)

    def verify(self) -> None:
        self.require_basis(len(self.results))

    def semantics(self) -> Evaluator:
        def split(rest: Array, basis: tuple[Array, ...]) -> list[Array]:
            digits = []
            for size in reversed(inner_sizes(basis, len(self.results))):
                if np.any(size <= 0):
                    raise MLIRError(f"each size must be positive, but one is {np.min(size)}")
                rest, digit = divmod(rest, size)
                digits.append(digit)
            return [rest, *reversed(digits)]

        return split


@affine.op("linearize_index")
class LinearizeIndex(MixedRadix):
    """The position in row-major order of an index per dimension."""

    syntax = "{? disjoint$disjoint ?} [$indices] by ($basis) attr-dict : type($result)"
    example = f"{_SEVEN}\n%j = arith.constant 2 : index\n%position = affine.linearize_index [%i, %j] by (8, 10) : index"
    operand_order = ("indices",)
    indices: Operands[IndexType]
    result: Result[IndexType]
    disjoint: Flag = False

    def infer(self) -> Type:
        return index

    def verify(self) -> None:
        self.require_basis(len(self.indices))

    def semantics(self) -> Evaluator:
        def join(digits: tuple[Array, ...], basis: tuple[Array, ...]) -> Array:
            position = digits[0]
            for digit, size in zip(digits[1:], inner_sizes(basis, len(digits))):
                position = position * size + digit
            return position

        return join
