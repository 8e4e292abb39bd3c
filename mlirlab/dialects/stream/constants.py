"""How constants get to the device: packed into the host's buffers, then mapped, or read as files."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import AWAIT, EXTRAS, ON, VALUE, Placed, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.syntax import Entry, entry_texts, parse_entry, require_sizes, sizes_in
from mlirlab.dialects.stream.types import ResourceType, TimepointType
from mlirlab.dialects.util.buffers import constant_bytes
from mlirlab.ir import (
    ALLOCATES,
    WRITES,
    Attribute,
    Evaluator,
    IndexType,
    IntegerType,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
)
from mlirlab.ir.kinds import Kind, ListKind
from mlirlab.runtime.memory import MemRef
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

_BYTES = "%bytes = util.buffer.constant <alignment = 64> : !util.buffer = dense<[3, 1, 4, 1, 5, 9]> : tensor<6xi32>"
_READING = example(f"""
    {_BYTES}
    %file = stream.file.constant %bytes[%c0 for %size] : !util.buffer{{%size}} -> !stream.file
    %from = arith.constant 8 : i64
    %read = stream.file.read %file[%from], %in[%c4], %c8 : !stream.file -> !external{{%size}} => !stream.timepoint
    %out = stream.timepoint.await %read => %in : !external{{%size}}
""")


class ConstantList(Directive["ResourceConstants"]):
    """`ConstantList($values, $sizes)`: `!stream.resource<constant>{%size} = dense<...>, ...`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        entries: list[Entry] = []
        values = []
        while not entries or parser.accept(","):
            entries.append(parse_entry(parser))
            parser.expect("=")
            values.append(parser.attribute())
        state.types = [entry.type for entry in entries]
        state.fields.update(values=values, sizes=sizes_in(entries))

    def print(self, printer: Printer, op: "ResourceConstants") -> None:
        pairs = zip(entry_texts(printer, op.outputs, op.sizes), op.values)
        printer.write(", ".join(f"{type} = {printer.attribute_text(value)}" for type, value in pairs))


@stream.op("resource.constants", ALLOCATES)
class ResourceConstants(Placed):
    """A resource for each of some constants, and the time at which all are on the device."""

    syntax = f"{ON} : ConstantList($values, $sizes) => type($result_timepoint) {EXTRAS}"
    example = example("""
        %fixed, %ready = stream.resource.constants
            : !constant{%size} = dense<[3, 1, 4, 1, 5, 9]> : tensor<6xi32> => !stream.timepoint
        %there = stream.timepoint.await %ready => %fixed : !constant{%size}
        %out = stream.async.transfer %there : !constant{%size} -> !external{%size}
    """)
    sizes: Operands[IndexType]
    values: Annotated[tuple[Attribute, ...], ListKind(Kind())]
    outputs: Results[ResourceType]
    result_timepoint: Result[TimepointType]

    def verify(self) -> None:
        require_sizes(self, self.outputs, self.sizes)
        self.require(len(self.values) == len(self.outputs), "it needs a value for each resource")

    def semantics(self) -> Evaluator:
        contents = list(map(constant_bytes, self.values))

        def constants(sizes: Sequence[int]) -> list[MemRef | None]:
            made = map(_uploaded, contents, sizes, [resource.type for resource in self.outputs])
            return [*made, None]

        return constants


def _uploaded(data: np.ndarray, size: int, type: ResourceType) -> MemRef:
    """A variable starts as a constant too, but may then be written."""
    resource = memory.constant(data, size)
    return resource if type.lifetime == "constant" else memory.copied(resource.buffer)


@stream.op("resource.try_map", VALUE)
class ResourceTryMap(Placed):
    """Whether the device can use the host's bytes where they are, which here it always can; and a resource on them."""

    syntax = f"{ON} $source[$offset] : type($source) -> type($did_map), Sized($result, $size) {EXTRAS}"
    example = example(f"""
        {_BYTES}
        %mapped, %fixed = stream.resource.try_map %bytes[%c0] : !util.buffer -> i1, !constant{{%size}}
        %out = stream.async.transfer %fixed : !constant{{%size}} -> !external{{%size}}
    """)
    source: Operand
    offset: Operand[IndexType]
    size: Operand[IndexType]
    did_map: Result[IntegerType]
    result: Result[ResourceType]

    def semantics(self) -> Evaluator:
        return lambda source, offset, size: (np.True_, _uploaded(_bytes(source, offset, size), size, self.result.type))


def _bytes(data: np.ndarray, offset: int, length: int) -> np.ndarray:
    return memory.part(memory.resource_of(data), offset, length)


@stream.op("resource.map", VALUE)
class ResourceMap(Placed):
    """A resource on the host's bytes. IREE dropped it in 2023."""

    syntax = f"{ON} $source[$offset] : type($source) -> Sized($result, $size) {EXTRAS}"
    example = example(f"""
        {_BYTES}
        %staged = stream.resource.map %bytes[%c0] : !util.buffer -> !staging{{%size}}
        %out = stream.async.transfer %staged : !staging{{%size}} -> !external{{%size}}
    """)
    source: Operand
    offset: Operand[IndexType]
    size: Operand[IndexType]
    result: Result[ResourceType]

    def semantics(self) -> Evaluator:
        return lambda source, offset, size: memory.resource_of(_bytes(source, offset, size))


@stream.op("file.constant", VALUE)
class FileConstant(Placed):
    """A range of the host's bytes, as a file."""

    syntax = f"{ON} $source[$offset for $length] : Sized($source, $size) -> type($result) {EXTRAS}"
    example = _READING
    source: Operand
    size: Operand[IndexType]
    offset: Operand[IndexType]
    length: Operand[IndexType]
    result: Result

    def semantics(self) -> Evaluator:
        return lambda source, size, offset, length: _bytes(source, offset, length)


@stream.op("file.read", WRITES)
class FileRead(Placed):
    """Copies bytes from a file into a resource."""

    syntax = (
        f"{ON} {AWAIT} $source[$source_offset], $target[$target_offset], $length"
        f" : type($source) -> Sized($target, $target_size) => type($result) {EXTRAS}"
    )
    example = _READING
    source: Operand
    source_offset: Operand[IntegerType]
    target: Operand[ResourceType]
    target_size: Operand[IndexType]
    target_offset: Operand[IndexType]
    length: Operand[IndexType]
    await_timepoint: OptionalOperand[TimepointType]
    result: Result[TimepointType]

    def semantics(self) -> Evaluator:
        def read(file: np.ndarray, start: int, target: MemRef, size: int, offset: int, length: int, _: None) -> None:
            memory.write(memory.part(target, offset, length), _bytes(file, start, length))

        return read
