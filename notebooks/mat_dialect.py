"""The ops and the type of tutorial 15's dialect, for tutorial 16 to lower."""

import numpy as np

from mlirlab.extend import COMMUTATIVE, PURE, Dialect, Op, Operand, Result, TensorType, Type, f32

mat = Dialect("mat")


@mat.op("transpose", PURE)
class Transpose(Op):
    """Rows become columns."""

    syntax = "$input attr-dict : type($input)"
    input: Operand[TensorType]
    result: Result[TensorType]

    def infer(self):
        return TensorType(self.input.type.shape[::-1], f32)

    def verify(self):
        self.require(self.input.type.rank == 2, f"it needs a matrix, but got {self.input.type}")

    def semantics(self):
        return lambda x: x.T


@mat.dataclass_type("diagonal")
class Diagonal(Type):
    """A square matrix that is zero off its diagonal. It is written !mat.diagonal<4>."""

    size: int

    @property
    def shape(self):
        return (self.size, self.size)


@mat.op("diag", PURE)
class Diag(Op):
    """The matrix that has this vector on its diagonal."""

    syntax = "$input attr-dict : type($input)"
    input: Operand[TensorType]
    result: Result[Diagonal]

    def infer(self):
        self.require(self.input.type.rank == 1, f"it needs a vector, but got {self.input.type}")
        return Diagonal(self.input.type.shape[0])

    def semantics(self):
        return lambda vector: np.diag(vector)


@mat.op("add", PURE | COMMUTATIVE)
class Add(Op):
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs, $result)"
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    result: Result[TensorType]

    def semantics(self):
        return lambda a, b: a + b


@mat.op("product", PURE)
class Product(Op):
    """lhs @ rhs. A chain of products may be grouped in any way, although that changes the rounding."""

    syntax = "$lhs, $rhs attr-dict : type($lhs), type($rhs)"
    lhs: Operand[TensorType | Diagonal]
    rhs: Operand[TensorType]
    result: Result[TensorType]

    def infer(self):
        self.require(len(self.lhs.type.shape) == len(self.rhs.type.shape) == 2, "it needs two matrices")
        return TensorType((self.lhs.type.shape[0], self.rhs.type.shape[1]), f32)

    def verify(self):
        columns, rows = self.lhs.type.shape[1], self.rhs.type.shape[0]
        self.require(columns == rows, f"{columns} columns cannot meet {rows} rows")

    def semantics(self):
        return lambda a, b: a @ b
