"""Ops that put a tensor together from scalars, from other tensors, or from a body."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.shapes import array_shape, filled_in, require_dynamic_sizes, require_shape
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.tensor.dialect import tensor
from mlirlab.dialects.tensor.elements import MATRIX
from mlirlab.dialects.tensor.sizes import Size
from mlirlab.ir import (
    BROADCASTS,
    DYNAMIC,
    MAY_FAIL,
    PURE,
    SHARES_SCOPE,
    USES_RUN,
    Array,
    Evaluator,
    Flag,
    IndexType,
    Int,
    Mixed,
    Op,
    Operand,
    Operands,
    Region,
    Result,
    TensorType,
    Type,
    Value,
    index,
)
from mlirlab.ir.types import plus
from mlirlab.rewrite import Builder
from mlirlab.runtime.footprints import MemoryAccess
from mlirlab.runtime.interfaces import TakesTensorsOfVectors
from mlirlab.runtime.lanes import runs_on_lanes
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import ArrayBody

_SQUARES = """
    %squares = tensor.generate {
    ^bb0(%i: index):
      %square = arith.muli %i, %i : index
      tensor.yield %square : index
    } : tensor<4xindex>
"""


@tensor.op("from_elements", PURE)
class FromElements(TakesTensorsOfVectors):
    """A tensor of these scalars, in row-major order."""

    syntax = "$elements attr-dict : type($result)"
    example = """
        %one = arith.constant 1.0 : f32
        %two = arith.constant 2.0 : f32
        %pair = tensor.from_elements %one, %two : tensor<2xf32>
    """
    elements: Operands
    result: Result[TensorType]

    def infer(self) -> Type | None:
        return None if self.results or not self.elements else TensorType((len(self.elements),), self.elements[0].type)

    def verify(self) -> None:
        type, count = self.result.type, len(self.elements)
        self.require(type.is_static, f"the shape of {type} must be static")
        self.require(count == type.size, f"{type} needs {plural(type.size, 'element')}, but found {count}")
        self.require_types(self.elements, [type.element] * count, "the elements")

    def semantics(self) -> Evaluator:
        shape, dtype = array_shape(self.result.type), self.result.type.dtype.base
        return lambda elements: np.array(elements, dtype).reshape(shape)


@tensor.op("splat", PURE | BROADCASTS)
class Splat(TakesTensorsOfVectors):
    """A tensor with one value in every element."""

    syntax = "$scalar{? [$sizes] ?} attr-dict : type($result)"
    example = """
        %one = arith.constant 1.0 : f32
        %ones = tensor.splat %one : tensor<2x3xf32>
    """
    scalar: Operand
    sizes: Operands[IndexType]
    result: Result[TensorType]

    def verify(self) -> None:
        self.require_types([self.scalar], [self.result.type.element], "the element")
        require_dynamic_sizes(self, self.result.type, self.sizes)

    def semantics(self) -> Evaluator:
        shape, dtype = array_shape(self.result.type), self.result.type.dtype.base
        return lambda scalar, sizes: np.broadcast_to(scalar, check_shape(filled_in(shape, sizes), dtype))


@tensor.op("concat", PURE | MAY_FAIL)
class Concat(MemoryAccess):
    """Joins tensors end to end along one dimension."""

    syntax = "dim($dim) $inputs attr-dict : functional-type"
    example = f"""
        {MATRIX}
        %row = arith.constant dense<[[7, 8, 9]]> : tensor<1x3xi32>
        %taller = tensor.concat dim(0) %t, %row : (tensor<2x3xi32>, tensor<1x3xi32>) -> tensor<3x3xi32>
    """
    inputs: Operands[TensorType]
    dim: Int
    result: Result[TensorType]

    def infer(self) -> Type:
        self.require(self.inputs, "it needs an input")
        first = self.inputs[0].type
        self.require(0 <= self.dim < first.rank, f"{first} has no dimension {self.dim}")
        shape, total = list(first.shape), 0
        for type in (value.type for value in self.inputs):
            shape[self.dim] = DYNAMIC
            if type.element != first.element or not type.ranked or not type.admits(shape):
                raise self.error(f"{first} and {type} may differ only in the size of dimension {self.dim}")
            shape, total = list(map(max, shape, type.shape)), plus(total, type.shape[self.dim])
        shape[self.dim] = total
        return first.with_shape(shape)

    def read_operands(self) -> Sequence[Value]:
        return self.inputs

    def semantics(self) -> Evaluator:
        axis, type = self.dim, self.result.type

        def concat(inputs: tuple[np.ndarray, ...]) -> np.ndarray:
            if len({(*part.shape[:axis], *part.shape[axis + 1 :]) for part in inputs}) > 1:
                shapes = " and ".join(str(list(part.shape)) for part in inputs)
                raise MLIRError(f"the shapes {shapes} may differ only in dimension {axis}")
            check_shape([sum(part.size for part in inputs)], type.dtype)
            return require_shape(np.concatenate(inputs, axis), type)

        return concat


@tensor.op("yield")
class Yield(Yielding):
    """Gives the element at the indices that the body was handed."""

    example = _SQUARES


class Tabulating(Op):
    """Its body takes an index per dimension of the result, and yields the element there."""

    traits = PURE | USES_RUN | SHARES_SCOPE
    terminator = Yield
    body: Region
    result: Result[TensorType]

    def verify_body(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, [index] * self.result.type.rank, "the body's arguments")
        require_yields(self.body, [self.result.type.element])

    def tabulator(self) -> Callable[[Run, ArrayBody, Sequence[np.ndarray]], Array]:
        """The function that gives the elements at some arrays of indices, which broadcast against each other."""
        on_lanes, dtype, terminator = runs_on_lanes(self.body), self.result.type.dtype, self.body.entry.last

        def element(body: ArrayBody, indices: Sequence[Array]) -> Array:
            values = body(*indices)
            require_clean(values, "reaches a result", terminator)
            return values[0]

        def tabulate(run: Run, body: ArrayBody, indices: Sequence[np.ndarray]) -> Array:
            outer, run.active = run.active, np.True_
            if on_lanes or not indices:
                elements = element(body, indices)
            else:
                points = np.broadcast(*indices)
                elements = np.array([element(body, point) for point in points], dtype).reshape(points.shape)
            run.active = outer
            return elements

        return tabulate


@tensor.op("generate")
class Generate(Tabulating):
    """A tensor whose elements the body computes from their indices."""

    syntax = "$sizes $body attr-dict : type($result)"
    example = _SQUARES
    sizes: Operands[IndexType]

    def verify(self) -> None:
        require_dynamic_sizes(self, self.result.type, self.sizes)
        self.verify_body()

    def semantics(self) -> Evaluator:
        type, tabulate = self.result.type, self.tabulator()

        def generate(run: Run, sizes: tuple[int, ...], body: ArrayBody) -> np.ndarray:
            shape = check_shape(filled_in(type.shape, sizes), type.dtype)
            if 0 in shape:
                return np.empty(shape, type.dtype)
            return np.broadcast_to(tabulate(run, body, np.indices(shape, np.int64, sparse=True)), shape)

        return generate


@tensor.op("pad", MAY_FAIL, spellings=["linalg.pad_tensor"])
class Pad(Tabulating, MemoryAccess):
    """Adds `low` elements before and `high` after each dimension. The body gives their values.

    A negative literal, as torch-mlir writes it, cuts elements off.
    """

    syntax = "$source {? nofold $nofold ?} low[$low] high[$high] $body attr-dict : type($source) to type($result)"
    example = f"""
        {MATRIX}
        %zero = arith.constant 0 : i32
        %framed = tensor.pad %t low[1, 1] high[1, 1] {{
        ^bb0(%i: index, %j: index):
          tensor.yield %zero : i32
        }} : tensor<2x3xi32> to tensor<4x5xi32>
    """
    source: Operand[TensorType]
    low: Mixed
    high: Mixed
    nofold: Flag = False

    @property
    def padding_value(self) -> Value | None:
        """The value that it pads with, if that is defined outside the body."""
        value = self.body.yielded[0]
        return None if self.body.defines(value) else value

    @property
    def cuts(self) -> list[list[int]]:
        """How many elements it cuts off before, and after, each dimension."""
        return [[0 if isinstance(n, Value) else max(-n, 0) for n in amounts] for amounts in (self.low, self.high)]

    def complete(self) -> None:
        last = self.body.entry.last if self.body.blocks else None
        if last is not None and last.name == "linalg.yield":  # as linalg.pad_tensor had it
            Builder.before(last).op(Yield, last.operands)
            last.erase()

    def infer(self) -> Type:
        source = self.source.type
        if not (source.ranked and len(self.low) == len(self.high) == source.rank):
            raise self.error(f"low and high need an entry for each dimension of {source}")
        return source.with_shape(map(plus, map(plus, static(self.low), source.shape), static(self.high)))

    def verify(self) -> None:
        self.verify_body()

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def semantics(self) -> Evaluator:
        type, tabulate, (before, after) = self.result.type, self.tabulator(), self.cuts
        is_uniform = not any(arg.users for arg in self.body.args) and runs_on_lanes(self.body)

        def pad(run: Run, source: Array, low: tuple[int, ...], high: tuple[int, ...], body: ArrayBody) -> np.ndarray:
            if any(before + after):
                if any(first + last > size for first, last, size in zip(before, after, source.shape)):
                    raise MLIRError(f"it cuts more than the shape {list(source.shape)} holds")
                source = source[tuple(map(slice, before, np.subtract(source.shape, after)))]
                low, high = tuple(np.add(low, before)), tuple(np.add(high, after))
            if min(low + high, default=0) < 0:
                raise MLIRError(f"padding cannot be negative, but is {list(map(int, low))} and {list(map(int, high))}")
            shape = check_shape([sum(map(int, sizes)) for sizes in zip(low, source.shape, high)], type.dtype)
            inside = tuple([slice(start, start + size) for start, size in zip(low, source.shape)])
            padded = require_shape(np.empty(shape, type.dtype), type)
            if padded.size > source.size and is_uniform:
                padded[...] = tabulate(run, body, [np.zeros((), np.int64)] * len(shape))
            elif padded.size > source.size:
                border = np.ones(shape, bool)
                border[inside] = False
                padded[border] = tabulate(run, body, np.nonzero(border))
            padded[inside] = source
            return padded

        return pad


def pad(
    build: Builder, source: Value, low: Sequence[Size], high: Sequence[Size], value: Value, type: Type | None = None
) -> Value:
    """Build a `tensor.pad` with one value."""
    body = build.region([index] * len(low), lambda *_: value, Yield)
    return build(Pad, source, low, high, body=body, type=type)
