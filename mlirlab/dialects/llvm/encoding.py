"""Values as little-endian bytes, and back."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

import numpy as np

from mlirlab.caps import require_array
from mlirlab.dialects.llvm.layout import bit_count, field_offsets, size_of, stored_size
from mlirlab.dialects.llvm.types import AggregateType, PointerType, StructType
from mlirlab.ir import Array, IntegerType, ScalarType, Type, VectorType, i1, scalar_of, shape_of
from mlirlab.runtime import numerics
from mlirlab.runtime.addresses import BYTE, AddressSpace
from mlirlab.runtime.values import RuntimeValue

Decoder = Callable[[np.ndarray], RuntimeValue]
Encoder = Callable[[RuntimeValue], np.ndarray]
_BYTES_PER_MEMBER = 48  # of a tuple of NumPy's scalars


def read(memory: AddressSpace, address: int, type: Type) -> RuntimeValue:
    return decoder(type)(memory.bytes_at(address, stored_size(type)))


def write(memory: AddressSpace, address: int, type: Type, value: RuntimeValue) -> None:
    """A Python number will do for a scalar, and any sequence for a vector or an aggregate."""
    memory.bytes_to_write(address, stored_size(type))[:] = encoder(type)(value)


def fills_its_dtype(element: ScalarType) -> bool:
    """Whether NumPy holds it as LLVM does. It does not hold an i1 or an i24 so."""
    return element.width == 8 * element.dtype.itemsize and not element.dtype.hasobject


def is_held_as_bytes(type: Type) -> bool:
    """Whether its values are NumPy scalars or arrays with just the bytes that memory has."""
    return isinstance(type, ScalarType | VectorType) and fills_its_dtype(scalar_of(type))


def member_types(type: AggregateType) -> list[Type]:
    require_array((type.member_count(),), _BYTES_PER_MEMBER)
    return [type.member(position) for position in range(type.member_count())]


def _member_spans(type: AggregateType) -> list[slice]:
    members = member_types(type)
    if isinstance(type, StructType):
        starts: Sequence[int] = field_offsets(type)
    else:
        starts = [position * size_of(member) for position, member in enumerate(members)]
    return [slice(start, start + stored_size(member)) for start, member in zip(starts, members)]


@cache
def decoder(type: Type) -> Decoder:
    """The value never shares memory with the bytes."""
    if isinstance(type, AggregateType):
        members = list(zip(map(decoder, member_types(type)), _member_spans(type)))
        return lambda data: tuple([decode(data[span]) for decode, span in members])
    element, shape = scalar_of(type), shape_of(type)
    dtype = element.dtype
    if isinstance(type, PointerType):
        return lambda data: data.view(dtype).item()
    if type == i1:
        return lambda data: data[0] & 1 == 1
    if not fills_its_dtype(element):
        return lambda data: _unpacked(data, element, bit_count(type)).reshape(shape)[()]
    if isinstance(type, VectorType):
        return lambda data: data.view(dtype).copy()
    return lambda data: data.view(dtype)[0]


@cache
def encoder(type: Type) -> Encoder:
    if isinstance(type, AggregateType):
        members = list(zip(map(encoder, member_types(type)), _member_spans(type)))

        def encode_members(value: RuntimeValue) -> np.ndarray:
            data = np.zeros(stored_size(type), BYTE)
            for (encode, span), member in zip(members, cast(Sequence[RuntimeValue], value), strict=True):
                data[span] = encode(member)
            return data

        return encode_members
    element = scalar_of(type)
    if not fills_its_dtype(element):
        return lambda value: _packed(np.array(value, element.dtype, ndmin=1), element)
    return lambda value: np.ascontiguousarray(value, element.dtype).view(BYTE)


def _unpacked(data: np.ndarray, element: ScalarType, bits: int) -> Array:
    """Through one long Python integer, as the lanes need not end on a byte."""
    whole, mask = int.from_bytes(data.tobytes(), "little"), (1 << element.width) - 1
    lanes = np.array([whole >> start & mask for start in range(0, bits, element.width)], object)
    if isinstance(element, IntegerType):
        return numerics.wrap(element)(lanes)
    return lanes.astype(f"u{element.dtype.itemsize}").view(element.dtype)


def _packed(lanes: np.ndarray, element: ScalarType) -> np.ndarray:
    numbers = lanes if isinstance(element, IntegerType) else lanes.view(f"u{lanes.itemsize}")
    mask = (1 << element.width) - 1
    whole = sum((int(number) & mask) << (lane * element.width) for lane, number in enumerate(numbers))
    return np.frombuffer(whole.to_bytes(-(-len(lanes) * element.width // 8), "little"), BYTE)
