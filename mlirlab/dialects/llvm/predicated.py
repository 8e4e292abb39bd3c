"""Reductions of some lanes of a vector, which is what a masked `vector.reduction` becomes."""

from functools import reduce
from typing import ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.dialects.families.lockstep import Lanes, NotInLockstep, RunsInLockstep
from mlirlab.dialects.llvm.dialect import constants, llvm
from mlirlab.dialects.llvm.twins import function_of
from mlirlab.ir import MAY_FAIL, PURE, REDUCES, Array, Evaluator, IntegerType, Operand, Result, VectorType, i1


def _example(type: str, start: str, lanes: str) -> str:
    return (
        constants(type, start=start)
        + constants(f"4x{type}", x=lanes)
        + constants("4xi1", mask="true, false, true, true")
        + constants("i32", length="3")
        + f'%result = "$OP"(%start, %x, %mask, %length) : ({type}, vector<4x{type}>, vector<4xi1>, i32) -> {type}'
    )


_TWO_NEGATIVE = _example("i32", "-9", "-3, 90, 21, -99")  # the least of them is not the greatest unsigned number


class PredicatedReduction(RunsInLockstep):
    """A lane is active if its mask is set and it is among the first `length`."""

    traits = PURE | MAY_FAIL | REDUCES
    combiner: ClassVar[type[Binary]]
    start: Operand
    vector: Operand[VectorType]
    mask: Operand[VectorType]
    length: Operand[IntegerType]
    result: Result

    def verify(self) -> None:
        type = self.vector.type
        self.require(isinstance(type.element, self.combiner.elements), f"it cannot combine {type.element}")
        self.require_types([self.start, self.result], [type.element] * 2, "the start and the result")
        fits = self.mask.type.shape == type.shape and self.mask.type.element == i1
        self.require(fits, f"{self.mask.type} is no mask for {type}")

    def semantics(self) -> Evaluator:
        combine = function_of(self.combiner, self.result.type)

        def fold(start: Array, vector: Array, mask: Array, length: Array) -> Array:
            if not 0 <= length <= len(vector):
                raise MLIRError(f"the length is {length}, but the vector has {len(vector)} lanes")
            return reduce(combine, vector[:length][mask[:length]], start)

        return fold

    def lockstep_semantics(self) -> Evaluator:
        combine = function_of(self.combiner, self.result.type)

        def fold(lanes: Lanes, total: Array, vector: Array, mask: Array, length: Array) -> Array:
            count = lanes.common(length)
            if not 0 <= count <= vector.shape[-1]:
                raise NotInLockstep
            for position in range(count):
                total = np.where(mask[..., position], combine(total, vector[..., position]), total)[()]
            return total

        return fold


class OfIntegers(PredicatedReduction):
    example = _example("i32", "7", "-3, 90, 21, -99")


class OfFloats(PredicatedReduction):
    example = _example("f32", "2.0", "-1.5, 30.0, 4.0, -40.0")


@llvm.op("intr.vp.reduce.add")
class PredicatedReduceAdd(OfIntegers):
    """The sum of a start and the active lanes."""

    combiner = arith.AddI


@llvm.op("intr.vp.reduce.mul")
class PredicatedReduceMul(OfIntegers):
    """The product of a start and the active lanes."""

    combiner = arith.MulI


@llvm.op("intr.vp.reduce.and")
class PredicatedReduceAnd(OfIntegers):
    """The bitwise and of a start and the active lanes."""

    combiner = arith.AndI


@llvm.op("intr.vp.reduce.or")
class PredicatedReduceOr(OfIntegers):
    """The bitwise or of a start and the active lanes."""

    combiner = arith.OrI


@llvm.op("intr.vp.reduce.xor")
class PredicatedReduceXOr(OfIntegers):
    """The bitwise exclusive or of a start and the active lanes."""

    combiner = arith.XOrI


@llvm.op("intr.vp.reduce.smax")
class PredicatedReduceSMax(OfIntegers):
    """The signed maximum of a start and the active lanes."""

    combiner = arith.MaxSI


@llvm.op("intr.vp.reduce.smin")
class PredicatedReduceSMin(OfIntegers):
    """The signed minimum of a start and the active lanes."""

    example = _TWO_NEGATIVE
    combiner = arith.MinSI


@llvm.op("intr.vp.reduce.umax")
class PredicatedReduceUMax(OfIntegers):
    """The unsigned maximum of a start and the active lanes."""

    example = _TWO_NEGATIVE
    combiner = arith.MaxUI


@llvm.op("intr.vp.reduce.umin")
class PredicatedReduceUMin(OfIntegers):
    """The unsigned minimum of a start and the active lanes."""

    combiner = arith.MinUI


@llvm.op("intr.vp.reduce.fadd")
class PredicatedReduceFAdd(OfFloats):
    """The sum of a start and the active lanes."""

    combiner = arith.AddF


@llvm.op("intr.vp.reduce.fmul")
class PredicatedReduceFMul(OfFloats):
    """The product of a start and the active lanes."""

    combiner = arith.MulF


@llvm.op("intr.vp.reduce.fmax")
class PredicatedReduceFMax(OfFloats):
    """The maximum, passing over NaNs, of a start and the active lanes."""

    combiner = arith.MaxNumF


@llvm.op("intr.vp.reduce.fmin")
class PredicatedReduceFMin(OfFloats):
    """The minimum, passing over NaNs, of a start and the active lanes."""

    combiner = arith.MinNumF
