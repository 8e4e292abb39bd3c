"""What every op that touches memory shares."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from mlirlab.dialects.tt.addresses import Reach, Window, buffers_of, moved, number_of, pointer_arguments, start_of
from mlirlab.dialects.tt.dialect import lifted
from mlirlab.dialects.tt.types import pointee_of
from mlirlab.ir import (
    PASSES_POISON,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    FloatType,
    Operand,
    OptionalOperand,
    Type,
    Value,
    element_of,
    i1,
    like,
)
from mlirlab.ir.values import defined_here
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues
from mlirlab.runtime.poison import MaybePoisoned, Poisoned, data_of, poisoned, require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


class Addresses(NamedTuple):
    pointers: Array  # one for each lane
    mask: Array | None

    def with_lanes_of(self, other: Array | None) -> "Addresses":
        """For where only the value of the masked lanes differs between a batch's programs."""
        if other is None or other.ndim <= self.pointers.ndim:
            return self
        return Addresses(np.broadcast_to(self.pointers, other.shape), self.mask)


class Access(MemoryAccess):
    """Its first operand says where. Poison does no harm in the lanes that it leaves alone.

    A subclass defines two methods: `addresses(*operands)`, and `perform(reach, *operands)`, which gives the result.
    """

    traits = USES_RUN | PASSES_POISON
    is_atomic: ClassVar[bool] = False
    addresses: ClassVar[Callable[..., Addresses]]
    perform: ClassVar[Callable[..., MaybePoisoned | None]]

    @property
    def accessed(self) -> Type:
        """The type of the scalar or tensor that moves."""
        pointer = self.operands[0]
        pointee = pointee_of(pointer.type)
        if pointee is None:
            raise self.error(f"expected a pointer, but {pointer} is {pointer.type}", defined_here(pointer))
        return pointee

    @property
    def writes_global_memory(self) -> bool:
        return self.has(WRITES)

    def read_operands(self) -> Sequence[Value]:
        return self.operands[:1] if self.own_effects() & READS else ()

    def written_operands(self) -> Sequence[Value]:
        return self.operands[:1] if self.writes_global_memory else ()

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        pointers, mask = self.addresses(*given.arguments)
        pointers, mask = np.broadcast_arrays(pointers, True if mask is None else mask)
        numbers, found = number_of(pointers), []
        for number, (argument, buffer) in enumerate(zip(pointer_arguments(given.run), buffers_of(given.run))):
            if np.any(numbers == number):
                offsets = (pointers - start_of(number)) // buffer.itemsize
                found.append(Footprint(argument, [offsets], mask & (numbers == number), buffer=buffer))
        return found

    def semantics(self) -> Evaluator:
        dtype = self.accessed.dtype

        def access(run: Run, *operands: RuntimeValue) -> MaybePoisoned | None:
            if Poisoned in map(type, operands):
                operands = self._without_poison(operands)
            return self.perform(Reach(run, *self.addresses(*operands), dtype), *operands)

        return access

    def _without_poison(self, operands: tuple[RuntimeValue, ...]) -> tuple[RuntimeValue, ...]:
        named = dict(zip((field.name for field in self.schema.operands), operands))
        require_clean([named.get("mask")], "is used as a mask", self)
        _, mask = self.addresses(*data_of(operands))
        live = np.True_ if mask is None else mask
        for name, operand in named.items():
            if isinstance(operand, Poisoned):
                used = ~live if name == "other" else live
                masks = {cause: lanes & used for cause, lanes in operand.masks.items()}
                require_clean([poisoned(operand.data, masks)], "is stored" if name == "value" else "is used", self)
        return data_of(operands)

    def loaded(self, reach: Reach, other: Array) -> MaybePoisoned:
        """The elements, which are poison where they are out of bounds."""
        values = reach.read(other)
        if reach.stray is None:
            return values
        return reach.run.poison(self, values, reach.stray, lambda pick: reach.describe(pick(reach.pointers)))

    def padding_value(self, padding: str | None) -> Array:
        element = element_of(self.accessed)
        self.require(padding != "nan" or isinstance(element, FloatType), f"{element} cannot be padded with NaN")
        return np.array(np.nan if padding == "nan" else 0, element.dtype)


class PointerAccess(Access):
    """Goes through pointers or a block pointer, rather than a descriptor."""

    pointer: Operand

    def require_accessed(self, value: Value | None, what: str) -> None:
        if value:
            self.require_types([value], [self.accessed], f"{what}, like what the pointer points to,")


class MaskedAccess(PointerAccess):
    mask: OptionalOperand

    def verify(self) -> None:
        super().verify()
        if self.mask:
            self.require_types([self.mask], [like(self.accessed, i1)], "the mask")


class StoringAccess(PointerAccess):
    value: Operand

    def verify(self) -> None:
        super().verify()
        self.require_accessed(self.value, "the value")


def block_coordinates(starts: Sequence[Array], shape: tuple[int, ...]) -> list[np.ndarray]:
    """For each dimension, the index in the whole array of each element of a block."""
    rank = len(shape)
    return [lifted(start, rank) + steps for start, steps in zip(starts, np.indices(shape, sparse=True))]


def window_addresses(window: Window, coordinates: list[np.ndarray], checked: Iterable[int], itemsize: int) -> Addresses:
    """Pointers to these elements, and a mask of those that are inside the array along the `checked` dimensions."""
    rank = len(coordinates)
    offsets = sum(index * lifted(stride, rank) for index, stride in zip(coordinates, window.strides))
    mask = np.asarray(True)
    for dim in checked:
        mask = mask & (coordinates[dim] >= 0) & (coordinates[dim] < lifted(window.shape[dim], rank))
    return Addresses(moved(lifted(window.base, rank), np.asarray(offsets), itemsize), mask)
