"""Ops that MLIR no longer has. Each is read, checked, and replaced at once by today's ops."""

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.vector.dialect import ROW, vector
from mlirlab.dialects.vector.elements import Extract, Insert
from mlirlab.dialects.vector.products import Contraction
from mlirlab.dialects.vector.shapes import ShapeCast, Shuffle, Transpose
from mlirlab.ir import (
    AffineMap,
    IndexType,
    Int32,
    IntegerType,
    IntList,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Type,
    Value,
    VectorType,
    index,
)
from mlirlab.ir.affine import ceil_div
from mlirlab.rewrite import Builder, integer_of
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import Upgradable


class Removed(Upgradable):
    def replacement(self, build: Builder) -> Value:
        """The result of the last op that it builds."""
        raise NotImplementedError

    def superseded(self) -> Op:
        self.schema.check_operand_types(self)
        self.schema.check_result_types(self)
        self.require(len(self.results) == 1, "it has one result")
        build = Builder.before(self)
        value = self.replacement(build)
        self.require_types(self.results, [value.type], "the result")
        self.erase()
        return build.built[-1]


def _reshaped(build: Builder, value: Value, *shape: int) -> Value:
    return build(ShapeCast, value, type=value.type_as(VectorType).with_shape(shape))


class ElementAccess(Removed):
    position: OptionalOperand[IntegerType | IndexType]
    result: Result

    def indices(self, build: Builder, type: VectorType) -> list[Value]:
        """Today a position must be an index."""
        wanted_rank = 1 if self.position else 0
        self.require(type.rank == wanted_rank, "it takes a 1-D vector and a position, or a 0-D one and none")
        return [arith.convert(build, self.position, index)] if self.position else []


@vector.op("extractelement")
class ExtractElement(ElementAccess):
    """One element of a 1-D vector. It is read as `vector.extract`."""

    syntax = "$source[{? $position : type($position) ?}] attr-dict : type($source)"
    example = f"""
        {ROW}
        %i = arith.constant 2 : i32
        %three = vector.extractelement %row[%i : i32] : vector<4xf32>
    """
    operand_order = ("source",)
    source: Operand[VectorType]

    def infer(self) -> Type:
        return self.source.type.element

    def replacement(self, build: Builder) -> Value:
        return build(Extract, self.source, self.indices(build, self.source.type))


@vector.op("insertelement")
class InsertElement(ElementAccess):
    """A copy of a 1-D vector with one element replaced. It is read as `vector.insert`."""

    syntax = "$source, $dest[{? $position : type($position) ?}] attr-dict : type($dest)"
    example = f"""
        {ROW}
        %i = arith.constant 2 : i32
        %zero = arith.constant 0.0 : f32
        %changed = vector.insertelement %zero, %row[%i : i32] : vector<4xf32>
    """
    operand_order = ("source", "dest")
    source: Operand
    dest: Operand[VectorType]

    def infer(self) -> Type:
        return self.dest.type

    def replacement(self, build: Builder) -> Value:
        return build(Insert, self.source, self.dest, self.indices(build, self.dest.type))


@vector.op("matrix_multiply")
class MatrixMultiply(Removed):
    """The product of two matrices, each a flat vector in column-major order. It is read as `vector.contract`."""

    syntax = "$lhs, $rhs attr-dict : functional-type"
    example = f"""
        {ROW}
        %square = vector.matrix_multiply %row, %row {{lhs_rows = 2 : i32, lhs_columns = 2 : i32, rhs_columns = 2 : i32}}
            : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    """
    lhs: Operand[VectorType]
    rhs: Operand[VectorType]
    lhs_rows: Int32
    lhs_columns: Int32
    rhs_columns: Int32
    result: Result[VectorType]

    def replacement(self, build: Builder) -> Value:
        m, k, n = self.lhs_rows, self.lhs_columns, self.rhs_columns
        self.require(min(m, k, n) > 0, "its sizes must be positive")
        lhs, rhs = _reshaped(build, self.lhs, k, m), _reshaped(build, self.rhs, n, k)
        zeros = arith.constant(build, 0, self.result.type.with_shape((n, m)))
        maps = [AffineMap.projection(3, dims) for dims in ((2, 0), (1, 2), (1, 0))]
        iterators = ("parallel", "parallel", "reduction")
        product = build(Contraction, lhs, rhs, zeros, indexing_maps=maps, iterator_types=iterators)
        return _reshaped(build, product, n * m)


@vector.op("flat_transpose")
class FlatTranspose(Removed):
    """Transposes a matrix that is a flat vector in column-major order. It is read as `vector.transpose`."""

    syntax = "$matrix attr-dict : type($matrix) -> type($result)"
    other_syntax = ("$matrix attr-dict : functional-type",)
    example = f"""
        {ROW}
        %t = vector.flat_transpose %row {{rows = 2 : i32, columns = 2 : i32}} : vector<4xf32> -> vector<4xf32>
    """
    matrix: Operand[VectorType]
    rows: Int32
    columns: Int32
    result: Result[VectorType]

    def replacement(self, build: Builder) -> Value:
        self.require(min(self.rows, self.columns) > 0, "its sizes must be positive")
        by_columns = _reshaped(build, self.matrix, self.columns, self.rows)
        return _reshaped(build, build(Transpose, by_columns, permutation=(1, 0)), self.matrix.type.size)


@vector.op("reshape")
class Reshape(Removed):
    """Reshapes an array whose last dimensions are cut into vectors of fixed sizes. It is read as `vector.shuffle`."""

    syntax = "$source, [$input_shape], [$output_shape], $fixed_vector_sizes attr-dict : type($source) to type($result)"
    example = f"""
        {ROW}
        %c2 = arith.constant 2 : index
        %c4 = arith.constant 4 : index
        %square = vector.reshape %row, [%c4], [%c2, %c2], [] : vector<4xf32> to vector<2x2xf32>
    """
    source: Operand[VectorType]
    input_shape: Operands[IndexType]
    output_shape: Operands[IndexType]
    fixed_vector_sizes: IntList
    result: Result[VectorType]

    def replacement(self, build: Builder) -> Value:
        source, result = self.source.type, self.result.type
        read, written = self._places(self.input_shape, source), self._places(self.output_shape, result)
        self.require(read.size == written.size, f"it cannot turn {read.size} elements into {written.size}")
        picks = np.full(result.size, -1)
        picks[written] = read
        flat = _reshaped(build, self.source, source.size)
        return _reshaped(build, build(Shuffle, flat, flat, mask=picks.tolist()), *result.shape)

    def _places(self, sizes: tuple[Value, ...], type: VectorType) -> np.ndarray:
        """Where each element of an array of these sizes lies in the flattened vector."""
        shape = [integer_of(size) or 0 for size in sizes]
        self.require(all(size > 0 for size in shape), "its shapes must be positive constants")
        fixed = self.fixed_vector_sizes
        uncut = len(shape) - len(fixed)
        misfit = f"{type} does not hold the shape {shape} in vectors of {list(fixed)}"
        self.require(uncut >= 0 and all(size > 0 for size in fixed), misfit)
        counts = [ceil_div(size, length) for size, length in zip(shape[uncut:], fixed)]
        self.require(type.shape == (*shape[:uncut], *counts, *fixed), misfit)
        at = list(np.indices(check_shape(shape, index.dtype)))
        vectors = [position // length for position, length in zip(at[uncut:], fixed)]
        lanes = [position % length for position, length in zip(at[uncut:], fixed)]
        return np.ravel_multi_index((*at[:uncut], *vectors, *lanes), type.shape).ravel()
