"""Pointers at run time.

A pointer is an i64 byte address, so `arith.select`, loops and reshapes need to know nothing of it. Each argument's
buffer starts in the middle of a vast slot of its own. An address therefore tells which argument it was derived
from, even when it has strayed far outside the buffer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.tt.types import DescriptorType, PointerType
from mlirlab.ir import Array, TensorType, Value
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.run import Run, RunState
from mlirlab.runtime.values import DialectValue

_SLOT_BITS = 52
_FARTHEST = 1 << 47  # elements, in one step
RANDOM_ELEMENTS = 1 << 18
"""How much a random pointer points to. Nothing tells how far a kernel will reach, so this is generous."""

Address = TypeVar("Address", int, Array)


class PointerBuffers(RunState):
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []


def buffers_of(run: Run) -> list[np.ndarray]:
    """The flat arrays that the kernel's pointer arguments point to."""
    return run.state(PointerBuffers).arrays


def start_of(number: int) -> int:
    return (number + 1) << _SLOT_BITS


def number_of(address: Address) -> Address:
    """The position in `buffers_of(run)` of the buffer whose slot holds this address."""
    return ((address + (1 << _SLOT_BITS - 1)) >> _SLOT_BITS) - 1


def moved(pointers: Array, offsets: Array, itemsize: int) -> Array:
    """Pointers that would leave their slot become null, rather than point into another argument."""
    result = pointers + np.multiply(offsets, itemsize, dtype=np.int64)
    if offsets.itemsize < 8 or (offsets.min(initial=0) > -(1 << 32) and offsets.max(initial=0) < 1 << 32):
        return result
    stays = (offsets > -_FARTHEST) & (offsets < _FARTHEST) & (number_of(result) == number_of(pointers))
    return np.where(stays, result, 0)[()]


@dataclass(frozen=True)
class Window(DialectValue):
    """A block pointer or a descriptor: a strided array and, for a block pointer, where its block starts."""

    base: Array
    shape: Sequence[Array | int]
    strides: Sequence[Array | int]
    offsets: Sequence[Array] = ()
    padding: str = "zero"


class Part(NamedTuple):
    """The lanes of one access that fall in one buffer."""

    number: int
    buffer: np.ndarray  # flat, and of the type that is accessed
    where: slice | Array  # picks an element for each of those lanes
    lanes: np.ndarray | None  # None for all


class Reach:
    """Where the live lanes of an access point. `stray` marks those that are in no buffer, if there are any."""

    def __init__(self, run: Run, pointers: Array, mask: Array | None, dtype: np.dtype) -> None:
        if mask is not None and mask.shape != pointers.shape:
            pointers, mask = np.broadcast_arrays(pointers, mask)
        self.run, self.pointers, self.dtype = run, np.asarray(pointers), dtype
        self.shape = self.pointers.shape
        self.parts: list[Part] = []
        self.stray: Array | None = None
        mask = None if mask is None or mask.all() else np.asarray(mask)
        live = self.picked(self.pointers, mask)
        if live.size and not self._add_whole(live, mask):
            self._add_by_buffer(np.ones(self.shape, bool) if mask is None else mask)

    def picked(self, values: Array, lanes: np.ndarray | None) -> np.ndarray:
        """The values of these lanes, in a row."""
        values = np.asarray(values) if values.shape == self.shape else np.broadcast_to(values, self.shape)
        return values.reshape(-1) if lanes is None else values[lanes]

    def indexable(self, flat: np.ndarray) -> np.ndarray:
        """An array with an element for each of a buffer's, in the form that a part's index applies to."""
        return flat

    def may_overlap(self, part: Part) -> bool:
        """False if it is plain that no two lanes have the same address."""
        return not isinstance(part.where, slice)

    def _add_whole(self, live: np.ndarray, mask: np.ndarray | None) -> bool:
        """The usual case, in which all lanes are inside one buffer."""
        size, first, last = self.dtype.itemsize, int(live[0]), int(live[-1])
        number = number_of(first)
        if not 0 <= number < len(buffers_of(self.run)):
            return False
        buffer, start = self._buffer(number), start_of(number)
        index: slice | Array
        if last - first == (live.size - 1) * size and (live[1:] - live[:-1] == size).all():
            index = slice((first - start) // size, (last - start) // size + 1)
            fits = first >= start and index.stop <= buffer.size and first % size == 0
        else:
            distances = live - start
            is_inside = distances.view(np.uint64).max() < buffer.nbytes  # unsigned, a negative distance is huge
            fits = is_inside and not np.bitwise_or.reduce(distances) % size
            distances >>= size.bit_length() - 1  # from bytes to elements
            index = distances
        if fits:
            self.parts.append(Part(number, buffer, index, mask))
        return fits

    def _add_by_buffer(self, mask: np.ndarray) -> None:
        stray = mask
        for number in range(len(buffers_of(self.run))):
            buffer = self._buffer(number)
            index, misalignment = np.divmod(self.pointers - start_of(number), self.dtype.itemsize)
            lanes = np.asarray(mask & (index >= 0) & (index < buffer.size) & (misalignment == 0))
            if lanes.any():
                self.parts.append(Part(number, buffer, np.asarray(index)[lanes], lanes))
                stray = stray & ~lanes
        self.stray = stray if stray.any() else None

    def _buffer(self, number: int) -> np.ndarray:
        buffer = buffers_of(self.run)[number]
        if buffer.dtype == self.dtype:
            return buffer
        return buffer.view(np.uint8)[: buffer.nbytes - buffer.nbytes % self.dtype.itemsize].view(self.dtype)

    def describe(self, address: Array) -> str:
        """What is wrong with a stray address."""
        number = number_of(int(address))
        if not 0 <= number < len(buffers_of(self.run)):
            return "the pointer is null, or too far from any argument's buffer"
        offset, misalignment = divmod(int(address) - start_of(number), self.dtype.itemsize)
        name, size = argument_name(self.run, number), plural(self._buffer(number).size, "element")
        if misalignment:
            return f"the pointer into {name} is not aligned to its elements of {self.dtype.itemsize} bytes"
        program = ", ".join(map(str, self.run.program_id))
        return f"in program ({program}), offset {offset} is out of bounds for {name}, which has {size}"

    def read(self, other: Array) -> Array:
        """The elements, with `other` in the lanes that are masked off or stray."""
        if self.parts and self.parts[0].lanes is None:
            _, buffer, index, _ = self.parts[0]
            return (buffer[index].copy() if isinstance(index, slice) else buffer.take(index)).reshape(self.shape)[()]
        values = np.empty(self.shape, self.dtype)
        values[...] = other
        for _, buffer, index, lanes in self.parts:
            values[lanes] = buffer[index]
        return values[()]

    def writable_parts(self) -> list[Part]:
        if self.stray is not None:
            hint = "a mask can switch off the lanes that lie past the end"
            raise MLIRError(self.describe(self.pointers[self.stray][0]), hint=hint)
        for part in self.parts:
            if not part.buffer.flags.writeable:
                raise MLIRError(f"it writes to {argument_name(self.run, part.number)}, but that array is read-only")
        return self.parts

    def write(self, values: Array) -> None:
        for _, buffer, index, lanes in self.writable_parts():
            buffer[index] = self.picked(values, lanes)


def pointer_arguments(run: Run) -> list[Value]:
    """The kernel's arguments that `buffers_of(run)` were passed for."""
    arguments = run.entry.body.args if run.entry else ()
    return [argument for argument in arguments if isinstance(argument.type, PointerType | DescriptorType)]


def argument_name(run: Run, number: int) -> str:
    argument = pointer_arguments(run)[number]
    return f"%{argument.name or f'arg{argument.index}'}"


@random_value.register
def _random_pointer(type: PointerType, rng: np.random.Generator) -> object:
    return random_value(TensorType((RANDOM_ELEMENTS,), type.pointee), rng)


@random_value.register
def _random_descriptor(type: DescriptorType, rng: np.random.Generator) -> object:
    return random_value(type.block.with_shape(2 * size for size in type.block.shape), rng)
