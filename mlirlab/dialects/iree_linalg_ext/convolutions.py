"""Steps that turn a convolution into matrix products, by im2col or by Winograd's transforms; and grouped products."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Updating, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import DYNAMIC, DenseArray, Int, Ints, Mixed, OptionalOperand, Str, Value, i64, shape_of
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.types import is_permutation
from mlirlab.runtime import access
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive


class _Overwriting(Updating):
    input_counts: ClassVar[Sequence[int]] = (1,)

    def fully_overwrites(self, value: Value) -> bool:
        return value not in self.inputs


class Grouped(Directive):
    """`Grouped($output_sizes, $group_sizes)`: `[[2], [32, %n]]`, kept flat beside the length of each group."""

    def parse(self, parser: Parser, state: OpState) -> None:
        groups = parser.bracketed("[", lambda: parser.bracketed("[", parser.index_or_operand, "]"), "]")
        state.fields.update(zip(self.names, ([size for group in groups for size in group], list(map(len, groups)))))

    def print(self, printer: Printer, op: Any) -> None:
        groups = _grouped(*(getattr(op, name) for name in self.names))
        printer.write(f"[{', '.join(f'[{printer.values(group)}]' for group in groups)}]")


def _grouped(items: Sequence[Any], lengths: Sequence[int]) -> list[list[Any]]:
    remaining = iter(items)
    return [list(islice(remaining, length)) for length in lengths]


def _delinearized(position: Any, sizes: Sequence[int]) -> list[Any]:
    """The outermost coordinate does not wrap, so a position past the end stays out of bounds."""
    coordinates = []
    for size in reversed(sizes[1:]):
        position, coordinate = np.divmod(position, size)
        coordinates.append(coordinate)
    return [position, *reversed(coordinates)] if sizes else []


@iree_linalg_ext.op("im2col")
class Im2col(_Overwriting):
    """Copies each window of an image into a row, after which a convolution is a matrix product."""

    syntax = (
        "attr-dict strides = $strides dilations = $dilations kernel_size = [$kernel_size]"
        " {? offsets = [$offsets] output_sizes = Grouped($output_sizes, $group_sizes) ?}"
        " {? m_offset = [$m_offset] {? * [$m_strides] ?} k_offset = [$k_offset] {? * [$k_strides] ?} ?}"
        " batch_pos = $batch_pos m_pos = $m_pos k_pos = $k_pos"
        " {? input_k_perm = $input_k_perm ?} {? output_perm = $output_perm ?}"
        " {? input_pad_low = [$input_pad_low] input_pad_high = [$input_pad_high] ?}"
        " {? output_pad_low = [$output_pad_low] output_pad_high = [$output_pad_high] ?}"
        f" {{? pad_value($pad_value : type($pad_value)) ?}} {INS_OUTS} {RESULTS}"
    )
    example = """
        %image = arith.constant dense<[[[1.0], [2.0], [3.0]]]> : tensor<1x3x1xf32>
        %empty = tensor.empty() : tensor<1x2x2xf32>
        %rows = iree_linalg_ext.im2col strides = [1] dilations = [1] kernel_size = [2]
            offsets = [0, 0, 0] output_sizes = [[1], [2], [2, 1]] batch_pos = [0] m_pos = [1] k_pos = [2]
            input_k_perm = [0, 1] output_perm = [0, 1, 2]
            ins(%image : tensor<1x3x1xf32>) outs(%empty : tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
    """
    kernel_size: Mixed
    offsets: Mixed
    output_sizes: Mixed
    input_pad_low: Mixed
    input_pad_high: Mixed
    output_pad_low: Mixed
    output_pad_high: Mixed
    pad_value: OptionalOperand
    m_offset: Mixed  # these four stood in the place of offsets and output_sizes until 2026
    m_strides: Mixed
    k_offset: Mixed
    k_strides: Mixed
    strides: Ints
    dilations: Ints
    group_sizes: Ints = ()
    batch_pos: Ints
    m_pos: Ints
    k_pos: Ints
    input_k_perm: Ints = ()
    output_perm: Ints = ()

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        sizes = IntsKind(tuple).read(state.attributes.get("operandSegmentSizes", ()))
        if isinstance(nested := state.attributes.get("static_output_sizes"), tuple):
            groups = IntsKind(tuple, depth=2).read(nested)
            state.attributes["static_output_sizes"] = DenseArray(i64, sum(groups, ()))
            state.fields["group_sizes"], state.segments = list(map(len, groups)), (*sizes, 0, 0, 0, 0)
        elif len(sizes) == 7:
            state.segments = (*sizes[:3], *[0] * 7, *sizes[3:])

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        named, spatial = (*self.batch_pos, *self.m_pos, *self.k_pos), len(self.m_pos)
        self.require(is_permutation(named, len(inputs[0])), "batch_pos, m_pos and k_pos must name each dimension once")
        lengths = {len(self.strides), len(self.dilations), len(self.kernel_size)}
        self.require(lengths == {spatial}, "it needs a stride, a dilation and a kernel size for each of m_pos")
        for order, rank in ((self.input_k_perm, spatial + len(self.k_pos)), (self.output_perm, len(inits[0]))):
            self.require(not order or is_permutation(order, rank), f"{list(order)} is no order of {rank} dimensions")
        offsets = len(self.offsets) or len(self.batch_pos) + len(self.m_offset) + len(self.k_offset)
        self.require(offsets == len(inits[0]), "it needs an offset for each dimension of its out")

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        kernel, offsets, sizes, low, _, output_low, output_high, padding, *older = more
        image, shape = inputs[0], inits[0].shape
        grid = np.indices(shape, np.int64, sparse=True)
        positions = [grid[axis] for axis in np.argsort(self.output_perm or range(len(shape)))]
        inner = sorted((*self.m_pos, *self.k_pos))
        window_dims = [inner[k] for k in self.input_k_perm or range(len(inner))]
        if offsets:
            groups = zip(positions, offsets, _grouped(sizes, self.group_sizes))
            coordinates = [part for at, offset, group in groups for part in _delinearized(at + offset, group)]
        else:
            coordinates = self._older_coordinates(positions, image.shape, kernel, window_dims, *older)
        dims = (*self.batch_pos, *self.m_pos, *window_dims)
        self.require(len(coordinates) == len(dims), "output_sizes must cover the batch, the image and the window")
        ones = [1] * len(self.batch_pos)
        dilation = dict(zip(self.m_pos, self.dilations))
        steps = (*ones, *self.strides, *(dilation.get(axis, 1) for axis in window_dims))
        places: list[Any] = [-amount for amount in low or [0] * image.ndim]
        for axis, coordinate, step in zip(dims, coordinates, steps):
            places[axis] = places[axis] + coordinate * step
        outside = access.outside(places, image.shape)
        for at, size, before, after in zip(grid, shape, output_low, output_high):
            outside = outside | (at < before) | (at >= size - after)
        self.require(padding is not None or not np.any(outside), f"a window reaches outside {list(image.shape)}")
        rows = image[tuple(np.where(outside, 0, place) for place in places)]
        return [np.broadcast_to(rows if padding is None else np.where(outside, padding, rows), shape)]

    def _older_coordinates(
        self, positions: Arrays, image: Any, kernel: Any, window_dims: Any, *older: Any
    ) -> list[Any]:
        """The sizes followed from the image, and each part of the position was a sum over strides."""
        m_offset, m_strides, k_offset, k_strides = older
        batch, m, k = _grouped(positions, [len(self.batch_pos), len(m_offset), len(k_offset)])
        windows = zip(self.m_pos, kernel, self.strides, self.dilations)
        m_sizes = [(image[axis] - (size - 1) * dilation - 1) // stride + 1 for axis, size, stride, dilation in windows]
        k_sizes = [dict(zip(self.m_pos, kernel)).get(axis, image[axis]) for axis in window_dims]
        for part, offsets, strides, sizes in ((m, m_offset, m_strides, m_sizes), (k, k_offset, k_strides, k_sizes)):
            linear = sum((at + offset) * stride for at, offset, stride in zip(part, offsets, strides or [1]))
            batch += _delinearized(linear, sizes)
        return batch


_TILE, _KERNEL = 6, 3
_POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2)


@cache
def _winograd_matrices() -> tuple[np.ndarray, ...]:
    """The input, filter and output transforms: polynomial interpolation at `_POINTS` and at infinity."""
    roots = [[other for other in _POINTS if other != point] for point in (*_POINTS, None)]
    inputs = np.array([np.pad(np.poly(some)[::-1], (0, len(_POINTS) - len(some))) for some in roots])
    inputs[0] *= -1
    at_points = np.diag(np.vander(_POINTS, len(inputs), increasing=True) @ inputs[:-1].T)
    filters = np.vstack([np.vander(_POINTS, _KERNEL, increasing=True) / at_points[:, None], np.eye(_KERNEL)[-1]])
    outputs = np.vstack([np.vander(_POINTS, _TILE, increasing=True), np.eye(_TILE)[-1]]).T
    return inputs, filters, outputs


_CONVOLUTION = """
    %image = arith.constant dense<1.0> : tensor<1x8x8x1xf32>
    %filter = arith.constant dense<1.0> : tensor<3x3x1x1xf32>
    %tiles = tensor.empty() : tensor<8x8x1x1x1x1xf32>
    %weights = tensor.empty() : tensor<8x8x1x1xf32>
    %out = tensor.empty() : tensor<1x6x6x1xf32>
    %x = iree_linalg_ext.winograd.input_transform output_tile_size(6) kernel_size(3) image_dimensions([1, 2])
        ins(%image : tensor<1x8x8x1xf32>) outs(%tiles : tensor<8x8x1x1x1x1xf32>) -> tensor<8x8x1x1x1x1xf32>
    %f = iree_linalg_ext.winograd.filter_transform output_tile_size(6) kernel_size(3) kernel_dimensions([0, 1])
        ins(%filter : tensor<3x3x1x1xf32>) outs(%weights : tensor<8x8x1x1xf32>) -> tensor<8x8x1x1xf32>
    %w = flow.tensor.reshape %f : tensor<8x8x1x1xf32> -> tensor<8x8x1x1x1x1xf32>
    %product = arith.mulf %x, %w : tensor<8x8x1x1x1x1xf32>
    %nines = iree_linalg_ext.winograd.output_transform output_tile_size(6) kernel_size(3) image_dimensions([1, 2])
        ins(%product : tensor<8x8x1x1x1x1xf32>) outs(%out : tensor<1x6x6x1xf32>) -> tensor<1x6x6x1xf32>
"""
_SIZES = "attr-dict output_tile_size($output_tile_size) kernel_size($kernel_size)"


class _Winograd(_Overwriting):
    syntax = (
        f"{_SIZES} {{? image_dimensions($image_dimensions) ?}} {{? tensor_format($tensor_format) ?}}"
        f" {{? kernel_dimensions($kernel_dimensions) ?}} {INS_OUTS} {RESULTS}"
    )
    example = _CONVOLUTION
    ranks: tuple[int, int]
    output_tile_size: Int
    kernel_size: Int
    image_dimensions: Ints = ()
    tensor_format: Str | None = None
    kernel_dimensions: Ints = ()

    @property
    def channels_first(self) -> bool:
        return (2, 3) in (self.image_dimensions, self.kernel_dimensions) or self.tensor_format == "nchw"

    def refusal(self) -> str | None:
        if (self.output_tile_size, self.kernel_size) != (_TILE, _KERNEL):
            return f"its transforms are defined only for a tile of {_TILE} and a kernel of {_KERNEL}"
        ranks = tuple(len(shape_of(operand.type)) for operand in self.operands)
        return None if ranks == self.ranks else f"it runs only on operands of rank {self.ranks[0]} and {self.ranks[1]}"


@iree_linalg_ext.op("winograd.input_transform")
class WinogradInputTransform(_Winograd):
    """Cuts an image into overlapping tiles, padded with zeros, and transforms each."""

    ranks = (4, 6)

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        image, (matrix, _, _) = np.moveaxis(inputs[0], 1, 3) if self.channels_first else inputs[0], _winograd_matrices()
        size, shape = len(matrix), inits[0].shape
        require_agree(shape, [size, size, image.shape[0], DYNAMIC, DYNAMIC, image.shape[3]], "its out")
        rows, columns = (np.arange(count)[:, None] * _TILE + np.arange(size) for count in shape[3:5])
        padded = np.pad(image, [(0, 0), (0, rows.size), (0, columns.size), (0, 0)]).astype(np.float64)
        return [np.einsum("ai,bj,nhiwjc->abnhwc", matrix, matrix, padded[:, rows][:, :, :, columns], optimize=True)]


@iree_linalg_ext.op("winograd.filter_transform")
class WinogradFilterTransform(_Winograd):
    """Transforms a convolution's filter, so that convolving a tile is an elementwise product."""

    ranks = (4, 4)

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        filter, (_, matrix, _) = (
            inputs[0].transpose(2, 3, 1, 0) if self.channels_first else inputs[0],
            _winograd_matrices(),
        )
        require_agree(filter.shape, [_KERNEL, _KERNEL, DYNAMIC, DYNAMIC], "the filter")
        require_agree(inits[0].shape, [len(matrix), len(matrix), *filter.shape[2:]], "its out")
        return [np.einsum("ai,bj,ijcf->abcf", matrix, matrix, filter.astype(np.float64), optimize=True)]


@iree_linalg_ext.op("winograd.output_transform")
class WinogradOutputTransform(_Winograd):
    """Transforms the products back, and joins the tiles into an image."""

    ranks = (6, 4)

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        matrix = _winograd_matrices()[2]
        require_agree(inputs[0].shape[:2], [matrix.shape[1]] * 2, "a tile")
        batch, rows, columns, channels = inputs[0].shape[2:]
        tiles = np.einsum("ia,jb,abnhwc->nhiwjc", matrix, matrix, inputs[0].astype(np.float64), optimize=True)
        image = tiles.reshape(batch, rows * _TILE, columns * _TILE, channels)
        image = np.moveaxis(image, 3, 1) if self.channels_first else image
        require_agree(inits[0].shape, image.shape, "its out")
        return [image]


@iree_linalg_ext.op("group_matmul")
class GroupMatmul(_Overwriting):
    """Multiplies each group of rows by a matrix of its own, as a mixture of experts does. Its ins are the rows,
    the matrices, where each group ends, and the number of the first row."""

    syntax = f"attr-dict {INS_OUTS} {RESULTS}"
    example = """
        %rows = arith.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
        %experts = arith.constant dense<[[[10.0]], [[100.0]]]> : tensor<2x1x1xf32>
        %ends = arith.constant dense<[1, 2]> : tensor<2xi64>
        %c0 = arith.constant 0 : index
        %y = iree_linalg_ext.group_matmul
            ins(%rows, %experts, %ends, %c0 : tensor<2x1xf32>, tensor<2x1x1xf32>, tensor<2xi64>, index)
            outs(%rows : tensor<2x1xf32>) -> tensor<2x1xf32>
    """
    input_counts = (4,)

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require(
            list(map(len, (*inputs, *inits))) == [2, 3, 1, 0, 2], "its operands must have the ranks 2, 3, 1, 0 and 2"
        )
        (rows, depth), matrices, (groups,), _ = inputs
        require_agree(matrices, [groups, depth, inits[0][1]], "the matrices")
        require_agree(inits[0], [rows, matrices[2]], "its out")

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        rows, matrices, ends, first = inputs
        groups = np.searchsorted(ends, first + np.arange(len(rows)), side="right")
        self.require(np.all(groups < len(ends)) and np.all(np.diff(ends) >= 0), "every row must be in one group")
        result = np.empty_like(inits[0])
        for group, matrix in enumerate(matrices):
            result[groups == group] = rows[groups == group].astype(result.dtype) @ matrix.astype(result.dtype)
        return [result]
