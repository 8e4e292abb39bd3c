"""What the host does with the device's memory. Here the two share theirs, and all work is done at once."""

from collections.abc import Sequence

from mlirlab.dialects.families.shapes import filled_in, require_dynamic_sizes
from mlirlab.dialects.gpu.dialect import Asynchronous, gpu
from mlirlab.dialects.memref.accesses import copy_into
from mlirlab.dialects.memref.layouts import allocate
from mlirlab.ir import (
    ALLOCATES,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    Flag,
    IndexType,
    IntegerType,
    MemRefType,
    Op,
    Operand,
    Operands,
    Value,
)
from mlirlab.ir.types import types_agree
from mlirlab.runtime.footprints import MemoryAccess, TouchesNoElement
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer

_ASYNC = "AsyncDependencies($dependencies)"
_ROUND_TRIP = """
    %seven = arith.constant 7 : i32
    %host = memref.alloc() : memref<3xi32>
    %begun = gpu.wait async
    %device, %made = gpu.alloc async [%begun] () : memref<3xi32>
    %set = gpu.memset async [%made] %device, %seven : memref<3xi32>, i32
    %copied = gpu.memcpy async [%set] %host, %device : memref<3xi32>, memref<3xi32>
    %freed = gpu.dealloc async [%copied] %device : memref<3xi32>
    gpu.wait [%freed]
"""


@gpu.op("wait")
class Wait(Asynchronous):
    """Waits for the work behind some tokens. With `async` it only joins them into one."""

    syntax = f"{_ASYNC} attr-dict"
    example = _ROUND_TRIP

    def semantics(self) -> Evaluator:
        return lambda tokens: self.tokens


class AllocatedType(Directive["Alloc"]):
    """That of the buffer, which comes before any token."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.types = [parser.type(), *(state.types or ())]

    def print(self, printer: Printer, op: "Alloc") -> None:
        printer.write(str(op.result.type))


@gpu.op("alloc", ALLOCATES | USES_RUN)
class Alloc(Asynchronous, AllocatesUnwritten):
    """A new buffer on the device. Its contents are undefined until they are written."""

    syntax = f"{_ASYNC} {{? host_shared$hostShared ?}} ($sizes){{? [$layout_symbols] ?}} attr-dict : AllocatedType()"
    example = _ROUND_TRIP
    sizes: Operands[IndexType]
    layout_symbols: Operands[IndexType]
    hostShared: Flag = False

    def verify(self) -> None:
        self.require(len(self.results) == 1 + self.is_async, "its results are a memref, and perhaps an async token")
        require_dynamic_sizes(self, self.result.type_as(MemRefType), self.sizes)

    def semantics(self) -> Evaluator:
        type = self.result.type_as(MemRefType)

        def alloc(run: Run, tokens: object, sizes: Sequence[int], symbols: Sequence[int]) -> Sequence[RuntimeValue]:
            buffer = allocate(type, filled_in(type.shape, sizes), symbols)
            return [run.undefined.allocated(self, type, buffer), *self.tokens]

        return alloc


@gpu.op("dealloc", WRITES)
class Dealloc(Asynchronous, TouchesNoElement):
    """Frees a buffer on the device."""

    syntax = f"{_ASYNC} $memref attr-dict : type($memref)"
    example = _ROUND_TRIP
    memref: Operand[MemRefType]

    def semantics(self) -> Evaluator:
        def dealloc(tokens: object, buffer: MemRef) -> Sequence[RuntimeValue]:
            buffer.free(self)
            return self.tokens

        return dealloc


@gpu.op("memcpy", READS | WRITES)
class Memcpy(Asynchronous, MemoryAccess):
    """Copies the second buffer to the first."""

    syntax = f"{_ASYNC} $target, $source : type($target), type($source) attr-dict"
    example = _ROUND_TRIP
    target: Operand[MemRefType]
    source: Operand[MemRefType]

    def verify(self) -> None:
        source, target = self.source.type, self.target.type
        self.require(types_agree(source, target), f"{source} and {target} must have one shape and element type")

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def written_operands(self) -> Sequence[Value]:
        return [self.target]

    def semantics(self) -> Evaluator:
        def memcpy(tokens: object, target: MemRef, source: MemRef) -> Sequence[RuntimeValue]:
            copy_into(target, source.array)
            return self.tokens

        return memcpy


@gpu.op("memset", WRITES)
class Memset(Asynchronous, MemoryAccess):
    """Sets each element of a buffer to one value."""

    syntax = f"{_ASYNC} $target, $value : type($target), type($value) attr-dict"
    example = _ROUND_TRIP
    target: Operand[MemRefType]
    value: Operand

    def verify(self) -> None:
        self.require_types([self.value], [self.target.type.element], "the value")

    def semantics(self) -> Evaluator:
        def memset(tokens: object, target: MemRef, value: Array) -> Sequence[RuntimeValue]:
            target.part_to_write(...)[...] = value
            return self.tokens

        return memset


class Registering(TouchesNoElement):
    syntax = "$value attr-dict : type($value)"
    example = """
        %m = memref.alloc() : memref<3xi32>
        %any = memref.cast %m : memref<3xi32> to memref<*xi32>
        gpu.host_register %any : memref<*xi32>
        gpu.host_unregister %any : memref<*xi32>
    """
    value: Operand[MemRefType]

    def semantics(self) -> Evaluator:
        return lambda buffer: buffer.require_alive()


@gpu.op("host_register")
class HostRegister(Registering):
    """Lets kernels reach a buffer of the host. Here they always can."""


@gpu.op("host_unregister")
class HostUnregister(Registering):
    """Undoes `gpu.host_register`."""


@gpu.op("set_default_device")
class SetDefaultDevice(Op):
    """Chooses the device for what follows. Here there is one."""

    syntax = "attr-dict $device"
    example = "%first = arith.constant 0 : i32\ngpu.set_default_device %first"
    device: Operand[IntegerType]

    def semantics(self) -> Evaluator:
        return lambda device: None
