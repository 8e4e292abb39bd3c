"""Gather and scatter: reading and writing slices at places that a tensor of indices names."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.stablehlo.attributes import GatherNumbers, IndexDims, ScatterNumbers
from mlirlab.dialects.stablehlo.dialect import TensorOp, along, others, pick, stablehlo
from mlirlab.dialects.stablehlo.examples import SUM, with_samples
from mlirlab.dialects.stablehlo.regions import Reducer, WithScalarRegions
from mlirlab.ir import (
    DYNAMIC,
    EVEN_OPERANDS,
    Array,
    Bool,
    Evaluator,
    Int,
    Ints,
    Operand,
    Operands,
    Region,
    Result,
    Results,
    Shape,
    TensorType,
    Type,
)
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.stray_indices import note_indices
from mlirlab.runtime.values import ArrayBody

_FAR_OUTSIDE = 1 << 61  # an index beyond any tensor, to which an offset can still be added


def window_sources(dims: IndexDims, rank: int) -> tuple[int, ...]:
    """The dimension of the operand along which each window dimension runs."""
    return others(rank, dims.collapsed, dims.operand_batching)


def batch_positions(dims: IndexDims) -> list[int]:
    """Where the batching dimensions of the indices stand, once that of the index vectors is left out."""
    return [dim - 1 if dim > dims.index_vector_dim else dim for dim in dims.indices_batching]


def _slices_shape(op: TensorOp, dims: IndexDims, operand: Shape, indices: Shape, window: Sequence[int]) -> Shape:
    """Checks the dimension numbers, and lays out the sizes of one window among those that count the windows."""
    rank, vector_dim = len(operand), dims.index_vector_dim
    op.require(
        0 <= vector_dim <= len(indices), f"index_vector_dim is {vector_dim}, but the indices have rank {len(indices)}"
    )
    op.require_dims(dims.collapsed + dims.operand_batching, rank, "the collapsed and batching dimensions")
    op.require_dims(dims.index_map + dims.operand_batching, rank, "the indexed and batching dimensions")
    op.require_dims((*dims.indices_batching, vector_dim), max(len(indices), vector_dim + 1), "the batching dimensions")
    vector_length = indices[vector_dim] if vector_dim < len(indices) else 1
    op.common_shape([[vector_length], [len(dims.index_map)]], "an index vector and the indexed dimensions")
    op.common_shape([pick(operand, dims.operand_batching), pick(indices, dims.indices_batching)], "the batches")
    wanted, found = len(window_sources(dims, rank)), len(dims.window)
    op.require(found == wanted, f"expected the window dimensions to have {wanted} entries, found {found}")
    shape = list(pick(indices, others(len(indices), [vector_dim])))
    op.require_dims(dims.window, len(shape) + len(window), "the window dimensions")
    op.require(list(dims.window) == sorted(dims.window), "the window dimensions must be in ascending order")
    for dim, size in zip(dims.window, window):
        shape.insert(dim, size)
    fits = (
        DYNAMIC in (size, operand[dim]) or 0 <= size <= operand[dim]
        for size, dim in zip(window, window_sources(dims, rank))
    )
    op.require(all(fits), f"a slice of {shape_text(window)} does not fit the shape {shape_text(operand)}")
    return tuple(shape)


def _coordinates(
    dims: IndexDims, rank: int, indices: Array, shape: Shape, highest: Sequence[int] = ()
) -> list[Array | int]:
    """The index in the operand of each element of the slices. Starts are clamped if `highest` is given."""
    vector_dim = dims.index_vector_dim
    indices = np.minimum(indices, _FAR_OUTSIDE) if indices.itemsize == 8 else indices
    indices = np.asarray(indices, np.int64)
    vectors = indices[None] if vector_dim == indices.ndim else np.moveaxis(indices, vector_dim, 0)
    coordinates: list[Array | int] = [0] * rank
    for dim, starts in zip(dims.index_map, vectors):
        if highest:
            note_indices(starts, highest[dim])
            starts = np.clip(starts, 0, highest[dim])
        coordinates[dim] = np.expand_dims(starts, dims.window)
    counting = others(len(shape), dims.window)
    batching = pick(counting, batch_positions(dims))
    for dim, axis in zip((*dims.operand_batching, *window_sources(dims, rank)), (*batching, *dims.window)):
        coordinates[dim] = coordinates[dim] + along(np.arange(shape[axis]), axis, len(shape))
    return coordinates


class Gathering(TensorOp):
    operand: Operand[TensorType]
    start_indices: Operand[TensorType]
    dimension_numbers: GatherNumbers
    indices_are_sorted: Bool = False
    result: Result[TensorType]

    def gathered(self, shape: Shape, indices: Shape, sizes: Sequence[int]) -> Shape:
        dims = self.dimension_numbers
        self.require_integers(*self.operands[1:])
        self.require_length(len(shape), slice_sizes=sizes)
        result = _slices_shape(self, dims, shape, indices, pick(sizes, window_sources(dims, len(shape))))
        thin = pick(sizes, dims.collapsed + dims.operand_batching)
        self.require(
            max(thin, default=1) <= 1, f"a slice must have size 1 in a collapsed dimension, found {list(sizes)}"
        )
        return result

    def gather(self, array: Array, indices: Array, sizes: Sequence[int], shape: Shape) -> Array:
        if 0 in shape:
            return np.empty(shape, array.dtype)
        if not array.size:
            raise MLIRError(f"there is nothing to gather from the shape {list(array.shape)}")
        highest = [extent - max(size, 1) for extent, size in zip(array.shape, sizes)]
        coordinates = _coordinates(self.dimension_numbers, array.ndim, indices, shape, highest)
        return np.broadcast_to(array[tuple(coordinates)], shape)


_ROWS = "#stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"


@stablehlo.op("gather")
class Gather(Gathering):
    """Takes a slice at each index vector, as `table[indices]` does. A slice that would stick out is moved inside."""

    example = with_samples(f"""
        %rows = "stablehlo.gather"(%matrix, %j) <{{
          dimension_numbers = {_ROWS},
          slice_sizes = array<i64: 1, 3>
        }}> : (tensor<2x3xf32>, tensor<3xi32>) -> tensor<3x3xf32>
    """)
    slice_sizes: Ints

    def shape_rule(self, shape: Shape, indices: Shape) -> Shape:
        return self.gathered(shape, indices, self.slice_sizes)

    def evaluator(self) -> Evaluator:
        known = self.result.type.shape if self.result.type.is_static else None

        def gather(array: Array, indices: Array) -> Array:
            return self.gather(array, indices, self.slice_sizes, known or self.shape_rule(array.shape, indices.shape))

        return gather


@stablehlo.op("dynamic_gather")
class DynamicGather(Gathering):
    """`gather`, with the sizes of a slice as an operand."""

    example = with_samples(f"""
        %sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
        %rows = "stablehlo.dynamic_gather"(%matrix, %j, %sizes) <{{
          dimension_numbers = {_ROWS}
        }}> : (tensor<2x3xf32>, tensor<3xi32>, tensor<2xi32>) -> tensor<3x?xf32>
    """)
    takes_sizes = True
    slice_sizes: Operand[TensorType]

    def shape_rule(self, shape: Shape, indices: Shape, sizes: Shape) -> Shape:
        self.common_shape([(len(shape),), sizes], "the rank and the list of sizes")
        return self.gathered(shape, indices, (DYNAMIC,) * len(shape))

    def evaluator(self) -> Evaluator:
        def gather(array: Array, indices: Array, sizes: Array) -> Array:
            shape = check_shape(self.gathered(array.shape, indices.shape, sizes.tolist()), array.dtype)
            return self.gather(array, indices, sizes.tolist(), shape)

        return gather


@stablehlo.op("torch_index_select")
class TorchIndexSelect(TensorOp):
    """Replaces dimension `dim` by the entries that `index` names. Both share their first `batch_dims` dimensions."""

    example = with_samples("""
        %rows = "stablehlo.torch_index_select"(%matrix, %j) <{dim = 0 : i64, batch_dims = 0 : i64}>
          : (tensor<2x3xf32>, tensor<3xi32>) -> tensor<3x3xf32>
    """)
    operand: Operand[TensorType]
    index: Operand[TensorType]
    dim: Int
    batch_dims: Int
    result: Result[TensorType]

    def axes(self, rank: int, index_rank: int) -> tuple[int, int]:
        """`dim` and `batch_dims`, counted from the front."""
        dim = self.dim + rank if self.dim < 0 else self.dim
        return dim, self.batch_dims + index_rank if self.batch_dims < 0 else self.batch_dims

    def shape_rule(self, shape: Shape, index: Shape) -> Shape:
        dim, batch = self.axes(len(shape), len(index))
        self.require_integers(self.index)
        self.require(0 <= batch <= dim < len(shape), f"expected batch_dims <= dim < {len(shape)}")
        self.common_shape([shape[:batch], index[:batch]], "the batches")
        return (*shape[:dim], *index[batch:], *shape[dim + 1 :])

    def evaluator(self) -> Evaluator:
        def select(array: Array, index: Array) -> Array:
            dim, batch = self.axes(array.ndim, index.ndim)
            self.require(array.shape[dim] or not index.size, "there is nothing to select from")
            note_indices(index, array.shape[dim] - 1)
            inside = np.clip(np.asarray(index, np.int64), 0, array.shape[dim] - 1)  # as the gather that it stands for
            result = np.empty(self.shape_rule(array.shape, index.shape), array.dtype)
            for at in np.ndindex(array.shape[:batch]):
                result[at] = array[at].take(inside[at], dim - batch)
            return result

        return select


@stablehlo.op("scatter")
class Scatter(WithScalarRegions):
    """Combines slices of updates into the inputs, at each index vector. An element that falls outside is dropped."""

    example = with_samples(f"""
        %r = "stablehlo.scatter"(%x, %j, %y) <{{
          scatter_dimension_numbers =
            #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
        }}> ({SUM}) : (tensor<3xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<3xf32>
    """)
    traits = WithScalarRegions.traits | EVEN_OPERANDS
    inputs: Operands[TensorType]
    scatter_indices: Operand[TensorType]
    slices: Operands[TensorType]
    scatter_dimension_numbers: ScatterNumbers
    indices_are_sorted: Bool = False
    unique_indices: Bool = False
    outputs: Results[TensorType]
    update_computation: Region

    def shape_rule(self, inputs: Sequence[Shape], indices: Shape, updates: Sequence[Shape]) -> list[Shape]:
        dims = self.scatter_dimension_numbers
        shape, slices = self.common_shape(inputs, "the inputs"), self.common_shape(updates, "the updates")
        self.require_integers(self.scatter_indices)
        self.require_dims(dims.window, len(slices), "update_window_dims")
        expected = _slices_shape(self, dims, shape, indices, pick(slices, dims.window))
        self.common_shape([slices, expected], "the updates and the slices that the indices name")
        return [shape] * len(inputs)

    def result_elements(self) -> Sequence[Type]:
        return self.accumulated(self.update_computation, len(self.inputs))

    def verify(self) -> None:
        self.require_combiner(self.update_computation, self.inputs)
        self.require_combiner(self.update_computation, self.slices)

    def evaluator(self) -> Evaluator:
        reducer, dims = Reducer(self.update_computation), self.scatter_dimension_numbers

        def scatter(arrays: Sequence[Array], indices: Array, updates: Sequence[Array], body: ArrayBody) -> list[Array]:
            shape, slices = arrays[0].shape, updates[0].shape
            places, inside = np.zeros(slices, np.int64), np.ones(slices, bool)
            for coordinate, extent in zip(_coordinates(dims, len(shape), indices, slices), shape):
                note_indices(coordinate, extent - 1)
                places = places * extent + coordinate
                inside = inside & (coordinate >= 0) & (coordinate < extent)
            targets = [array.flatten() for array in reducer.widened(arrays, self.inputs)]
            terms = [np.asarray(update)[inside] for update in reducer.widened(updates, self.slices)]
            reducer.scatter(body, targets, np.asarray(places)[inside], terms)
            return [target.reshape(shape) for target in targets]

        return scatter
