"""Sums of products: `dot_general`, and the older ops that are special cases of it."""

import math
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import (
    COMPLEX,
    FLOAT,
    INTEGER,
    accumulator_of,
    complex_product,
    converter,
    kind_of,
)
from mlirlab.dialects.stablehlo.attributes import Algorithm, DotDims, DotNumbers, Precisions
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp, others, pick, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    REDUCES,
    Array,
    Evaluator,
    Operand,
    Result,
    ScalarType,
    Shape,
    Str,
    TensorType,
)
from mlirlab.ir.types import scalar_of
from mlirlab.runtime import fast_paths, numerics
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.syntax import Directive, OpState, Parser, Printer

_PRECISION = "{? , precision = $precision_config ?}"
SMALL_PRODUCT = 1 << 18  # up to this many multiplications, adding in ascending order costs little
SHORT_SUM = 1 << 10


def _from_accumulator(element: ScalarType) -> numerics.Convert:
    return numerics.wrap(element) if kind_of(element) == INTEGER else converter(accumulator_of(element), element)


def matmul(lhs: Array, rhs: Array) -> Array:
    """For stacks of matrices. BLAS adds in an order of its own, so it is kept for large products."""
    depth = lhs.shape[-1]
    if lhs.dtype.kind not in "fc" or depth > SHORT_SUM or lhs.size * rhs.shape[-1] > SMALL_PRODUCT:
        return fast_paths.matmul(lhs, rhs)
    multiply = complex_product if lhs.dtype.kind == "c" else np.multiply
    total = np.zeros((*lhs.shape[:-1], rhs.shape[-1]), lhs.dtype)
    for k in range(depth):
        total += multiply(lhs[..., k : k + 1], rhs[..., k : k + 1, :])
    return total


def stacked(array: Array, *groups: Sequence[int]) -> Array:
    """With one axis for each group of dimensions."""
    ordered = array.transpose([dim for group in groups for dim in group])
    return ordered.reshape([math.prod(pick(array.shape, group)) for group in groups])


def dot_general(lhs: Array, rhs: Array, dims: DotDims) -> Array:
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = dims
    rows, columns = others(lhs.ndim, lhs_batch, lhs_summed), others(rhs.ndim, rhs_batch, rhs_summed)
    product = matmul(stacked(lhs, lhs_batch, rows, lhs_summed), stacked(rhs, rhs_batch, rhs_summed, columns))
    return product.reshape(pick(lhs.shape, lhs_batch + rows) + pick(rhs.shape, columns))


class Contracting(TensorOp):
    """The operands are converted to the result's element type. `contract` takes them in the type to sum in."""

    contract: ClassVar[ArrayFunction]
    result_elements = TensorOp.declared_elements
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    precision_config: Precisions | None = None
    result: Result[TensorType]

    def evaluator(self) -> Evaluator:
        element = self.result_element
        left, right = (converter(scalar_of(value.type), accumulator_of(element)) for value in (self.lhs, self.rhs))
        store = _from_accumulator(element)
        return lambda lhs, rhs, *more: store(self.contract(left(lhs), right(rhs), *more))


class Dotting(Contracting):
    def dims(self, lhs_rank: int) -> DotDims:
        raise NotImplementedError

    def shape_rule(self, lhs: Shape, rhs: Shape) -> Shape:
        lhs_batch, rhs_batch, lhs_summed, rhs_summed = self.dims(len(lhs))
        self.require_dims(lhs_batch + lhs_summed, len(lhs), "the batching and contracting dimensions of the left side")
        self.require_dims(rhs_batch + rhs_summed, len(rhs), "the batching and contracting dimensions of the right side")
        self.common_shape([pick(lhs, lhs_summed), pick(rhs, rhs_summed)], "the contracting dimensions")
        batch = self.common_shape([pick(lhs, lhs_batch), pick(rhs, rhs_batch)], "the batching dimensions")
        rows, columns = others(len(lhs), lhs_batch, lhs_summed), others(len(rhs), rhs_batch, rhs_summed)
        return batch + pick(lhs, rows) + pick(rhs, columns)

    def contract(self, lhs: Array, rhs: Array) -> Array:
        return dot_general(lhs, rhs, self.dims(lhs.ndim))


class DotDimensions(Directive["DotGeneral"]):
    """`batching_dims = [0] x [0], contracting_dims = [2] x [1]`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        def pair(keyword: str) -> list[tuple[int, ...]]:
            parser.expect(keyword, "=")
            lhs = parser.bracketed("[", parser.integer, "]")
            parser.expect("x")
            return [tuple(lhs), tuple(parser.bracketed("[", parser.integer, "]"))]

        batching: list[tuple[int, ...]] = [(), ()]
        if parser.token == "batching_dims":
            batching = pair("batching_dims")
            parser.expect(",")
        state.fields[self.names[0]] = DotDims(*batching, *pair("contracting_dims"))

    def print(self, printer: Printer, op: "DotGeneral") -> None:
        lhs_batch, rhs_batch, lhs_summed, rhs_summed = map(list, op.dot_dimension_numbers)
        if lhs_batch:
            printer.write(f"batching_dims = {lhs_batch} x {rhs_batch}, ")
        printer.write(f"contracting_dims = {lhs_summed} x {rhs_summed}")


@stablehlo.op("dot_general", REDUCES)
class DotGeneral(Dotting):
    """Sums products over the contracting dimensions. The result has the batch, then the left, then the right side's.

    `precision` and `algorithm` let hardware be less exact. Here they change nothing.
    """

    syntax = f"$lhs, $rhs, DotDimensions($dot_dimension_numbers){_PRECISION}{{? , algorithm = $algorithm ?}} {TYPES}"
    example = with_samples("""
        %r = stablehlo.dot_general %square, %matrix, contracting_dims = [1] x [0]
          : (tensor<2x2xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    """)
    dot_dimension_numbers: DotNumbers
    algorithm: Algorithm | None = None

    def dims(self, lhs_rank: int) -> DotDims:
        return self.dot_dimension_numbers


@stablehlo.op("dot", REDUCES)
class Dot(Dotting):
    """The product of matrices or vectors."""

    syntax = f"$lhs, $rhs{_PRECISION} {TYPES}"
    example = with_samples("%r = stablehlo.dot %matrix, %x : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>")

    def dims(self, lhs_rank: int) -> DotDims:
        return DotDims((), (), (lhs_rank - 1,), (0,))


class Lettered(TensorOp):
    """A config such as "ab,bc->ac" gives each dimension a letter."""

    einsum_config: Str

    def labels(self) -> tuple[list[str], str]:
        """The letters of each operand's dimensions, and of the result's."""
        parts = re.fullmatch(r"([a-zA-Z,]*)->([a-zA-Z]*)", self.einsum_config.replace(" ", ""))
        if not parts:
            raise self.error(f'expected a config such as "ab,bc->ac", found "{self.einsum_config}"')
        return parts[1].split(",")[-len(self.operands) :], parts[2]

    def shape_rule(self, *shapes: Shape) -> Shape:
        inputs, output = self.labels()
        ranks_fit = [len(letters) for letters in inputs] == [len(shape) for shape in shapes]
        self.require(ranks_fit, "the config needs one letter per dimension of each operand")
        sizes: dict[str, int] = {}
        for letters, shape in zip(inputs, shapes):
            for letter, size in zip(letters, shape):
                earlier = sizes.get(letter, size)
                (sizes[letter],) = self.common_shape([[earlier], [size]], f"the dimensions named {letter}")
        are_known = len(set(output) & set(sizes)) == len(output)
        self.require(are_known, "each letter of the result must be a new one of an operand")
        return tuple(sizes[letter] for letter in output)

    def contract(self, *arrays: Array) -> Array:
        inputs, output = self.labels()
        return np.einsum(f"{','.join(inputs)}->{output}", *arrays, optimize=kind_of(self.element) in (FLOAT, COMPLEX))


@stablehlo.op("einsum")
class Einsum(Lettered, Contracting):
    """Sums products over the letters that the result lacks."""

    syntax = f"$lhs, $rhs, config = $einsum_config {TYPES}"
    example = with_samples(
        '%r = stablehlo.einsum %matrix, %x, config = "ab,b->a" : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>'
    )


@stablehlo.op("unary_einsum")
class UnaryEinsum(Lettered):
    """Transposes, takes diagonals, and sums over the letters that the result lacks."""

    syntax = f"$operand, config = $einsum_config {TYPES}"
    example = with_samples('%r = stablehlo.unary_einsum %matrix, config = "ab->b" : (tensor<2x3xf32>) -> tensor<3xf32>')
    operand: Operand[TensorType]
    result: Result[TensorType]

    def evaluator(self) -> Evaluator:
        load, store = converter(self.element, accumulator_of(self.element)), _from_accumulator(self.element)
        return lambda array: store(self.contract(load(array)))
