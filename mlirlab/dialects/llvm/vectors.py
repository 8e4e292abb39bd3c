"""The ops that move the lanes of vectors."""

from operator import itemgetter

import numpy as np

from mlirlab.dialects.families.lockstep import Lanes, NotInLockstep, RunsInLockstep
from mlirlab.dialects.llvm.dialect import both_members, constants, intrinsic_example, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.types import StructType
from mlirlab.ir import (
    PURE,
    Array,
    Evaluator,
    Int,
    IntegerType,
    Ints32,
    Op,
    Operand,
    Result,
    Type,
    VectorType,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.undefined import undefined

ROW = constants("4xf32", row="1.0, 2.0, 3.0, 4.0")
_LANE = constants("i32", lane="2")
_HALVES = "!llvm.struct<(vector<2xi32>, vector<2xi32>)>"


@llvm.op("extractelement", PURE)
class ExtractElement(RunsInLockstep):
    """One lane of a vector."""

    syntax = "$vector[$position : type($position)] attr-dict : type($vector)"
    example = ROW + _LANE + "%three = llvm.extractelement %row[%lane : i32] : vector<4xf32>"
    vector: Operand[VectorType]
    position: Operand[IntegerType]
    result: Result

    def infer(self) -> Type:
        return self.vector.type.element

    def semantics(self) -> Evaluator:
        count, poison = self.vector.type.size, undefined(scalar_of(self.result.type))
        return lambda vector, position: vector[int(position)] if 0 <= position < count else poison

    def lockstep_semantics(self) -> Evaluator:
        return lambda lanes, vector, position: vector[..., _common_position(lanes, position, vector)][()]


@llvm.op("insertelement", PURE)
class InsertElement(RunsInLockstep):
    """A vector like the given one, but for one lane."""

    syntax = "$value, $vector[$position : type($position)] attr-dict : type($vector)"
    example = (
        ROW
        + _LANE
        + constants("f32", nine="9.0")
        + "%new = llvm.insertelement %nine, %row[%lane : i32] : vector<4xf32>"
    )
    vector: Operand[VectorType]
    value: Operand
    position: Operand[IntegerType]
    result: Result

    def infer(self) -> Type:
        return self.vector.type

    def verify(self) -> None:
        self.require_types([self.value], [self.vector.type.element], "the new lane")

    def semantics(self) -> Evaluator:
        count, poison = self.vector.type.size, undefined(scalar_of(self.result.type))

        def insert(vector: np.ndarray, value: Array, position: Array) -> Array:
            if not 0 <= position < count:
                return np.full_like(vector, poison)
            result = vector.copy()
            result[int(position)] = value
            return result

        return insert

    def lockstep_semantics(self) -> Evaluator:
        def insert(lanes: Lanes, vector: Array, value: Array, position: Array) -> Array:
            result = np.empty(np.broadcast(vector, np.asarray(value)[..., None]).shape, vector.dtype)
            result[...] = vector
            result[..., _common_position(lanes, position, vector)] = value
            return result

        return insert


def _common_position(lanes: Lanes, position: Array, vector: Array) -> int:
    common = int(lanes.common(position))
    if not 0 <= common < vector.shape[-1]:
        raise NotInLockstep
    return common


@llvm.op("shufflevector", PURE)
class ShuffleVector(RunsInLockstep):
    """Picks lanes from two vectors laid end to end. A lane whose number is -1 may hold anything."""

    syntax = "$v1, $v2 $mask attr-dict : type($v1, $v2)"
    example = constants("2xi32", a="1, 2", b="3, 4") + "%c = llvm.shufflevector %a, %b [3, 0, 0] : vector<2xi32>"
    v1: Operand[VectorType]
    v2: Operand[VectorType]
    mask: Ints32
    result: Result

    def infer(self) -> Type:
        return self.v1.type.with_shape([len(self.mask)])

    def verify(self) -> None:
        self.require_types([self.v2], [self.v1.type], "the second vector")
        count = 2 * self.v1.type.size
        self.require(all(-1 <= lane < count for lane in self.mask), f"each lane must be between -1 and {count - 1}")

    def semantics(self) -> Evaluator:
        picked = np.array(self.mask, np.intp)
        if picked.max(initial=0) < self.v1.type.size:
            return lambda v1, v2: v1[picked]
        return lambda v1, v2: np.concatenate((v1, v2))[picked]

    def lockstep_semantics(self) -> Evaluator:
        picked = np.array(self.mask, np.intp)
        if picked.max(initial=0) < self.v1.type.size:
            return lambda lanes, v1, v2: v1.take(picked, axis=-1)
        return lambda lanes, v1, v2: np.concatenate(np.broadcast_arrays(v1, v2), axis=-1).take(picked, axis=-1)


@llvm.op("intr.stepvector", PURE, spellings=["llvm.intr.experimental.stepvector"])
class StepVector(Op):
    """The vector 0, 1, 2 and so on."""

    syntax = "attr-dict : type($result)"
    example = "%steps = llvm.intr.stepvector : vector<4xi32>"
    result: Result[VectorType]

    def semantics(self) -> Evaluator:
        steps = numerics.wrap(scalar_of(self.result.type))(np.arange(self.result.type.size))
        return lambda: steps


@llvm.op("intr.get.active.lane.mask", PURE)
class GetActiveLaneMask(Op):
    """True in lane i if `base + i` is below `limit`, as unsigned."""

    syntax = "$base, $limit attr-dict : type($base), type($limit) to type($result)"
    example = (
        constants("i32", base="5", limit="7")
        + "%mask = llvm.intr.get.active.lane.mask %base, %limit : i32, i32 to vector<4xi1>"
    )
    base: Operand[IntegerType]
    limit: Operand[IntegerType]
    result: Result[VectorType]

    def semantics(self) -> Evaluator:
        read, lanes = numerics.unsigned(self.base.type), np.arange(self.result.type.size)
        return lambda base, limit: lanes < int(read(limit)) - int(read(base))


class Subvector(Op):
    traits = PURE
    pos: Int

    def part(self, small: VectorType, large: VectorType) -> slice:
        fits = small.element == large.element and 0 <= self.pos <= large.size - small.size
        self.require(fits, f"{small} does not fit at lane {self.pos} of {large}")
        return slice(self.pos, self.pos + small.size)


@llvm.op("intr.vector.extract")
class VectorExtract(Subvector):
    """Some adjacent lanes of a vector."""

    syntax = "$vector[$pos] attr-dict : type($result) from type($vector)"
    example = ROW + "%half = llvm.intr.vector.extract %row[2] : vector<2xf32> from vector<4xf32>"
    vector: Operand[VectorType]
    result: Result[VectorType]

    def semantics(self) -> Evaluator:
        return itemgetter(self.part(self.result.type, self.vector.type))


@llvm.op("intr.vector.insert")
class VectorInsert(Subvector):
    """A vector like the given one, but for some adjacent lanes."""

    syntax = "$value, $vector[$pos] attr-dict : type($value) into type($vector)"
    example = (
        ROW
        + constants("2xf32", half="8.0, 9.0")
        + "%new = llvm.intr.vector.insert %half, %row[2] : vector<2xf32> into vector<4xf32>"
    )
    vector: Operand[VectorType]
    value: Operand[VectorType]
    result: Result

    def infer(self) -> Type:
        return self.vector.type

    def semantics(self) -> Evaluator:
        part = self.part(self.value.type, self.vector.type)
        return lambda vector, value: np.concatenate((vector[: part.start], value, vector[part.stop :]))


@llvm.op("intr.vector.interleave2", PURE)
class Interleave(Op):
    """The lanes of two vectors by turns."""

    other_syntax = (intrinsic_syntax("even", "odd"),)
    example = intrinsic_example("2xi32", "4xi32", a="1, 2", b="3, 4")
    even: Operand[VectorType]
    odd: Operand[VectorType]
    result: Result

    def infer(self) -> Type:
        return self.even.type.with_shape([2 * self.even.type.size])

    def semantics(self) -> Evaluator:
        return lambda even, odd: np.stack((even, odd), axis=1).reshape(-1)


@llvm.op("intr.vector.deinterleave2", PURE)
class Deinterleave(Op):
    """A struct of the even lanes and the odd lanes."""

    other_syntax = (intrinsic_syntax("vector"),)
    example = both_members(intrinsic_example("4xi32", _HALVES, a="1, 2, 3, 4"), _HALVES)
    vector: Operand[VectorType]
    result: Result

    def infer(self) -> Type:
        return StructType((self.vector.type.with_shape([self.vector.type.size // 2]),) * 2)

    def semantics(self) -> Evaluator:
        return lambda vector: (vector[::2], vector[1::2])
