"""Intrinsics that combine the lanes of a vector. Where the order shows in the result, it is ascending."""

from functools import reduce
from typing import ClassVar

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.dialects.families.lockstep import RunsInLockstep
from mlirlab.dialects.llvm.dialect import FastMath, constants, intrinsic_example, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.twins import function_of
from mlirlab.ir import PURE, REDUCES, Evaluator, FloatType, Operand, Result, Type, VectorType


class Reduction(RunsInLockstep):
    traits = PURE | REDUCES
    combiner: ClassVar[type[Binary]]
    vector: Operand[VectorType]
    result: Result

    def infer(self) -> Type:
        return self.vector.type.element

    def verify(self) -> None:
        self.require(isinstance(self.result.type, self.combiner.elements), f"it cannot combine {self.result.type}")

    def semantics(self) -> Evaluator:
        combine = function_of(self.combiner, self.result.type)
        return lambda vector: reduce(combine, vector)

    def lockstep_semantics(self) -> Evaluator:
        fold = self.semantics()
        return lambda lanes, *operands: fold(*operands[:-1], np.moveaxis(operands[-1], -1, 0))


class IntegerReduction(Reduction):
    other_syntax = (intrinsic_syntax("vector"),)
    example = intrinsic_example("4xi8", "i8", x="-7, 13, 21, -99")


class FloatReduction(Reduction):
    syntax = intrinsic_syntax("vector")
    example = intrinsic_example("3xf32", "f32", x="7.5, 0x7FC00000, -1.0") + (
        "\n" + constants("2xf32", y="2.0, 3.0") + "%other = $OP(%y) : (vector<2xf32>) -> f32"
    )
    fastmathFlags: FastMath = "none"


class Accumulation(Reduction):
    other_syntax = (intrinsic_syntax("start", "vector"),)
    example = (
        constants("f32", start="2.0")
        + constants("3xf32", x="1.5, 3.0, -4.0")
        + '%result = "$OP"(%start, %x) : (f32, vector<3xf32>) -> f32'
    )
    operand_order = ("start", "vector")
    start: Operand[FloatType]
    fastmathFlags: FastMath = "none"

    def verify(self) -> None:
        self.require_types([self.start], [self.result.type], "the start")

    def semantics(self) -> Evaluator:
        combine = function_of(self.combiner, self.result.type)
        return lambda start, vector: reduce(combine, vector, start)


@llvm.op("intr.vector.reduce.add")
class ReduceAdd(IntegerReduction):
    """The sum of the lanes."""

    combiner = arith.AddI


@llvm.op("intr.vector.reduce.mul")
class ReduceMul(IntegerReduction):
    """The product of the lanes."""

    combiner = arith.MulI


@llvm.op("intr.vector.reduce.and")
class ReduceAnd(IntegerReduction):
    """The bitwise and of the lanes."""

    combiner = arith.AndI


@llvm.op("intr.vector.reduce.or")
class ReduceOr(IntegerReduction):
    """The bitwise or of the lanes."""

    combiner = arith.OrI


@llvm.op("intr.vector.reduce.xor")
class ReduceXOr(IntegerReduction):
    """The bitwise exclusive or of the lanes."""

    combiner = arith.XOrI


@llvm.op("intr.vector.reduce.smax")
class ReduceSMax(IntegerReduction):
    """The greatest lane, as signed."""

    combiner = arith.MaxSI


@llvm.op("intr.vector.reduce.smin")
class ReduceSMin(IntegerReduction):
    """The least lane, as signed."""

    combiner = arith.MinSI


@llvm.op("intr.vector.reduce.umax")
class ReduceUMax(IntegerReduction):
    """The greatest lane, as unsigned."""

    combiner = arith.MaxUI


@llvm.op("intr.vector.reduce.umin")
class ReduceUMin(IntegerReduction):
    """The least lane, as unsigned."""

    combiner = arith.MinUI


@llvm.op("intr.vector.reduce.fmax")
class ReduceFMax(FloatReduction):
    """The greatest lane that is not NaN."""

    combiner = arith.MaxNumF


@llvm.op("intr.vector.reduce.fmin")
class ReduceFMin(FloatReduction):
    """The least lane that is not NaN."""

    combiner = arith.MinNumF


@llvm.op("intr.vector.reduce.fmaximum")
class ReduceFMaximum(FloatReduction):
    """The greatest lane; NaN if any is."""

    combiner = arith.MaximumF


@llvm.op("intr.vector.reduce.fminimum")
class ReduceFMinimum(FloatReduction):
    """The least lane; NaN if any is."""

    combiner = arith.MinimumF


@llvm.op("intr.vector.reduce.fadd")
class ReduceFAdd(Accumulation):
    """Adds each lane in turn to a start."""

    combiner = arith.AddF


@llvm.op("intr.vector.reduce.fmul")
class ReduceFMul(Accumulation):
    """Multiplies a start by each lane in turn."""

    combiner = arith.MulF
