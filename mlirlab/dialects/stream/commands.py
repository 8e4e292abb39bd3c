"""The cmd phase: commands that write memory in place."""

from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import EXTRAS, stream
from mlirlab.dialects.stream.regions import COMMANDS
from mlirlab.dialects.stream.types import ResourceType
from mlirlab.ir import USES_RUN, WRITES, AnyAttr, Array, Evaluator, IndexType, Op, Operand, ScalarType
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run

_RANGE = f"$target[$offset for $length] : Sized($target, $size) {EXTRAS}"


class _OnRange(Op):
    traits = WRITES
    example = COMMANDS
    target: Operand[ResourceType]
    size: Operand[IndexType]
    offset: Operand[IndexType]
    length: Operand[IndexType]


class _CacheControl(_OnRange):
    source_affinity: AnyAttr | None = None

    def semantics(self) -> Evaluator:
        return lambda target, size, offset, length: memory.part(target, offset, length)


@stream.op("cmd.flush")
class CmdFlush(_CacheControl):
    """Makes what was written to a range visible to another device."""

    syntax = f"{{? to($source_affinity) ?}} {_RANGE}"


@stream.op("cmd.invalidate")
class CmdInvalidate(_CacheControl):
    """Makes what another device wrote to a range visible."""

    syntax = f"{{? from($source_affinity) ?}} {_RANGE}"


@stream.op("cmd.discard", USES_RUN)
class CmdDiscard(_OnRange, AllocatesUnwritten):
    """Makes the contents of a range undefined."""

    syntax = _RANGE

    def semantics(self) -> Evaluator:
        def discard(run: Run, target: MemRef, size: int, offset: int, length: int) -> None:
            memory.write(memory.part(target, offset, length), memory.unwritten(run, self, length).buffer)

        return discard


@stream.op("cmd.fill")
class CmdFill(_OnRange):
    """Writes one value over and over to a range."""

    syntax = f"$value, $target[$offset for $length] : type($value) -> Sized($target, $size) {EXTRAS}"
    value: Operand[ScalarType]

    def semantics(self) -> Evaluator:
        def fill(target: MemRef, size: int, offset: int, length: int, value: Array) -> None:
            memory.fill(memory.part(target, offset, length), value, self.value.type)

        return fill


@stream.op("cmd.copy")
class CmdCopy(_OnRange):
    """Copies bytes from one resource to another."""

    syntax = (
        "$source[$source_offset], $target[$offset], $length"
        f" : Sized($source, $source_size) -> Sized($target, $size) {EXTRAS}"
    )
    operand_order = ("source", "source_size", "source_offset")
    source: Operand[ResourceType]
    source_size: Operand[IndexType]
    source_offset: Operand[IndexType]

    def semantics(self) -> Evaluator:
        def copy(source: MemRef, _: int, start: int, target: MemRef, size: int, offset: int, length: int) -> None:
            memory.write(memory.part(target, offset, length), memory.part(source, start, length))

        return copy
