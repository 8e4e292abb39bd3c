"""The ops that only move elements about."""

import math
from functools import reduce

import numpy as np

from mlirlab.dialects.stablehlo.dialect import pick
from mlirlab.dialects.stablehlo.slicing import pad
from mlirlab.dialects.tosa import old
from mlirlab.dialects.tosa.constants import constant_shape, known_sizes
from mlirlab.dialects.tosa.dialect import stored_element, tosa
from mlirlab.dialects.tosa.examples import example_of
from mlirlab.dialects.tosa.tensor_ops import OneResult, Sizes, Tensor, shape_text
from mlirlab.ir import (
    BROADCASTS,
    DYNAMIC,
    MAY_FAIL,
    MOVES_DATA,
    REARRANGES,
    Array,
    DenseArray,
    Evaluator,
    Int32,
    Ints32,
    Operands,
    Shape,
    TensorType,
    i32,
    i64,
)
from mlirlab.ir.types import is_permutation, plus, times
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase
from mlirlab.runtime.numerics import same
from mlirlab.syntax import OpState

THE_REST = -1
"""In a reshape, the size that makes the count right; in a slice, all up to the end; in a tile, any count."""


@tosa.op("identity", REARRANGES)
class Identity(OneResult):
    """Its operand."""

    example = example_of("x", "4xf32")
    input: Tensor

    def shape_rule(self, input: Shape) -> Shape:
        return input

    def evaluator(self) -> Evaluator:
        return same


@tosa.op("reshape", REARRANGES)
class Reshape(OneResult):
    """The same elements in the same order, in another shape. One size may be -1, for whatever is left."""

    example = example_of("matrix shape", "3x2xf32", shape=[3, 2])
    data_count = 1
    input: Tensor
    shape: Sizes

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if len(state.operands) == 1:  # an open size was written in two ways
            sizes = [THE_REST if size == DYNAMIC else size for size in old.take_integers(state, "new_shape")]
            state.operands.append(constant_shape(old.builder(state), sizes))

    def shape_rule(self, input: Shape, shape: Shape) -> Shape:
        given = [size for size in shape if size != THE_REST]
        are_valid = len(given) >= len(shape) - 1 and all(size > 0 or size == DYNAMIC for size in given)
        self.require(are_valid, f"sizes must be positive, but for one -1; found {shape_text(shape)}")
        if DYNAMIC in input or DYNAMIC in given:
            return tuple(DYNAMIC if size == THE_REST else size for size in shape)
        count = math.prod(input)
        result = tuple(count // math.prod(given) if size == THE_REST else size for size in shape)
        self.require(math.prod(result) == count, f"{count} elements cannot have the shape {shape_text(shape)}")
        return result

    def evaluator(self) -> Evaluator:
        return lambda input, shape: np.reshape(input, shape.tolist())


@tosa.op("transpose", REARRANGES)
class Transpose(OneResult):
    """Reorders the dimensions: the k-th of the result is `perms[k]` of the input."""

    example = example_of("matrix", "3x2xf32", "perms = array<i32: 1, 0>")
    input: Tensor
    perms: Ints32

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if len(state.operands) == 2:
            state.attributes["perms"] = DenseArray(i32, tuple(old.constant_integers(state.operands.pop(), "order")))

    def shape_rule(self, input: Shape) -> Shape:
        is_valid = is_permutation(self.perms, len(input))
        self.require(is_valid, f"expected a permutation of {len(input)} dimensions, found {list(self.perms)}")
        return pick(input, self.perms)

    def evaluator(self) -> Evaluator:
        return lambda input: np.transpose(input, self.perms)


@tosa.op("reverse", REARRANGES)
class Reverse(OneResult):
    """Reverses the order along an axis."""

    example = example_of("matrix", "2x3xf32", "axis = 1 : i32")
    input: Tensor
    axis: Int32

    def shape_rule(self, input: Shape) -> Shape:
        self.require_axis(self.axis, input)
        return input

    def evaluator(self) -> Evaluator:
        return lambda input: np.flip(input, self.axis)


@tosa.op("slice", REARRANGES)
class Slice(OneResult):
    """The box of this size that begins at `start`. A size of -1 reaches to the end."""

    example = example_of("matrix start size", "2x2xf32", start=[0, 1], size=[2, 2])
    data_count = 1
    input: Tensor
    start: Sizes
    size: Sizes

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        old.add_shapes(state, "start", "size")

    def shape_rule(self, input: Shape, start: Shape, size: Shape) -> Shape:
        self.require_length(len(input), start=start, size=size)
        result = []
        for extent, first, count in zip(input, start, size):
            room = DYNAMIC if DYNAMIC in (extent, first) else extent - first
            count = room if count == THE_REST else count
            is_positive = (first >= 0 or first == DYNAMIC) and (count > 0 or count == DYNAMIC)
            if not is_positive or (room != DYNAMIC and count > room):
                box = f"at {shape_text(start)} with sizes {shape_text(size)}"
                raise self.error(f"the slice {box} does not fit the shape {shape_text(input)}")
            result.append(count)
        return tuple(result)

    def evaluator(self) -> Evaluator:
        def cut(input: Array, start: Array, size: Array) -> Array:
            ends = [None if count == THE_REST else first + count for first, count in zip(start, size)]
            return input[tuple(map(slice, start, ends))]

        return cut


@tosa.op("tile", BROADCASTS)
class Tile(OneResult):
    """Repeats the whole tensor so many times along each dimension."""

    example = example_of("matrix multiples", "2x6xf32", multiples=[1, 2])
    data_count = 1
    input: Tensor
    multiples: Sizes

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        old.add_shapes(state, "multiples")

    def shape_rule(self, input: Shape, multiples: Shape) -> Shape:
        self.require_length(len(input), multiples=multiples)
        counts = [DYNAMIC if count == THE_REST else count for count in multiples]
        are_positive = all(count > 0 or count == DYNAMIC for count in counts)
        self.require(are_positive, f"the multiples must be positive, but are {shape_text(multiples)}")
        return tuple(map(times, input, counts))

    def refusal(self) -> str | None:
        if THE_REST in known_sizes(self.multiples):
            return "a multiple of -1 does not say how often to repeat"
        return super().refusal()

    def evaluator(self) -> Evaluator:
        return lambda input, multiples: np.tile(input, multiples.tolist())


@tosa.op("concat", MOVES_DATA)
class Concat(OneResult):
    """Joins tensors along an axis."""

    example = example_of("x y", "8xf32", "axis = 0 : i32")
    inputs: Operands[TensorType]
    axis: Int32

    def verify(self) -> None:
        self.require(self.inputs, "it needs at least one operand")
        super().verify()

    def verify_elements(self) -> None:
        self.require_alike(*self.inputs, self.result)

    def shape_rule(self, *inputs: Shape) -> Shape:
        self.require(len(set(map(len, inputs))) == 1, "its operands must have one rank")
        self.require_axis(self.axis, inputs[0])
        return tuple(
            reduce(plus, sizes) if dim == self.axis else self.common_size(f"the sizes of dimension {dim}", *sizes)
            for dim, sizes in enumerate(zip(*inputs))
        )

    def evaluator(self) -> Evaluator:
        return lambda *inputs: np.concatenate(inputs, self.axis)

    def semantics(self) -> Evaluator:
        join = super().semantics()
        return lambda inputs: join(*inputs)


@tosa.op("pad", MOVES_DATA)
class Pad(OneResult):
    """Surrounds a tensor with one value. `padding` has the amounts before and after, for each dimension in turn."""

    example = example_of("matrix padding bias", "3x5xf32", padding=[1, 0, 0, 2])
    data_count = 1
    input: Tensor
    padding: Sizes
    pad_const: Tensor

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """The amounts were a tensor, and the value had rank 0, or was left out for the zero point."""
        operands, build = state.operands, old.builder(state)
        if len(operands) >= 2 and isinstance(operands[1].type, TensorType):
            operands[1] = constant_shape(build, old.constant_integers(operands[1], "padding"))
        if len(operands) == 2:
            old.add_zero_points(state, input_zp=stored_element(operands[0]))
        elif len(operands) == 3 and isinstance(type := operands[2].type, TensorType) and type.ranked and not type.rank:
            state.attributes.pop("quantization_info", None)
            operands[2] = build(Reshape, operands[2], constant_shape(build, [1]), type=type.with_shape([1]))

    def verify_elements(self) -> None:
        self.require_alike(self.input, self.pad_const, self.result)
        self.require_single(self.pad_const)

    def shape_rule(self, input: Shape, padding: Shape, pad_const: Shape) -> Shape:
        self.require_length(2 * len(input), padding=padding)
        amounts = [DYNAMIC if amount == THE_REST else amount for amount in padding]
        are_valid = all(amount >= 0 or amount == DYNAMIC for amount in amounts)
        self.require(are_valid, f"padding cannot be negative, but is {shape_text(padding)}")
        return tuple(map(plus, input, map(plus, amounts[::2], amounts[1::2])))

    def refusal(self) -> str | None:
        return "a padding of -1 does not say how much" if THE_REST in known_sizes(self.padding) else super().refusal()

    def evaluator(self) -> Evaluator:
        def surround(input: Array, padding: Array, pad_const: Array) -> Array:
            return pad(input, pad_const[0], padding[::2].tolist(), padding[1::2].tolist(), [0] * input.ndim)

        return surround


class Indexing(OneResult):
    """Works on the rows of `values[batch, row, channel]` that `indices[batch, k]` names."""

    traits = OneResult.traits | MOVES_DATA | MAY_FAIL
    ranks = (3, 2, 3)
    values: Tensor
    indices: Tensor

    def verify_elements(self) -> None:
        self.require_alike(self.values, *self.operands[2:], self.result)
        self.require(stored_element(self.indices) in (i32, i64), f"expected i32 or i64 indices: {self.indices.type}")

    def places(self, values: Array, indices: Array) -> tuple[Array, Array]:
        """An index into the values, for NumPy."""
        batches, rows, _ = values.shape
        strays = indices[(indices < 0) | (indices >= rows)]
        if strays.size:
            raise self.error(f"the index {strays[0]} is out of bounds for {rows} rows")
        return np.arange(batches)[:, None], indices


@tosa.op("gather")
class Gather(Indexing):
    """`result[n, k] = values[n, indices[n, k]]`. An index out of bounds is an error."""

    example = example_of("stack rows", "1x2x2xf32")

    def shape_rule(self, values: Shape, indices: Shape) -> Shape:
        return self.common_size("the batches", values[0], indices[0]), indices[1], values[2]

    def evaluator(self) -> Evaluator:
        return lambda values, indices: values[self.places(values, indices)]


@tosa.op("scatter")
class Scatter(Indexing, PartlyDefined):
    """The values, but `result[n, indices[n, k]] = input[n, k]`. A row that is named twice is undefined."""

    example = example_of("stack rows other", "1x2x2xf32")
    input: Tensor

    def shape_rule(self, values: Shape, indices: Shape, input: Shape) -> Shape:
        rows, count = values[1], self.common_size("the numbers of indices and of new rows", indices[1], input[1])
        self.require(rows == DYNAMIC or count <= rows, f"{count} distinct rows cannot be chosen from {rows}")
        batches = self.common_size("the batches", values[0], indices[0], input[0])
        return batches, rows, self.common_size("the channels", values[2], input[2])

    def evaluator(self) -> Evaluator:
        def scatter(values: Array, indices: Array, input: Array) -> Array:
            result = np.array(values)
            result[self.places(values, indices)] = input
            return result

        return scatter

    def undefined_cases(self) -> list[UndefinedCase]:
        def is_named_twice(values: Array, indices: Array, input: Array) -> Array:
            counts = np.zeros((*values.shape[:2], 1), np.int64)
            np.add.at(counts, self.places(values, indices), 1)
            return counts > 1

        return [UndefinedCase("it writes to one row twice", is_named_twice)]
