"""What a run keeps for the llvm dialect: its stack, its heap, and where its globals and functions lie."""

from typing import NamedTuple, SupportsInt

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function, Op
from mlirlab.runtime.addresses import AddressSpace, bytes_in
from mlirlab.runtime.run import Run, RunState

UNWRITTEN = 0xFF
"""Every byte of new memory. Any float that is read from it is a NaN, so that a missing initialization shows."""


def allocate(run: Run, size: int) -> int:
    address = run.state(AddressSpace).allocate(size)
    fill_bytes(run, address, UNWRITTEN, size)
    return address


def move_bytes(run: Run, destination: int, source: int, size: SupportsInt) -> None:
    if count := int(size):
        memory = run.state(AddressSpace)
        memory.bytes_to_write(destination, count)[:] = memory.bytes_at(source, count)


def copy_bytes(run: Run, destination: int, source: int, size: SupportsInt) -> None:
    if 0 < abs(int(destination) - int(source)) < int(size):
        raise MLIRError("the bytes that it copies overlap those that it writes", hint="memmove allows that")
    move_bytes(run, destination, source, size)


def fill_bytes(run: Run, destination: int, byte: SupportsInt, size: SupportsInt) -> None:
    if count := int(size):
        run.state(AddressSpace).bytes_to_write(destination, count).fill(int(byte) % 256)


def string_at(run: Run, address: int) -> bytes:
    """Up to the first zero byte."""
    buffer, start = run.state(AddressSpace).locate(address)
    text, zero, _ = bytes_in(buffer, start, max(len(buffer.buffer) - start, 1)).tobytes().partition(b"\0")
    if not zero:
        raise MLIRError("the string runs past the end of its allocation", hint="end it with \\00")
    return text


class _Slot(NamedTuple):
    address: int
    depth: int  # of the call that made it


class Stack(RunState):
    def __init__(self) -> None:
        self.slots: list[_Slot] = []

    def push(self, run: Run, size: int) -> int:
        self.slots.append(_Slot(allocate(run, size), run.depth))
        return self.slots[-1].address

    def holds(self, address: int) -> bool:
        return any(slot.address == address for slot in self.slots)

    def revive(self, run: Run, address: int) -> None:
        if self.holds(address):
            buffer, _ = run.state(AddressSpace).locate(address)
            buffer.allocation.freed_by = None
            buffer.buffer.fill(UNWRITTEN)

    def pop_to(self, run: Run, height: int, op: Op) -> None:
        while len(self.slots) > height:
            run.state(AddressSpace).release(self.slots.pop().address, op)

    def pop_frame(self, run: Run, op: Op) -> None:
        """Ends the life of all that the running function has allocated."""
        while self.slots and self.slots[-1].depth >= run.depth:
            self.pop_to(run, len(self.slots) - 1, op)


class Symbols(RunState):
    """A global or a function gets its address when that is first asked for."""

    def __init__(self) -> None:
        self.addresses: dict[Op, int] = {}
        self._functions: dict[int, Function] = {}

    def address_of_function(self, run: Run, function: Function) -> int:
        if function not in self.addresses:
            self.addresses[function] = allocate(run, 0)
            self._functions[self.addresses[function]] = function
        return self.addresses[function]

    def function_at(self, address: int) -> Function:
        if address not in self._functions:
            raise MLIRError("the pointer is null" if address == 0 else "the pointer does not point at a function")
        return self._functions[address]
