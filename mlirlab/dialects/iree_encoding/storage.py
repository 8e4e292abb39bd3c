"""How a tensor lies in a buffer of bytes. Ops compute on plain arrays, so only loads and stores need to know.

With data tiling, an encoding starts as a wish (`#iree_encoding.encoding`), which changes nothing. The target then turns
it into a layout of padded tiles (`#iree_encoding.layout`). Kernels spell that out one after another, so for a while
those that still name the layout exchange buffers with those that pack and unpack by themselves.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects.families.reinterpret import packed_bytes, reinterpreted, stored_bits
from mlirlab.ir import Array, DialectAttr, IntegerType, ScalarType, ShapedType, TensorType, i1, scalar_of
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.types import is_permutation
from mlirlab.runtime.numerics import wrap

_BYTE = IntegerType(8)
_ROW_MAJOR = ("#iree_encoding.encoding", "#iree_encoding.identity", "#iree_linalg_ext.encoding")
_PACKED_BITS = "#iree_encoding.packed_storage"
_TILING_KEYS = ("innerDimsPos", "innerTileSizes", "outerDimsPerm")


class Tiling(NamedTuple):
    """As the attributes of `linalg.pack`."""

    axes: tuple[int, ...] = ()
    tile: tuple[int, ...] = ()
    outer_order: tuple[int, ...] = ()


@dataclass(frozen=True)
class Storage:
    element: ScalarType
    shape: tuple[int, ...]
    bits: int  # that each element takes
    tiling: Tiling

    @staticmethod
    def of(type: ShapedType, shape: tuple[int, ...]) -> "Storage":
        """`shape` is the one at run time."""
        element = scalar_of(type)
        encoding = type.encoding if isinstance(type, TensorType) else None
        is_bits = isinstance(encoding, DialectAttr) and encoding.name == _PACKED_BITS
        tiling = _tiling(encoding, len(shape)) if isinstance(encoding, DialectAttr) and not is_bits else Tiling()
        return Storage(element, shape, 1 if is_bits and element == i1 else stored_bits(element), tiling)

    @property
    def is_plain(self) -> bool:
        """Whether NumPy stores an array in just this way."""
        fills_its_bytes = self.bits >= 8 and self.element.width in (1, self.bits)
        return fills_its_bytes and self.tiling == Tiling()

    @property
    def byte_count(self) -> int:
        return ceil_div(math.prod(self._split_shape) * self.bits, 8)

    def read(self, data: np.ndarray) -> np.ndarray:
        """The tensor at the start of these bytes: a view if it is plain."""
        if self.byte_count > data.size:
            raise MLIRError(
                f"the shape {list(self.shape)} takes {self.byte_count:,} bytes, but there are {data.size:,}"
            )
        data = data[: self.byte_count]
        if self.is_plain:
            return data.view(self.element.dtype).reshape(self.shape)
        if self.bits < 8:
            flat = reinterpreted(data, _BYTE, self.element, [data.size * 8 // self.bits])
        else:
            flat = data.view(self.element.dtype)
            flat = wrap(self.element)(flat) if isinstance(self.element, IntegerType) else flat
        split, order = self._split_shape, self._stored_order
        stored = flat[: math.prod(split)].reshape([split[axis] for axis in order])
        padded = stored.transpose(np.argsort(order).tolist()).reshape(self._padded_shape)
        return np.array(padded[tuple(map(slice, self.shape))])

    def bytes_of(self, array: Array) -> np.ndarray:
        """The padding is zero."""
        if not self.is_plain:
            padded = np.zeros(self._padded_shape, self.element.dtype)
            padded[tuple(map(slice, self.shape))] = array
            array = padded.reshape(self._split_shape).transpose(self._stored_order)
        return packed_bytes(array, self.element, self.bits)

    # Each axis is split in two: which tile, and where in it. An axis that is not tiled has tiles of 1.

    @cached_property
    def _tile(self) -> list[int]:
        sizes = dict(zip(self.tiling.axes, self.tiling.tile))
        return [sizes.get(axis, 1) for axis in range(len(self.shape))]

    @property
    def _padded_shape(self) -> list[int]:
        return [ceil_div(size, tile) * tile for size, tile in zip(self.shape, self._tile)]

    @cached_property
    def _split_shape(self) -> list[int]:
        return [part for size, tile in zip(self.shape, self._tile) for part in (ceil_div(size, tile), tile)]

    @property
    def _stored_order(self) -> list[int]:
        axes = range(len(self.shape))
        inner = [*self.tiling.axes, *(axis for axis in axes if axis not in self.tiling.axes)]
        return [2 * axis for axis in self.tiling.outer_order or axes] + [2 * axis + 1 for axis in inner]


@lru_cache(maxsize=256)
def _tiling(encoding: DialectAttr, rank: int) -> Tiling:
    if encoding.name in _ROW_MAJOR:
        return Tiling()
    unknown = CannotRun(f"mlirlab does not know how a tensor with {str(encoding)[:200]} lies in memory")
    infos = set(re.findall(r"encoding_info = \{([^{}]*)\}", encoding.body or ""))  # one for each target
    if encoding.name != "#iree_encoding.layout" or len(infos) != 1:
        raise unknown
    info = infos.pop()
    lists = dict(re.findall(r"(\w+) = \[([\d, ]*)\]", info))
    if set(re.findall(r"(\w+) =", info)) != set(lists) or not set(lists) <= set(_TILING_KEYS):
        raise unknown
    axes, tile, order = (tuple(map(int, re.findall(r"\d+", lists.get(key, "")))) for key in _TILING_KEYS)
    are_axes = len(set(axes).intersection(range(rank))) == len(axes) == len(tile)
    if not are_axes or 0 in tile or (order and not is_permutation(order, rank)):
        raise MLIRError(f"the layout {{{info}}} does not fit a tensor of rank {rank}")
    return Tiling(axes, tile, order)
