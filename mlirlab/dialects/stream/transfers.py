"""The async phase's ways to move bytes. Types are gone, but a resource is still a value."""

from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import EXTRAS, ON, VALUE, Placed, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.types import ResourceType, TimepointType
from mlirlab.dialects.util.buffers import constant_bytes
from mlirlab.ir import (
    READS,
    USES_RUN,
    AnyAttr,
    Array,
    Evaluator,
    IndexType,
    Op,
    Operand,
    OptionalOperand,
    Result,
    ScalarType,
    Type,
)
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.runtime.memory import MemRef

_SOURCE = "Sized($source, $source_size)"
_TARGET = "SizedTarget($target, $target_size)"
_RESULT = "Sized($result, $result_size)"
_AWAIT = "{? await($await_timepoint) ?}"
_MOVING_A_PAIR = example("""
    %pair = stream.async.slice %in[%c0 to %c8] : !external{%size} -> !external{%c8}
    %sixteen = arith.constant 16 : index
    %out = stream.async.update %pair, %in[%sixteen to %size] : !external{%c8} -> %in as !external{%size}
""")
_MOVING_AN_ELEMENT = example("""
    %staged = stream.async.transfer %in : !external{%size} -> !staging{%size}
    %three = stream.async.load %staged[%c8] : !staging{%size} -> i32
    %changed = stream.async.store %three, %staged[%c4] : i32 -> %staged as !staging{%size}
    %out = stream.async.transfer %changed : !staging{%size} -> !external{%size}
""")


class _Making(Op):
    traits = VALUE
    result: Result[ResourceType]


class _Reading(Op):
    source: Operand[ResourceType]
    source_size: Operand[IndexType]


class _Updating(_Making):
    target: Operand[ResourceType]
    target_size: Operand[IndexType]
    target_offset: Operand[IndexType]

    def infer(self) -> Type:
        return self.target.type


@stream.op("async.alloca", USES_RUN)
class AsyncAlloca(_Making, Placed, AllocatesUnwritten):
    """Bytes that are undefined."""

    syntax = f"{ON} : {_RESULT} {EXTRAS}"
    example = example("""
        %new = stream.async.alloca : !external{%size}
        %out = stream.async.update %in, %new[%c0 to %size] : !external{%size} -> %new as !external{%size}
    """)
    result_size: Operand[IndexType]

    def semantics(self) -> Evaluator:
        return lambda run, size: memory.unwritten(run, self, size)


@stream.op("async.constant")
class AsyncConstant(_Making, Placed):
    """The bytes of a constant."""

    syntax = f"{ON} {_AWAIT} : {_RESULT} = $value {EXTRAS}"
    example = example("""
        %fixed = stream.async.constant : !constant{%size} = dense<[3, 1, 4, 1, 5, 9]> : tensor<6xi32>
        %out = stream.async.transfer %fixed : !constant{%size} -> !external{%size}
    """)
    await_timepoint: OptionalOperand[TimepointType]
    result_size: Operand[IndexType]
    value: AnyAttr

    def semantics(self) -> Evaluator:
        data = constant_bytes(self.value)
        return lambda timepoint, size: memory.constant(data, size)


@stream.op("async.splat")
class AsyncSplat(_Making, Placed):
    """The bytes of one value, over and over."""

    syntax = f"{ON} {_AWAIT} $value : type($value) -> {_RESULT} {EXTRAS}"
    example = example("%out = stream.async.splat %nine : i32 -> !external{%size}")
    await_timepoint: OptionalOperand[TimepointType]
    value: Operand[ScalarType]
    result_size: Operand[IndexType]

    def semantics(self) -> Evaluator:
        def splat(timepoint: None, value: Array, size: int) -> MemRef:
            result = memory.zeros(size)
            memory.fill(memory.part(result), value, self.value.type)
            return result

        return splat


class _Copying(_Making, _Reading):
    syntax = f"{ON} $source : {_SOURCE} -> {_RESULT} {EXTRAS}"
    example = example("%out = $OP %in : !external{%size} -> !external{%size}")
    result_size: Operand[IndexType]

    def semantics(self) -> Evaluator:
        return lambda source, source_size, size: memory.copied(memory.part(source, 0, size))


@stream.op("async.clone")
class AsyncClone(_Copying, Placed):
    """The same bytes in a resource of their own."""


@stream.op("async.cast")
class AsyncCast(_Copying, Placed):
    """The same bytes with another lifetime."""


@stream.op("async.transfer")
class AsyncTransfer(_Copying):
    """The same bytes on another device, or with another lifetime."""

    syntax = (
        f"{{? on($execution_affinity) ?}} $source : {_SOURCE} {{? from($source_affinity) ?}}"
        f" -> {{? to($target_affinity) ?}} {_RESULT} {EXTRAS}"
    )
    source_affinity: AnyAttr | None = None
    target_affinity: AnyAttr | None = None
    execution_affinity: AnyAttr | None = None


@stream.op("async.barrier")
class AsyncBarrier(_Making, _Reading, Placed):
    """Its operand. Work is not moved across this."""

    syntax = f"{ON} $source : {_SOURCE} {EXTRAS}"
    example = example("%out = stream.async.barrier %in : !external{%size}")

    def infer(self) -> Type:
        return self.source.type

    def semantics(self) -> Evaluator:
        return lambda source, size: source


@stream.op("async.slice")
class AsyncSlice(_Making, _Reading, Placed):
    """A range of bytes, in a resource of their own."""

    syntax = f"{ON} $source[$source_offset to $source_end] : {_SOURCE} -> {_RESULT} {EXTRAS}"
    example = _MOVING_A_PAIR
    source_offset: Operand[IndexType]
    source_end: Operand[IndexType]
    result_size: Operand[IndexType]

    def semantics(self) -> Evaluator:
        return lambda source, _, offset, end, size: memory.copied(memory.between(source, offset, end, size))


@stream.op("async.fill")
class AsyncFill(_Updating, Placed):
    """The target, with one value over and over in a range."""

    syntax = (
        f"{ON} $value, $target[$target_offset to $target_end for $target_length] : type($value) -> {_TARGET} {EXTRAS}"
    )
    example = example("""
        %twelve = arith.constant 12 : index
        %out = stream.async.fill %nine, %in[%c4 to %twelve for %c8] : i32 -> %in as !external{%size}
    """)
    target_end: Operand[IndexType]
    target_length: Operand[IndexType]
    value: Operand[ScalarType]

    def semantics(self) -> Evaluator:
        def fill(target: MemRef, size: int, offset: int, end: int, length: int, value: Array) -> MemRef:
            result = memory.to_update(target)
            memory.fill(memory.between(result, offset, end, length), value, self.value.type)
            return result

        return fill


@stream.op("async.update")
class AsyncUpdate(_Updating, Placed):
    """The target, with all of another resource in a range."""

    syntax = f"{ON} $source, $target[$target_offset to $target_end] : {_SOURCE} -> {_TARGET} {EXTRAS}"
    example = _MOVING_A_PAIR
    target_end: Operand[IndexType]
    source: Operand[ResourceType]
    source_size: Operand[IndexType]

    def semantics(self) -> Evaluator:
        def update(target: MemRef, size: int, offset: int, end: int, source: MemRef, length: int) -> MemRef:
            result = memory.to_update(target)
            memory.write(memory.between(result, offset, end, length), memory.part(source, 0, length))
            return result

        return update


@stream.op("async.copy")
class AsyncCopy(_Updating, Placed):
    """The target, with a range of another resource in a range."""

    syntax = (
        f"{ON} $source[$source_offset to $source_end], $target[$target_offset to $target_end], $length"
        f" : {_SOURCE} -> {_TARGET} {EXTRAS}"
    )
    example = example("""
        %other = stream.async.splat %nine : i32 -> !external{%size}
        %twelve = arith.constant 12 : index
        %out = stream.async.copy %in[%c4 to %twelve], %other[%c0 to %c8], %c8
            : !external{%size} -> %other as !external{%size}
    """)
    target_end: Operand[IndexType]
    source: Operand[ResourceType]
    source_size: Operand[IndexType]
    source_offset: Operand[IndexType]
    source_end: Operand[IndexType]
    length: Operand[IndexType]

    def semantics(self) -> Evaluator:
        def copy(
            target: MemRef, size: int, offset: int, end: int, source: MemRef, _: int, start: int, stop: int, length: int
        ) -> MemRef:
            result = memory.to_update(target)
            memory.write(memory.between(result, offset, end, length), memory.between(source, start, stop, length))
            return result

        return copy


class Loading(_Reading):
    traits = READS | USES_RUN
    syntax = f"$source[$source_offset] : {_SOURCE} -> type($result) {EXTRAS}"
    source_offset: Operand[IndexType]
    result: Result[ScalarType]

    def semantics(self) -> Evaluator:
        return lambda run, source, size, offset: memory.load_scalar(run, source, offset, self.result.type)


@stream.op("async.load")
class AsyncLoad(Loading):
    """The number at a byte offset, for the host."""

    example = _MOVING_AN_ELEMENT


@stream.op("async.store")
class AsyncStore(_Updating):
    """The target, with a number at a byte offset."""

    syntax = f"$value, $target[$target_offset] : type($value) -> {_TARGET} {EXTRAS}"
    example = _MOVING_AN_ELEMENT
    value: Operand[ScalarType]

    def semantics(self) -> Evaluator:
        def store(target: MemRef, size: int, offset: int, value: Array) -> MemRef:
            result = memory.to_update(target)
            memory.store_scalar(result, offset, value, self.value.type)
            return result

        return store
