"""Small matrices that the lanes of a subgroup hold and multiply together, as tensor cores do.

MLIR does not say which lane holds which element. Here each holds an equal run of them, in row-major order.
"""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.families.shapes import require_indices
from mlirlab.dialects.gpu.dialect import gpu, in_kernel
from mlirlab.dialects.gpu.simt import accesses
from mlirlab.dialects.gpu.simt.alone import evaluating
from mlirlab.dialects.gpu.simt.frames import DeviceOp, Frame, Step, by_template
from mlirlab.dialects.gpu.simt.threads import SUBGROUP_SIZE
from mlirlab.dialects.gpu.simt.values import Held, PerThread, bare, placed, spread
from mlirlab.ir import (
    NEVER_FOLDED,
    PURE,
    READS,
    WRITES,
    Enum,
    Flag,
    FloatType,
    IndexInt,
    IndexType,
    IntegerType,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    ScalarType,
    Type,
    Value,
    element_of,
    scalar_of,
    shape_of,
)
from mlirlab.ir.registry import PartReader

_BODY = re.compile(r'\s*(\d{1,4})\s*x\s*(\d{1,4})\s*x\s*(\w+)\s*,\s*"([ABC])Op"\s*')


@dataclass(frozen=True, repr=False)
class MatrixType(Type):
    noun = "an mma matrix"
    shape: tuple[int, int]
    scalar: ScalarType
    role: str  # A, B or C, in C + A * B

    def __str__(self) -> str:
        return f'!gpu.mma_matrix<{self.shape[0]}x{self.shape[1]}x{self.scalar}, "{self.role}Op">'

    @property
    def share(self) -> int:
        """How many elements each lane holds."""
        if math.prod(self.shape) % SUBGROUP_SIZE:
            raise MLIRError(f"the elements of {self} cannot be shared evenly among {SUBGROUP_SIZE} lanes")
        return math.prod(self.shape) // SUBGROUP_SIZE


@gpu.type("mma_matrix")
def _read_matrix(body: str | None, parts: PartReader) -> Type:
    found = _BODY.fullmatch(body or "")
    scalar = parts.type(found[3]) if found else None
    if not found or not isinstance(scalar, IntegerType | FloatType):
        raise MLIRError('expected a matrix such as !gpu.mma_matrix<16x16xf16, "AOp">')
    return MatrixType((int(found[1]), int(found[2])), scalar, found[4])


_A, _B, _C = (f'!gpu.mma_matrix<{shape}xf32, "{role}Op">' for shape, role in (("8x4", "A"), ("4x8", "B"), ("8x8", "C")))


def _example(body: str) -> str:
    """`%a` and `%b` are loaded from `%m`, and `%c` is all ones."""
    matrices = f"""
%c0 = arith.constant 0 : index
%one = arith.constant 1.0 : f32
%a = gpu.subgroup_mma_load_matrix %m[%c0, %c0] {{leadDimension = 8 : index}} : memref<8x8xf32> -> {_A}
%b = gpu.subgroup_mma_load_matrix %m[%c1, %c0] {{leadDimension = 8 : index}} : memref<8x8xf32> -> {_B}
%c = gpu.subgroup_mma_constant_matrix %one : {_C}
"""
    return "%m = memref.alloc() : memref<8x8xf32>\n" + in_kernel(matrices + body, threads=SUBGROUP_SIZE, type="f32")


_SHOWN = f"\n%y = gpu.subgroup_mma_extract_thread_local %d[%c1] : {_C} -> f32"
_PRODUCT = _example(f"%d = gpu.subgroup_mma_compute %a, %b, %c : {_A}, {_B} -> {_C}{_SHOWN}")


class Collective(DeviceOp):
    """All lanes of a subgroup must run it together."""

    @abstractmethod
    def together(self, frame: Frame) -> Sequence[Held]: ...

    def step(self) -> Step:
        def collective(frame: Frame) -> Sequence[Held]:
            if (size := frame.threads.geometry.block_size) % SUBGROUP_SIZE:
                raise MLIRError(f"it needs whole subgroups of {SUBGROUP_SIZE} threads, but a block has {size}")
            frame.threads.require_lanes(self)
            return self.together(frame)

        return by_template(self, collective)


class Transfer(Collective):
    """Row `i` of the matrix begins `i * leadDimension` elements after the place that the indices name."""

    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    leadDimension: IndexInt
    transpose: Flag = False

    def verify_transfer(self, matrix: MatrixType) -> None:
        whole = self.memref.type
        require_indices(self, whole, self.indices)
        self.require(whole.rank > 0 and whole.strided.strides[-1] == 1, f"the last stride of {whole} must be 1")
        held = scalar_of(element_of(whole.element))
        fits = type(held) is type(matrix.scalar) and held.width == matrix.scalar.width
        self.require(fits, f"{whole} does not hold the elements of {matrix}")

    def reference(self, frame: Frame, matrix: MatrixType) -> accesses.Reference:
        source, shifts = placed(frame[self.memref])
        first = [spread(index, len(frame)) for index in frame.each(self.indices)]
        starts = np.reshape(source.address(first) + shifts, (-1, SUBGROUP_SIZE))
        if (starts != starts[:, :1]).any():
            raise MLIRError("all lanes of a subgroup must name the same place")
        numbers = frame.threads.lane[:, None] * matrix.share + np.arange(matrix.share)
        rows, columns = np.divmod(numbers, matrix.shape[1])
        if self.transpose:
            rows, columns = columns, rows
        lanes = shape_of(self.memref.type.element)
        indices = [index[:, None] for index in first] + [np.zeros((), np.int64)] * len(lanes)
        indices[-1] = indices[-1] + rows * self.leadDimension * math.prod(lanes) + columns
        return accesses.Reference(self, self.memref, indices, (matrix.share,), crosses_rows=True)


@gpu.op("subgroup_mma_load_matrix", READS)
class LoadMatrix(Transfer):
    """Reads a matrix from a memref, perhaps transposed."""

    syntax = "$memref[$indices] attr-dict : type($memref) -> type($result)"
    example = _PRODUCT
    result: Result[MatrixType]

    def verify(self) -> None:
        self.verify_transfer(self.result.type)

    def together(self, frame: Frame) -> Sequence[Held]:
        loaded = accesses.load(frame, self.reference(frame, self.result.type))
        return [PerThread(loaded.array.view(self.result.type.scalar.dtype))]


@gpu.op("subgroup_mma_store_matrix", WRITES)
class StoreMatrix(Transfer):
    """Writes a matrix to a memref, perhaps transposed."""

    syntax = "$value, $memref[$indices] attr-dict : type($value), type($memref)"
    example = _example(
        f"""gpu.barrier
gpu.subgroup_mma_store_matrix %c, %m[%c0, %c0] {{leadDimension = 8 : index}} : {_C}, memref<8x8xf32>
%y = arith.constant 0.0 : f32"""
    )
    operand_order = ("value",)
    value: Operand[MatrixType]

    def verify(self) -> None:
        self.require(self.value.type.role == "C", 'only a "COp" matrix can be stored')
        self.verify_transfer(self.value.type)

    def together(self, frame: Frame) -> Sequence[Held]:
        accesses.store(frame, self.reference(frame, self.value.type), frame[self.value])
        return ()


@gpu.op("subgroup_mma_compute", READS)  # not pure, or a pass might move it to where fewer lanes run
class Compute(Collective):
    """`c + a * b`. Floats are summed in at least f32. The transpose flags only say how an operand was loaded."""

    syntax = "$a, $b, $c attr-dict : type($a), type($b) -> type($result)"
    example = _PRODUCT
    a: Operand[MatrixType]
    b: Operand[MatrixType]
    c: Operand[MatrixType]
    result: Result[MatrixType]
    a_transpose: Flag = False
    b_transpose: Flag = False

    def infer(self) -> Type:
        return self.c.type

    def verify(self) -> None:
        a, b, c = self.a.type, self.b.type, self.c.type
        self.require(a.role + b.role + c.role == "ABC", 'its operands must be an "AOp", a "BOp" and a "COp"')
        fits = a.shape[1] == b.shape[0] and c.shape == (a.shape[0], b.shape[1])
        self.require(fits, f"the shapes {a.shape}, {b.shape} and {c.shape} are not those of a matrix product")

    def together(self, frame: Frame) -> Sequence[Held]:
        type = self.c.type
        wide = np.promote_types(type.scalar.dtype, np.float32 if isinstance(type.scalar, FloatType) else np.int64)
        a, b, c = (
            spread(frame[matrix], len(frame)).reshape(-1, *matrix.type.shape).astype(wide)
            for matrix in (self.a, self.b, self.c)
        )
        return [PerThread((c + a @ b).astype(type.scalar.dtype).reshape(len(frame), type.share))]


class Local(DeviceOp):
    """Each lane works on its own elements."""

    traits = PURE | NEVER_FOLDED


@gpu.op("subgroup_mma_constant_matrix")
class ConstantMatrix(Local):
    """A matrix whose elements are all one value."""

    syntax = "$value attr-dict : type($result)"
    example = _PRODUCT
    value: Operand[ScalarType]
    result: Result[MatrixType]

    def verify(self) -> None:
        self.require_types([self.value], [self.result.type.scalar], "the value")

    def step(self) -> Step:
        share = self.result.type.share
        return lambda frame: [PerThread(spread(frame[self.value], len(frame))[:, None].repeat(share, axis=1))]


_ELEMENTWISE: dict[str, type[Op] | None] = {
    "addf": arith.AddF,
    "mulf": arith.MulF,
    "subf": arith.SubF,
    "maxf": arith.MaximumF,
    "minf": arith.MinimumF,
    "divf": arith.DivF,
    "addi": arith.AddI,
    "muli": arith.MulI,
    "subi": arith.SubI,
    "divs": arith.DivSI,
    "divu": arith.DivUI,
    "negatef": None,
    "negates": None,
    "extf": None,
}
"""The op behind each kind that takes two matrices."""


@gpu.op("subgroup_mma_elementwise")
class Elementwise(Local):
    """Applies an operation, such as `addf`, to the elements of one or two matrices."""

    syntax = "$opType $matrices attr-dict : functional-type"
    example = _example(f"%d = gpu.subgroup_mma_elementwise addf %c, %c : ({_C}, {_C}) -> {_C}{_SHOWN}")
    matrices: Operands[MatrixType]
    result: Result[MatrixType]
    opType: Annotated[str, Enum(" ".join(_ELEMENTWISE), "#gpu<mma_element_wise {}>")]

    def verify(self) -> None:
        count = 2 if _ELEMENTWISE[self.opType] else 1
        self.require(len(self.matrices) == count, f"{self.opType} takes {count} of them")
        first = self.matrices[0].type
        self.require_types(self.matrices, [first] * count, "the operands")
        self.require(first.shape == self.result.type.shape, "the result must have the shape of the operands")
        self.require(
            self.opType.endswith("f") == isinstance(first.scalar, FloatType), f"{self.opType} cannot take {first}"
        )

    def step(self) -> Step:
        scalar, binary = self.result.type.scalar, _ELEMENTWISE[self.opType]
        if binary:
            evaluate = evaluating(binary({"lhs": Value(scalar), "rhs": Value(scalar)}, location=self.location))
            return lambda frame: [
                PerThread(bare(*evaluate(frame.execution.run, list(map(bare, frame.each(self.matrices))))))
            ]
        change = np.positive if self.opType == "extf" else np.negative
        return lambda frame: [PerThread(change(bare(frame[self.matrices[0]])).astype(scalar.dtype))]


class AtIndex(Local):
    matrix: Operand[MatrixType]
    indices: Operands[IndexType]

    def places(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        self.require(len(self.indices) == 1, "mlirlab needs one index, which counts the elements that the lane holds")
        positions, share = spread(frame[self.indices[0]], len(frame)), self.matrix.type.share
        self.require(
            positions.min() >= 0 and positions.max() < share, f"a lane holds only the elements 0 to {share - 1}"
        )
        return np.arange(len(frame)), positions


@gpu.op("subgroup_mma_extract_thread_local")
class ExtractThreadLocal(AtIndex):
    """One of the elements that this lane holds."""

    syntax = "$matrix[$indices] attr-dict : type($matrix) -> type($result)"
    example = _PRODUCT
    result: Result

    def infer(self) -> Type:
        return self.matrix.type.scalar

    def step(self) -> Step:
        return lambda frame: [PerThread(bare(frame[self.matrix])[self.places(frame)])]


@gpu.op("subgroup_mma_insert_thread_local")
class InsertThreadLocal(AtIndex):
    """The matrix, with another value for one of the elements that this lane holds."""

    syntax = "$value, $matrix[$indices] attr-dict : type($value), type($matrix) -> type($result)"
    example = _example(
        f"""%own = arith.sitofp %x : i32 to f32
%d = gpu.subgroup_mma_insert_thread_local %own, %c[%c1] : f32, {_C} -> {_C}{_SHOWN}"""
    )
    operand_order = ("value",)
    value: Operand[ScalarType]
    result: Result[MatrixType]

    def infer(self) -> Type:
        return self.matrix.type

    def verify(self) -> None:
        self.require_types([self.value], [self.matrix.type.scalar], "the value")

    def step(self) -> Step:
        def insert(frame: Frame) -> Sequence[Held]:
            changed = bare(frame[self.matrix]).copy()
            changed[self.places(frame)] = bare(frame[self.value])
            return [PerThread(changed)]

        return insert
