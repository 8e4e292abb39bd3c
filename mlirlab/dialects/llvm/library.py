"""The functions of libc and of mlir-runner that take pointers. Those on plain numbers are shared with `func.call`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn, cast

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.func import runner_utils
from mlirlab.dialects.llvm import encoding
from mlirlab.dialects.llvm.descriptors import UNRANKED, Descriptor, described_memref, descriptor_at
from mlirlab.dialects.llvm.memory import Stack, Symbols, allocate, copy_bytes, fill_bytes, move_bytes, string_at
from mlirlab.dialects.llvm.printf import formatted
from mlirlab.dialects.llvm.types import PointerType
from mlirlab.ir import Array, Function, FunctionType, IntegerType, Op, Type, bf16, f16, i16
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

Provided = Callable[..., Sequence[RuntimeValue]]
"""From the run and the arguments to the results."""
_C_INTERFACE = "_mlir_ciface_"


class _Library:
    """A method for each function. `call` is the op to blame for a later use of what is freed."""

    def __init__(self, call: Op) -> None:
        self.call = call

    def malloc(self, run: Run, size: Array) -> int:
        return allocate(run, int(size))

    def aligned_alloc(self, run: Run, alignment: Array, size: Array) -> int:
        return allocate(run, int(size))  # every allocation is aligned to gigabytes

    def calloc(self, run: Run, count: Array, size: Array) -> int:
        return run.state(AddressSpace).allocate(int(count) * int(size))

    def realloc(self, run: Run, address: int, size: Array) -> int:
        moved = allocate(run, int(size))
        if address:
            old, _ = run.state(AddressSpace).locate(address)
            move_bytes(run, moved, address, min(int(size), len(old.buffer)))
            self.free(run, address)
        return moved

    def free(self, run: Run, address: int) -> None:
        if address == 0:
            return
        memory = run.state(AddressSpace)
        buffer, offset = memory.locate(address)
        buffer.require_alive()
        if offset or run.state(Stack).holds(address) or address in run.state(Symbols).addresses.values():
            raise MLIRError("it frees a pointer that malloc did not give")
        memory.release(address, self.call)

    def memcpy(self, run: Run, destination: int, source: int, size: Array) -> int:
        copy_bytes(run, destination, source, size)
        return destination

    def memmove(self, run: Run, destination: int, source: int, size: Array) -> int:
        move_bytes(run, destination, source, size)
        return destination

    def memset(self, run: Run, destination: int, byte: Array, size: Array) -> int:
        fill_bytes(run, destination, byte, size)
        return destination

    def memref_copy(self, run: Run, element_size: Array, source: int, destination: int) -> None:
        dtype = np.dtype(f"V{int(element_size)}")
        read, written = (described_memref(run, _unranked_at(run, at), dtype) for at in (source, destination))
        if read.shape != written.shape:
            raise MLIRError(f"it copies a memref of shape {list(read.shape)} to one of {list(written.shape)}")
        if not written.buffer.flags.writeable:
            raise MLIRError("it writes to memory that is constant")
        written.array[...] = read.array

    def strlen(self, run: Run, text: int) -> int:
        return len(string_at(run, text))

    def print_string(self, run: Run, text: int) -> int:
        return _write(string_at(run, text))

    def puts(self, run: Run, text: int) -> int:
        return _write(string_at(run, text) + b"\n")

    def putchar(self, run: Run, character: Array) -> int:
        _write(bytes([int(character) % 256]))
        return int(character) % 256

    def printf(self, run: Run, format: int, *values: Array) -> int:
        return _write(formatted(run, string_at(run, format), values))

    def fflush(self, run: Run, stream: int) -> int:
        return 0

    def abort(self, run: Run) -> NoReturn:
        raise MLIRError("the program calls abort")

    def exit(self, run: Run, status: Array) -> NoReturn:
        raise MLIRError(f"the program calls exit with the status {status}")


# For each parameter, whether it is a (p)ointer or an (i)nteger.
_FUNCTIONS: dict[str, tuple[str, Callable[..., int | None]]] = {
    "malloc": ("i", _Library.malloc),
    "aligned_alloc": ("ii", _Library.aligned_alloc),
    "calloc": ("ii", _Library.calloc),
    "realloc": ("pi", _Library.realloc),
    "free": ("p", _Library.free),
    "_mlir_memref_to_llvm_alloc": ("i", _Library.malloc),
    "_mlir_memref_to_llvm_aligned_alloc": ("ii", _Library.aligned_alloc),
    "_mlir_memref_to_llvm_free": ("p", _Library.free),
    "memcpy": ("ppi", _Library.memcpy),
    "memmove": ("ppi", _Library.memmove),
    "memset": ("pii", _Library.memset),
    "memrefCopy": ("ipp", _Library.memref_copy),
    "strlen": ("p", _Library.strlen),
    "printString": ("p", _Library.print_string),
    "printCString": ("p", _Library.print_string),
    "puts": ("p", _Library.puts),
    "putchar": ("i", _Library.putchar),
    "printf": ("p", _Library.printf),
    "fflush": ("p", _Library.fflush),
    "abort": ("", _Library.abort),
    "exit": ("i", _Library.exit),
}


def library_function(function: Function, call: Op) -> Provided | None:
    """What the libraries do for a function that is only declared, or None if they have none of its name and type."""
    name, signature = function.sym_name, function.function_type
    letters = "".join(map(_letter, signature.inputs))
    if name in _FUNCTIONS:
        wanted, method = _FUNCTIONS[name]
        fits = letters == wanted and all(_letter(type) != "?" for type in signature.results)
        return _returning(signature.results, partial(method, _Library(call))) if fits else None
    return _memref_printer(name, letters) or _on_numbers(name, signature)


def _letter(type: Type) -> str:
    if isinstance(type, PointerType):
        return "p"
    return "i" if isinstance(type, IntegerType) else "?"


def _returning(types: Sequence[Type], function: Callable[..., int | None]) -> Provided:
    def call(run: Run, *arguments: RuntimeValue) -> Sequence[RuntimeValue]:
        result = function(run, *arguments) or 0
        return [result if isinstance(type, PointerType) else np.int64(result).astype(type.dtype) for type in types]

    return call


def _on_numbers(name: str, signature: FunctionType) -> Provided | None:
    half = {"printF16": f16, "printBF16": bf16}.get(name) if signature.inputs == (i16,) else None
    plain = FunctionType((half,) if half else signature.inputs, signature.results)
    function = runner_utils.library_function(name.removeprefix(_C_INTERFACE), plain)
    if function is None:
        return None
    if half:  # C has no such types, so it takes their bits
        return lambda run, bits: function(bits.view(half.dtype))
    return lambda run, *arguments: function(*arguments)


def _memref_printer(name: str, letters: str) -> Provided | None:
    """The C interface takes a pointer to the descriptor. The plain one takes the members of an unranked one."""
    type = runner_utils.printed_memref_type(name)
    if type is None or letters != ("p" if name.startswith(_C_INTERFACE) else "ip"):
        return None
    show = runner_utils.library_function(name, FunctionType((type,), ()))
    assert show

    def print_memref(run: Run, *arguments: int) -> Sequence[RuntimeValue]:
        if letters == "ip":
            descriptor = descriptor_at(run, arguments[1], arguments[0])
        else:
            descriptor = descriptor_at(run, arguments[0], type.rank) if type.ranked else _unranked_at(run, arguments[0])
        return show(described_memref(run, descriptor, type.dtype))

    return print_memref


def _unranked_at(run: Run, address: int) -> Descriptor:
    rank, ranked = cast(tuple[int, int], encoding.read(run.state(AddressSpace), address, UNRANKED))
    return descriptor_at(run, ranked, rank)


def _write(text: bytes) -> int:
    sys.stdout.write(text.decode(errors="replace"))
    return len(text)
