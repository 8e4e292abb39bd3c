"""Intrinsics that take a vector for a matrix, column after column."""

import operator
from functools import reduce

import numpy as np

from mlirlab.dialects.llvm.accesses import BUFFER, RELOAD
from mlirlab.dialects.llvm.dialect import constants, llvm
from mlirlab.dialects.llvm.types import PointerType
from mlirlab.ir import (
    PURE,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Bool,
    Evaluator,
    Int32,
    IntegerType,
    Op,
    Operand,
    Result,
    VectorType,
)
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.run import Run

_MATRIX = constants("6xf32", matrix="1.0, 2.0, 3.0, 4.0, 5.0, 6.0")
_SIZES = ", rows = $rows, columns = $columns"  # as they are written since LLVM 23
_STRIDED = "<stride = %two> {isVolatile = false, rows = 1 : i32, columns = 2 : i32} : vector<2xi32>"


def _require_size(op: Op, type: VectorType, rows: int, columns: int) -> None:
    op.require(min(rows, columns) > 0 and type.size == rows * columns, f"{type} is no {rows} by {columns} matrix")


@llvm.op("intr.matrix.multiply", PURE)
class MatrixMultiply(Op):
    """The product of two matrices."""

    syntax = "$lhs, $rhs attr-dict : functional-type"
    other_syntax = (
        "$lhs, $rhs, lhs_rows = $lhs_rows, lhs_columns = $lhs_columns, rhs_columns = $rhs_columns : functional-type",
    )
    example = (
        _MATRIX
        + constants("6xf32", other="1.0, 0.0, 0.0, 0.0, 1.0, 1.0")
        + (
            "%product = $OP %matrix, %other {lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 2 : i32}\n"
            "    : (vector<6xf32>, vector<6xf32>) -> vector<4xf32>"
        )
    )
    lhs: Operand[VectorType]
    rhs: Operand[VectorType]
    result: Result[VectorType]
    lhs_rows: Int32
    lhs_columns: Int32
    rhs_columns: Int32

    def verify(self) -> None:
        _require_size(self, self.lhs.type, self.lhs_rows, self.lhs_columns)
        _require_size(self, self.rhs.type, self.lhs_columns, self.rhs_columns)
        _require_size(self, self.result.type, self.lhs_rows, self.rhs_columns)

    def semantics(self) -> Evaluator:
        def multiply(lhs: Array, rhs: Array) -> Array:
            left, right = lhs.reshape(self.lhs_columns, -1), rhs.reshape(-1, self.lhs_columns)
            return reduce(operator.add, map(np.outer, right.T, left)).reshape(-1)

        return multiply


@llvm.op("intr.matrix.transpose", PURE)
class MatrixTranspose(Op):
    """Swaps the rows and columns of a matrix."""

    syntax = "$matrix attr-dict : type($matrix) into type($result)"
    other_syntax = (syntax.replace("attr-dict", _SIZES),)
    example = _MATRIX + "%swapped = $OP %matrix {rows = 2 : i32, columns = 3 : i32} : vector<6xf32> into vector<6xf32>"
    matrix: Operand[VectorType]
    result: Result[VectorType]
    rows: Int32
    columns: Int32

    def infer(self) -> VectorType:
        return self.matrix.type

    def verify(self) -> None:
        _require_size(self, self.matrix.type, self.rows, self.columns)

    def semantics(self) -> Evaluator:
        return lambda matrix: matrix.reshape(self.columns, self.rows).T.reshape(-1)


class ColumnMajorAccess(Op):
    address: Operand[PointerType]
    stride: Operand[IntegerType]
    isVolatile: Bool
    rows: Int32
    columns: Int32

    def addresses(self, address: int, stride: Array, dtype: np.dtype) -> np.ndarray:
        elements = np.add.outer(np.arange(self.columns) * int(stride), np.arange(self.rows))
        return address + elements.reshape(-1) * dtype.itemsize


@llvm.op("intr.matrix.column.major.load", READS | USES_RUN)
class MatrixLoad(ColumnMajorAccess):
    """Loads a matrix whose columns start `stride` elements apart."""

    syntax = "$address, <stride = $stride> attr-dict : type($result) from type($address) stride type($stride)"
    other_syntax = (syntax.replace("attr-dict", f", is_volatile = $isVolatile {_SIZES}"),)
    example = BUFFER + constants("i64", two="2") + f"%row = $OP %buffer, {_STRIDED} from !llvm.ptr stride i64"
    result: Result[VectorType]

    def verify(self) -> None:
        _require_size(self, self.result.type, self.rows, self.columns)

    def semantics(self) -> Evaluator:
        dtype = self.result.type.dtype
        return lambda run, address, stride: run.state(AddressSpace).gather(
            self.addresses(address, stride, dtype), dtype
        )


@llvm.op("intr.matrix.column.major.store", WRITES | USES_RUN)
class MatrixStore(ColumnMajorAccess):
    """Stores a matrix so that its columns start `stride` elements apart."""

    syntax = "$matrix, $address, <stride = $stride> attr-dict : type($matrix) to type($address) stride type($stride)"
    other_syntax = (syntax.replace("attr-dict", f", is_volatile = $isVolatile {_SIZES}"),)
    example = (
        BUFFER
        + constants("i64", two="2")
        + constants("2xi32", row="1, 2")
        + f"$OP %row, %buffer, {_STRIDED} to !llvm.ptr stride i64"
        + RELOAD
    )
    operand_order = ("matrix", "address", "stride")
    matrix: Operand[VectorType]

    def verify(self) -> None:
        _require_size(self, self.matrix.type, self.rows, self.columns)

    def semantics(self) -> Evaluator:
        def store(run: Run, matrix: Array, address: int, stride: Array) -> None:
            run.state(AddressSpace).scatter(self.addresses(address, stride, matrix.dtype), matrix)

        return store
