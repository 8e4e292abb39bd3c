"""Taking a box out of a tensor, putting one in, and padding."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.no_ops import NoOpIfTypeStays
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.dialect import TYPES, ceil_division, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.shapes import Rearrangement
from mlirlab.ir import (
    DYNAMIC,
    MOVES_DATA,
    Array,
    Evaluator,
    Ints,
    Operand,
    Operands,
    Shape,
    TensorType,
)
from mlirlab.runtime.interfaces import UpdatesDestination
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import Directive, OpState, Parser, Printer


class SliceRanges(Directive["Slice"]):
    """`[start:limit, start:limit:stride]`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        def one_range() -> tuple[int, int, int]:
            start = parser.integer()
            parser.expect(":")
            limit = parser.integer()
            stride = parser.integer() if parser.accept(":") else 1
            return start, limit, stride

        ranges = parser.bracketed("[", one_range, "]")
        state.fields.update({name: [entry[k] for entry in ranges] for k, name in enumerate(self.names)})

    def print(self, printer: Printer, op: "Slice") -> None:
        ranges = [
            f"{start}:{limit}" if stride == 1 else f"{start}:{limit}:{stride}"
            for start, limit, stride in zip(op.start_indices, op.limit_indices, op.strides)
        ]
        printer.write(f"[{', '.join(ranges)}]")


class Slicing(Rearrangement):
    def sliced(self, shape: Shape, starts: Sequence[int], limits: Sequence[int], strides: Sequence[int]) -> Shape:
        self.require_length(len(shape), start_indices=starts, limit_indices=limits, strides=strides)
        for size, start, limit, stride in zip(shape, starts, limits, strides):
            if not (0 <= start <= limit and stride > 0 and (size == DYNAMIC or limit <= size)):
                raise self.error(f"the range {start}:{limit}:{stride} does not fit the shape {shape_text(shape)}")
        return tuple(len(range(*bounds)) for bounds in zip(starts, limits, strides))


@stablehlo.op("slice", MOVES_DATA)
class Slice(Slicing, NoOpIfTypeStays):
    """Takes `start:limit:stride` along each dimension."""

    syntax = f"$operand SliceRanges($start_indices, $limit_indices, $strides) {TYPES}"
    example = with_samples("%r = stablehlo.slice %matrix [0:1, 0:3:2] : (tensor<2x3xf32>) -> tensor<1x2xf32>")
    start_indices: Ints
    limit_indices: Ints
    strides: Ints

    def shape_rule(self, shape: Shape) -> Shape:
        return self.sliced(shape, self.start_indices, self.limit_indices, self.strides)

    def evaluator(self) -> Evaluator:
        window = tuple(map(slice, self.start_indices, self.limit_indices, self.strides))
        return lambda array: array[window]


@stablehlo.op("real_dynamic_slice")
class RealDynamicSlice(Slicing):
    """`slice`, with the starts, limits and strides as operands."""

    syntax = f"$operand, $start_indices, $limit_indices, $strides {TYPES}"
    example = with_samples("""
        %ones = stablehlo.constant dense<1> : tensor<2xi32>
        %limits = stablehlo.constant dense<[2, 3]> : tensor<2xi32>
        %r = stablehlo.real_dynamic_slice %matrix, %ones, %limits, %ones
          : (tensor<2x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    """)
    takes_sizes = True
    start_indices: Operand[TensorType]
    limit_indices: Operand[TensorType]
    strides: Operand[TensorType]

    def shape_rule(self, shape: Shape, *lists: Shape) -> Shape:
        self.require_integers(*self.operands[1:])
        self.common_shape([(len(shape),), *lists], "the rank and the lists of indices")
        return (DYNAMIC,) * len(shape)

    def evaluator(self) -> Evaluator:
        def take(array: Array, *lists: Array) -> Array:
            ranges = [part.tolist() for part in lists]
            self.sliced(array.shape, *ranges)
            return array[tuple(map(slice, *ranges))]

        return take


def _clamped_box(starts: Sequence[Array], sizes: Shape, shape: Shape) -> tuple[slice, ...]:
    corner = [min(max(int(start), 0), extent - size) for start, size, extent in zip(starts, sizes, shape)]
    return tuple([slice(start, start + size) for start, size in zip(corner, sizes)])


class AtDynamicStart(Rearrangement):
    start_indices: Operands[TensorType]

    def require_box(self, sizes: Shape, starts: Sequence[Shape], shape: Shape) -> None:
        self.require_length(len(shape), start_indices=starts, sizes=sizes)
        self.require_scalars(starts, "each start index")
        self.require_integers(*self.start_indices)
        fits = all(DYNAMIC in (size, extent) or 0 <= size <= extent for size, extent in zip(sizes, shape))
        self.require(fits, f"a box of {shape_text(sizes)} does not fit the shape {shape_text(shape)}")


@stablehlo.op("dynamic_slice", spellings=["mhlo.dynamic-slice"])
class DynamicSlice(AtDynamicStart):
    """Takes a box of fixed size at a computed place. A box that would stick out is moved inside."""

    syntax = f"$operand{{? , $start_indices ?}}, sizes = $slice_sizes {TYPES}"
    example = with_samples(
        "%r = stablehlo.dynamic_slice %x, %c1, sizes = [2] : (tensor<3xf32>, tensor<i32>) -> tensor<2xf32>"
    )
    slice_sizes: Ints

    def shape_rule(self, shape: Shape, starts: Sequence[Shape]) -> Shape:
        self.require_box(self.slice_sizes, starts, shape)
        return self.slice_sizes

    def evaluator(self) -> Evaluator:
        return lambda array, starts: array[_clamped_box(starts, self.slice_sizes, array.shape)]


@stablehlo.op("dynamic_update_slice", spellings=["mhlo.dynamic-update-slice"])
class DynamicUpdateSlice(AtDynamicStart, UpdatesDestination):
    """The operand with a box replaced. A box that would stick out is moved inside."""

    syntax = f"$operand, $replacement{{? , $start_indices ?}} {TYPES}"
    example = with_samples("""
        %new = stablehlo.constant dense<9.0> : tensor<1xf32>
        %r = stablehlo.dynamic_update_slice %x, %new, %c1 : (tensor<3xf32>, tensor<1xf32>, tensor<i32>) -> tensor<3xf32>
    """)
    operand_order = ("operand", "replacement")
    destination_field = "operand"
    replacement: Operand[TensorType]

    def shape_rule(self, shape: Shape, box: Shape, starts: Sequence[Shape]) -> Shape:
        self.require_one_element_type(self.operand, self.replacement)
        self.require_box(box, starts, shape)
        return shape

    def evaluator(self) -> Evaluator:
        def update(array: Array, box: Array, starts: Sequence[Array]) -> Array:
            array[_clamped_box(starts, box.shape, array.shape)] = box
            return array

        return update


def padded_size(size: int, low: int, high: int, interior: int) -> int:
    return DYNAMIC if DYNAMIC in (size, low, high) else low + size + max(size - 1, 0) * interior + high


def pad(array: Array, value: Array | int, lows: Sequence[int], highs: Sequence[int], interiors: Sequence[int]) -> Array:
    if not any((*lows, *highs, *interiors)):
        return np.asarray(array)
    shape = check_shape([max(0, size) for size in map(padded_size, array.shape, lows, highs, interiors)], array.dtype)
    result = np.full(shape, value, array.dtype)
    sources, targets = [], []
    for size, extent, low, interior in zip(array.shape, shape, lows, interiors):
        step = interior + 1
        # Element k lands at low + k * step. Negative padding puts some outside the result, and so cuts them off.
        first = max(0, ceil_division(-low, step))
        count = max(0, min(size, ceil_division(extent - low, step)) - first)
        sources.append(slice(first, first + count))
        targets.append(slice(low + first * step, low + (first + count) * step, step))
    result[tuple(targets)] = array[tuple(sources)]
    return result


class Padding(Rearrangement):
    padding_value: Operand[TensorType]

    def verify(self) -> None:
        self.require_scalars([self.padding_value.type.shape], "the padding value")
        self.require_one_element_type(self.operand, self.padding_value)

    def padded(self, shape: Shape, lows: Sequence[int], highs: Sequence[int], interiors: Sequence[int]) -> Shape:
        self.require_length(len(shape), low=lows, high=highs, interior=interiors)
        self.require(min(interiors, default=0) >= 0, f"interior padding cannot be negative, but is {list(interiors)}")
        sizes = tuple(map(padded_size, shape, lows, highs, interiors))
        self.require(all(size >= 0 or size == DYNAMIC for size in sizes), f"this leaves the shape {shape_text(sizes)}")
        return sizes


@stablehlo.op("pad", MOVES_DATA)
class Pad(Padding):
    """Puts a value before, after and between the elements of each dimension. Negative padding cuts."""

    syntax = (
        "$operand, $padding_value, low = $edge_padding_low, high = $edge_padding_high, interior = $interior_padding "
        + TYPES
    )
    example = with_samples("""
        %r = stablehlo.pad %x, %zero, low = [1], high = [0], interior = [1]
          : (tensor<3xf32>, tensor<f32>) -> tensor<6xf32>
    """)
    edge_padding_low: Ints
    edge_padding_high: Ints
    interior_padding: Ints

    @property
    def amounts(self) -> tuple[Shape, Shape, Shape]:
        return self.edge_padding_low, self.edge_padding_high, self.interior_padding

    def shape_rule(self, shape: Shape, value: Shape) -> Shape:
        return self.padded(shape, *self.amounts)

    def evaluator(self) -> Evaluator:
        return lambda array, value: pad(array, value, *self.amounts)


@stablehlo.op("dynamic_pad")
class DynamicPad(Padding):
    """`pad`, with the amounts as operands."""

    syntax = f"$operand, $padding_value, $edge_padding_low, $edge_padding_high, $interior_padding {TYPES}"
    example = with_samples("""
        %n = stablehlo.constant dense<1> : tensor<1xi32>
        %r = stablehlo.dynamic_pad %x, %zero, %n, %n, %n
          : (tensor<3xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    """)
    takes_sizes = True
    edge_padding_low: Operand[TensorType]
    edge_padding_high: Operand[TensorType]
    interior_padding: Operand[TensorType]

    def shape_rule(self, shape: Shape, value: Shape, *lists: Shape) -> Shape:
        self.require_integers(*self.operands[2:])
        self.common_shape([(len(shape),), *lists], "the rank and the lists of amounts")
        return (DYNAMIC,) * len(shape)

    def evaluator(self) -> Evaluator:
        def padded(array: Array, value: Array, *lists: Array) -> Array:
            amounts = [part.tolist() for part in lists]
            self.padded(array.shape, *amounts)
            return pad(array, value, *amounts)

        return padded
