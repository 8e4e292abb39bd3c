"""Reading a tensor's bits as another element type and shape. Narrow elements are packed, lowest bits first."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.ir import Array, IntegerType, ScalarType, i1
from mlirlab.runtime.numerics import wrap


def reinterpreted(array: Array, source: ScalarType, target: ScalarType, shape: Sequence[int]) -> np.ndarray:
    count, wanted = np.size(array), math.prod(shape)
    source_width, target_width = source.width, target.width
    if count * source_width != wanted * target_width:  # unless it is packed, an i1 takes a byte
        source_width, target_width = (8 if type == i1 else type.width for type in (source, target))
    if count * source_width != wanted * target_width:
        raise MLIRError(f"{count} elements of {source} do not hold as many bits as {wanted} of {target}")
    if max(source_width, target_width) > 64 and object in (source.dtype, target.dtype):
        raise MLIRError("integers of more than 64 bits cannot be reinterpreted")
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if (source_width, target_width) != (8 * source.dtype.itemsize, 8 * target.dtype.itemsize):
        bits = np.unpackbits(raw.reshape(count, source.dtype.itemsize), axis=1, count=source_width, bitorder="little")
        padded = np.zeros((wanted, 8 * target.dtype.itemsize), np.uint8)
        padded[:, :target_width] = bits.reshape(wanted, target_width)
        raw = np.packbits(padded, bitorder="little")
    if isinstance(target, IntegerType):
        return wrap(target)(raw.view(f"u{target.dtype.itemsize}")).reshape(shape)
    return raw.view(target.dtype).reshape(shape)


def stored_bits(element: ScalarType) -> int:
    """How many IREE gives an element in memory. It packs those of 2 and 4 bits, but not an i1."""
    return element.width if element.width in (2, 4) else 8 * element.dtype.itemsize


def packed_bytes(array: Array, element: ScalarType, bits: int | None = None) -> np.ndarray:
    """The elements in row-major order, with `bits` for each. The last byte is filled up with zeros."""
    bits = bits or stored_bits(element)
    flat = np.ascontiguousarray(array, element.dtype).reshape(-1)
    if flat.dtype.hasobject:
        raise CannotRun("integers of more than 64 bits cannot be stored as bytes")
    if bits < 8:
        flat = np.concatenate([flat, np.zeros(-flat.size % (8 // bits), flat.dtype)])
        flat = reinterpreted(flat, element, IntegerType(8), [flat.size * bits // 8])
    return flat.view(np.uint8)
