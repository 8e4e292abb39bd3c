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
from mlirlab.rewrite import Builder, constant_of
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import Upgradable


class Removed(Upgradable):
    def replacement(self, build: Builder) -> Value:
        raise NotImplementedError

    def superseded(self) -> Op:
        self.schema.check_operand_types(self)
        self.schema.check_result_types(self)
        self.require(len(self.results) == 1, "it has one result")
        value = self.replacement(Builder.before(self))
        self.require_types(self.results, [value.type], "the result")
        self.erase()
        return value.owner


def _reshaped(build: Builder, value: Value, *shape: int) -> Value:
    return build(ShapeCast, value, type=value.type.with_shape(shape))


class ElementAccess(Removed):
    position: OptionalOperand[IntegerType | IndexType]
    result: Result

    def indices(self, build: Builder, type: VectorType) -> list[Value]:
        """Today a position must be an index."""
        self.require(type.rank == bool(self.position), "it takes a 1-D vector and a position, or a 0-D one and none")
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
        shape, fixed = list(map(constant_of, sizes)), self.fixed_vector_sizes
        self.require(all(size is not None and size > 0 for size in shape), "its shapes must be positive constants")
        whole = len(shape) - len(fixed)
        fits = whole >= 0 and min(fixed, default=1) > 0
        fits = fits and type.shape == (*shape[:whole], *map(ceil_div, shape[whole:], fixed), *fixed)
        self.require(fits, f"{type} does not hold the shape {list(map(int, shape))} in vectors of {list(fixed)}")
        at = np.indices(check_shape(shape, index.dtype))
        tiles, lanes = ([part(i, size) for i, size in zip(at[whole:], fixed)] for part in (np.floor_divide, np.mod))
        return np.ravel_multi_index((*at[:whole], *tiles, *lanes), type.shape).ravel()
