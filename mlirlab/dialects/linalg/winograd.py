"""Winograd's transforms, between which a convolution is a batch of small matrix products.

`F_m_r` makes m outputs from a filter of r taps. An axis along which the filter has one tap is not transformed.
"""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.ir import PURE, Evaluator, FloatType, Op, Operand, Result, TensorType, Type, i32
from mlirlab.ir.kinds import Enum


class _Matrices(NamedTuple):
    filter: np.ndarray
    input: np.ndarray
    output: np.ndarray


def _table(rows: str, divisor: int = 1) -> np.ndarray:
    return np.array([row.split() for row in rows.split(";")], float) / divisor


# Many matrices would do. These are MLIR's, so that one transform may be decomposed while the others stay.
_MATRICES = {
    "F_2_3": _Matrices(
        _table("-2 0 0; 1 -1 1; 1 1 1; 0 0 2", 2),
        _table("-1 0 1 0; 0 -1 1 0; 0 1 1 0; 0 -1 0 1"),
        _table("1 1 1 0; 0 -1 1 1"),
    ),
    "F_4_3": _Matrices(
        _table("12 0 0; -4 4 -4; -4 -4 -4; 1 -2 4; 1 2 4; 0 0 12", 12),
        _table("4 0 -5 0 1 0; 0 4 -4 -1 1 0; 0 -4 -4 1 1 0; 0 4 -2 -4 2 0; 0 -4 -2 4 2 0; 0 4 0 -5 0 1", 16),
        _table("4 8 8 4 4 0; 0 -8 8 -8 8 0; 0 8 8 16 16 0; 0 -8 8 -32 32 16"),
    ),
    "F_2_5": _Matrices(
        _table("60 0 0 0 0; 10 -10 10 -10 10; -10 -10 -10 -10 -10; -16 8 -4 2 -1; 1 2 4 8 16; 0 0 0 0 60", 60),
        _table("2 3 -4 -3 2 0; 0 2 1 -5 2 0; 0 -2 -5 -1 2 0; 0 4 -2 -4 2 0; 0 -2 -4 2 4 0; 0 2 3 -4 -3 2", 16),
        _table("8 16 16 32 16 0; 0 -16 16 -16 32 8"),
    ),
}
_UNTRANSFORMED = _Matrices(*np.ones((3, 1, 1)))


class _Winograd(Op):
    syntax = "attr-dict fmr($fmr) ins($source : type($source)) outs($dest : type($dest)) -> type($result)"
    example = """
        %image = arith.constant dense<[[[[1.0], [2.0], [0.0], [4.0]], [[3.0], [1.0], [5.0], [2.0]],
            [[0.0], [6.0], [1.0], [3.0]], [[2.0], [4.0], [7.0], [1.0]]]]> : tensor<1x4x4x1xf32>
        %filter = arith.constant dense<[[[[1.0], [0.0], [2.0]], [[0.0], [3.0], [1.0]], [[4.0], [1.0], [0.0]]]]>
            : tensor<1x3x3x1xf32>
        %zeros = arith.constant dense<0.0> : tensor<1x2x2x1xf32>
        %tiles = tensor.empty() : tensor<4x4x1x1x1x1xf32>
        %taps = tensor.empty() : tensor<4x4x1x1xf32>
        %x = linalg.winograd_input_transform fmr(F_2_3) ins(%image : tensor<1x4x4x1xf32>)
            outs(%tiles : tensor<4x4x1x1x1x1xf32>) -> tensor<4x4x1x1x1x1xf32>
        %f = linalg.winograd_filter_transform fmr(F_2_3) ins(%filter : tensor<1x3x3x1xf32>)
            outs(%taps : tensor<4x4x1x1xf32>) -> tensor<4x4x1x1xf32>
        %w = tensor.expand_shape %f [[0], [1], [2], [3, 4, 5]] output_shape [4, 4, 1, 1, 1, 1]
            : tensor<4x4x1x1xf32> into tensor<4x4x1x1x1x1xf32>
        %product = arith.mulf %x, %w : tensor<4x4x1x1x1x1xf32>
        %convolved = linalg.winograd_output_transform fmr(F_2_3) ins(%product : tensor<4x4x1x1x1x1xf32>)
            outs(%zeros : tensor<1x2x2x1xf32>) -> tensor<1x2x2x1xf32>
    """
    ranks: ClassVar[tuple[int, int]]
    source: Operand[TensorType]
    dest: Operand[TensorType]
    fmr: Annotated[str, Enum(" ".join(_MATRICES), i32)]
    result: Result[TensorType]

    def compute(self, source: np.ndarray, dest: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def matrices(self, tile: tuple[int, ...]) -> list[_Matrices]:
        """Those of the rows and of the columns, for a transformed tile of this shape."""
        size = len(_MATRICES[self.fmr].input)
        if not set(tile) <= {1, size}:
            raise MLIRError(f"a side of a tile of {self.fmr} is 1 or {size}, but the tile is {list(tile)}")
        return [_UNTRANSFORMED if side == 1 else _MATRICES[self.fmr] for side in tile]

    def infer(self) -> Type:
        return self.dest.type

    def verify(self) -> None:
        for type, rank in zip((self.source.type, self.dest.type), self.ranks):
            is_right = type.ranked and type.rank == rank and isinstance(type.element, FloatType)
            self.require(is_right, f"expected floats of rank {rank}, found {type}")

    def semantics(self) -> Evaluator:
        return lambda source, dest: self.compute(source.astype(np.float64), dest).astype(dest.dtype)


def _require_shape(array: np.ndarray, shape: tuple[int, ...], name: str) -> None:
    if array.shape != shape:
        raise MLIRError(f"{name} must have the shape {list(shape)}, but has {list(array.shape)}")


@linalg.op("winograd_filter_transform", traits=PURE)
class WinogradFilterTransform(_Winograd):
    """Transforms a convolution's filter, so that convolving a tile is an elementwise product."""

    ranks = (4, 4)

    def compute(self, source: np.ndarray, dest: np.ndarray) -> np.ndarray:
        rows, columns = (side.filter for side in self.matrices(dest.shape[:2]))
        _require_shape(source, (dest.shape[3], rows.shape[1], columns.shape[1], dest.shape[2]), "the filter")
        return np.einsum("ai,bj,fijc->abcf", rows, columns, source, optimize=True)


@linalg.op("winograd_input_transform", traits=PURE)
class WinogradInputTransform(_Winograd):
    """Cuts an image into overlapping tiles, and transforms each."""

    ranks = (4, 6)

    def compute(self, source: np.ndarray, dest: np.ndarray) -> np.ndarray:
        sides = self.matrices(dest.shape[:2])
        rows, columns = (
            np.arange(count)[:, None] * len(side.output) + np.arange(len(side.input))
            for count, side in zip(dest.shape[2:4], sides)
        )
        height, width = (int(positions.max(initial=-1)) + 1 for positions in (rows, columns))
        _require_shape(source[:, :height, :width], (dest.shape[4], height, width, dest.shape[5]), "the image")
        tiles = source[:, rows][:, :, :, columns]
        return np.einsum("ai,bj,nhiwjc->abhwnc", sides[0].input, sides[1].input, tiles, optimize=True)


@linalg.op("winograd_output_transform", traits=PURE)
class WinogradOutputTransform(_Winograd):
    """Transforms the products back, joins the tiles into an image and adds that to `outs`."""

    ranks = (6, 4)

    def compute(self, source: np.ndarray, dest: np.ndarray) -> np.ndarray:
        rows, columns = (side.output for side in self.matrices(source.shape[:2]))
        down, across, batch, filters = source.shape[2:]
        _require_shape(dest, (batch, down * len(rows), across * len(columns), filters), "outs")
        tiles = np.einsum("ia,jb,abhwnf->nhiwjf", rows, columns, source, optimize=True)
        return tiles.reshape(dest.shape) + dest.astype(np.float64)
