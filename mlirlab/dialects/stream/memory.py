"""A resource at run time: a `MemRef` of bytes.

Until memory is allocated (the tensor and async phases) a resource is a value, so an op that updates one works on a
copy. From then on (the cmd phase) it is memory, which commands write in place.
"""

from collections.abc import Sequence

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.dims import shape_with
from mlirlab.dialects.families.reinterpret import packed_bytes
from mlirlab.dialects.hal.unwritten import looks_unwritten, report_unwritten, unwritten_bytes
from mlirlab.dialects.iree_encoding import Storage
from mlirlab.ir import Array, Op, TensorType, Type, scalar_of
from mlirlab.runtime.addresses import BYTE, bytes_in
from mlirlab.runtime.memory import Allocation, MemRef
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.run import Run


class CallersBuffer(Allocation):
    """A `!hal.buffer` that was passed for a result to be kept in. It is written in place in every phase."""


def resource_of(data: np.ndarray, allocation: Allocation | None = None) -> MemRef:
    return MemRef(data, 0, [data.size], [1], allocation)


def unwritten(run: Run, op: Op, size: int) -> MemRef:
    return resource_of(unwritten_bytes(run, op, size))


def zeros(size: int) -> MemRef:
    return resource_of(np.zeros(check_shape([size], BYTE), BYTE))


def part(resource: MemRef | None, offset: int = 0, length: int | None = None) -> np.ndarray:
    """A view of some of its bytes, or of all from `offset` on."""
    if resource is None:
        raise MLIRError("the resource is null")
    return bytes_in(resource, int(offset), int(len(resource.buffer) - offset if length is None else length))


def between(resource: MemRef, offset: int, end: int, length: int) -> np.ndarray:
    """For the ops that are told of a range in both ways."""
    if end - offset != length:
        raise MLIRError(f"the range from byte {offset} to byte {end} is not {length} bytes long")
    return part(resource, offset, length)


def copied(data: np.ndarray) -> MemRef:
    require_room(data.size)
    return resource_of(data.copy())


def to_update(resource: MemRef) -> MemRef:
    """What the result that is tied to this operand starts as."""
    data = part(resource)
    return resource if isinstance(resource.allocation, CallersBuffer) else copied(data)


def write(target: np.ndarray, data: np.ndarray) -> None:
    """`target` is a `part` of a resource."""
    if not target.flags.writeable:
        raise MLIRError("the resource that it writes to is constant")
    if target.size != data.size:
        raise MLIRError(f"it writes {data.size:,} bytes to a range of {target.size:,}")
    target[...] = data


def fill(target: np.ndarray, value: Array, type: Type) -> None:
    pattern = packed_bytes(value, scalar_of(type), 8 * type.dtype.itemsize)
    if target.size % pattern.size:
        raise MLIRError(f"{target.size:,} bytes cannot be filled with a pattern of {pattern.size}")
    write(target, np.tile(pattern, target.size // pattern.size))


def observed(run: Run, data: np.ndarray) -> np.ndarray:
    """Bytes that become numbers on the host."""
    if looks_unwritten(data):
        report_unwritten(run)
    return data


def load_scalar(run: Run, resource: MemRef, offset: int, type: Type) -> Array:
    tensor = TensorType((), scalar_of(type))
    return read_tensor(resource_of(observed(run, part(resource, offset, type.dtype.itemsize))), tensor, ())[()]


def store_scalar(resource: MemRef, offset: int, value: Array, type: Type) -> None:
    fill(part(resource, offset, type.dtype.itemsize), value, type)


def storage_of(type: TensorType, dims: Sequence[int]) -> Storage:
    return Storage.of(type, shape_with(type, dims))


def read_tensor(resource: MemRef, type: TensorType, dims: Sequence[int]) -> np.ndarray:
    """A new array."""
    array = storage_of(type, dims).read(part(resource))
    return np.array(array.view(BYTE) != 0 if array.dtype == bool else array)


def holding(array: Array, type: TensorType, size: int) -> MemRef:
    """A new resource of `size` bytes that starts with this tensor."""
    resource = zeros(size)
    write_tensor(resource, array, type)
    return resource


def write_tensor(resource: MemRef, array: Array, type: TensorType) -> None:
    data = Storage.of(type, np.shape(array)).bytes_of(array)
    write(part(resource, 0, data.size), data)


def constant(data: np.ndarray, size: int) -> MemRef:
    """A resource on the bytes of a constant, which are not copied."""
    return resource_of(part(resource_of(data), 0, size))


def read_only(data: np.ndarray) -> np.ndarray:
    view = data.view()
    view.flags.writeable = False
    return view
