"""Winograd's transforms, between which a convolution takes fewer multiplications."""

from functools import cache

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Overwriting, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import DYNAMIC, Int, Ints, Str, shape_of

_TILE, _KERNEL = 6, 3
_POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2)


@cache
def _matrices() -> tuple[np.ndarray, ...]:
    """The input, filter and output transforms: polynomial interpolation at `_POINTS` and at infinity."""
    roots = [[other for other in _POINTS if other != point] for point in (*_POINTS, None)]
    inputs = np.array([np.pad(np.poly(some)[::-1], (0, len(_POINTS) - len(some))) for some in roots])
    inputs[0] *= -1
    at_points = np.diag(np.vander(_POINTS, len(inputs), increasing=True) @ inputs[:-1].T)
    filters = np.vstack([np.vander(_POINTS, _KERNEL, increasing=True) / at_points[:, None], np.eye(_KERNEL)[-1]])
    outputs = np.vstack([np.vander(_POINTS, _TILE, increasing=True), np.eye(_TILE)[-1]]).T
    return inputs, filters, outputs


_CONVOLUTION = """
    %pixels = arith.constant dense<[
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 9.0], [2.0, 7.0, 1.0, 8.0, 2.0, 8.0, 1.0, 8.0],
        [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0], [1.0, 4.0, 1.0, 4.0, 2.0, 1.0, 3.0, 5.0],
        [1.0, 7.0, 3.0, 2.0, 1.0, 5.0, 1.0, 8.0], [2.0, 2.0, 3.0, 6.0, 1.0, 6.0, 7.0, 9.0],
        [1.0, 6.0, 1.0, 8.0, 1.0, 3.0, 3.0, 9.0], [5.0, 7.0, 7.0, 2.0, 1.0, 5.0, 6.0, 6.0]]> : tensor<8x8xf32>
    %taps = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 6.0, 5.0], [9.0, 7.0, 8.0]]> : tensor<3x3xf32>
    %image = flow.tensor.reshape %pixels : tensor<8x8xf32> -> tensor<1x8x8x1xf32>
    %filter = flow.tensor.reshape %taps : tensor<3x3xf32> -> tensor<3x3x1x1xf32>
    %tiles = tensor.empty() : tensor<8x8x1x1x1x1xf32>
    %weights = tensor.empty() : tensor<8x8x1x1xf32>
    %out = tensor.empty() : tensor<1x6x6x1xf32>
    %x = iree_linalg_ext.winograd.input_transform output_tile_size(6) kernel_size(3) image_dimensions([1, 2])
        ins(%image : tensor<1x8x8x1xf32>) outs(%tiles : tensor<8x8x1x1x1x1xf32>) -> tensor<8x8x1x1x1x1xf32>
    %f = iree_linalg_ext.winograd.filter_transform output_tile_size(6) kernel_size(3) kernel_dimensions([0, 1])
        ins(%filter : tensor<3x3x1x1xf32>) outs(%weights : tensor<8x8x1x1xf32>) -> tensor<8x8x1x1xf32>
    %w = flow.tensor.reshape %f : tensor<8x8x1x1xf32> -> tensor<8x8x1x1x1x1xf32>
    %product = arith.mulf %x, %w : tensor<8x8x1x1x1x1xf32>
    %convolved = iree_linalg_ext.winograd.output_transform output_tile_size(6) kernel_size(3) image_dimensions([1, 2])
        ins(%product : tensor<8x8x1x1x1x1xf32>) outs(%out : tensor<1x6x6x1xf32>) -> tensor<1x6x6x1xf32>
"""
_SIZES = "attr-dict output_tile_size($output_tile_size) kernel_size($kernel_size)"


class _Winograd(Overwriting):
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

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        image = np.moveaxis(inputs[0], 1, 3) if self.channels_first else inputs[0]
        matrix, _, _ = _matrices()
        size, shape = len(matrix), inits[0].shape
        require_agree(shape, [size, size, image.shape[0], DYNAMIC, DYNAMIC, image.shape[3]], "its out")
        rows, columns = (np.arange(count)[:, None] * _TILE + np.arange(size) for count in shape[3:5])
        padded = np.pad(image, [(0, 0), (0, rows.size), (0, columns.size), (0, 0)]).astype(np.float64)
        return [np.einsum("ai,bj,nhiwjc->abnhwc", matrix, matrix, padded[:, rows][:, :, :, columns], optimize=True)]


@iree_linalg_ext.op("winograd.filter_transform")
class WinogradFilterTransform(_Winograd):
    """Transforms a convolution's filter, so that convolving a tile is an elementwise product."""

    ranks = (4, 4)

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        filter = inputs[0].transpose(2, 3, 1, 0) if self.channels_first else inputs[0]
        _, matrix, _ = _matrices()
        require_agree(filter.shape, [_KERNEL, _KERNEL, DYNAMIC, DYNAMIC], "the filter")
        require_agree(inits[0].shape, [len(matrix), len(matrix), *filter.shape[2:]], "its out")
        return [np.einsum("ai,bj,ijcf->abcf", matrix, matrix, filter.astype(np.float64), optimize=True)]


@iree_linalg_ext.op("winograd.output_transform")
class WinogradOutputTransform(_Winograd):
    """Transforms the products back, and joins the tiles into an image."""

    ranks = (6, 4)

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        _, _, matrix = _matrices()
        require_agree(inputs[0].shape[:2], [matrix.shape[1]] * 2, "a tile")
        batch, rows, columns, channels = inputs[0].shape[2:]
        tiles = np.einsum("ia,jb,abnhwc->nhiwjc", matrix, matrix, inputs[0].astype(np.float64), optimize=True)
        image = tiles.reshape(batch, rows * _TILE, columns * _TILE, channels)
        image = np.moveaxis(image, 3, 1) if self.channels_first else image
        require_agree(inits[0].shape, image.shape, "its out")
        return [image]
