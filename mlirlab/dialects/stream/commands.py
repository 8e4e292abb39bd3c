"""The cmd phase: commands that write memory in place."""

import re
from collections.abc import Sequence
from typing import Annotated

from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import EXTRAS, stream
from mlirlab.dialects.stream.dispatches import KERNEL, Dispatching, Numbers
from mlirlab.dialects.stream.examples import SCALER, example
from mlirlab.dialects.stream.kernels import Launch
from mlirlab.dialects.stream.regions import COMMANDS
from mlirlab.dialects.stream.syntax import (
    entry_texts,
    parse_entry,
)
from mlirlab.dialects.stream.types import ResourceType
from mlirlab.ir import (
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Evaluator,
    IndexType,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    ScalarType,
    i32,
)
from mlirlab.ir.kinds import IntsKind
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

_ACCESSES = {"ro": 1, "wo": 2, "rw": 3}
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


class Accesses(Directive["CmdDispatch"]):
    """`{ ro %resource[%offset for %length] : !stream.resource<*>{%size}, ... }`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        def access() -> tuple[object, ...]:
            if parser.token not in _ACCESSES:
                raise parser.expected("ro, wo or rw")
            mode, resource = _ACCESSES[parser.advance()], parser.operand()
            parser.expect("[")
            offset = parser.operand()
            parser.expect("for")
            length = parser.operand()
            parser.expect("]", ":")
            entry = parse_entry(parser)
            parser.check_type(resource, entry.type)
            return mode, resource, offset, length, *entry.size

        columns = list(zip(*parser.bracketed("{", access, "}"))) or [()]
        state.fields.update(zip(("resource_accesses", "resources", "offsets", "lengths", "sizes"), columns))

    def print(self, printer: Printer, op: "CmdDispatch") -> None:
        words = {bits: word for word, bits in _ACCESSES.items()}
        types = entry_texts(printer, op.resources, op.sizes)
        printer.write("{")
        for position, (mode, *values) in enumerate(zip(op.resource_accesses, op.resources, op.offsets, op.lengths)):
            resource, offset, length = map(printer.value, values)
            printer.write("," if position else "")
            printer.newline()
            printer.write(f"  {words[mode]} {resource}[{offset} for {length}] : {next(types)}")
        printer.newline()
        printer.write("}")


@stream.op("cmd.dispatch", WRITES)
class CmdDispatch(Dispatching):
    """Launches a kernel on ranges of memory, each read-only (`ro`), write-only (`wo`) or both (`rw`)."""

    syntax = (
        f"{KERNEL}{{? (Typed($constants)) ?}}"
        f" Accesses($resource_accesses, $resources, $offsets, $lengths, $sizes) {EXTRAS}"
    )
    example = example(
        """
        %new = stream.resource.alloc uninitialized : !external{%size}
        %done = stream.cmd.execute with(%in as %a: !external{%size}, %new as %b: !external{%size}) {
          stream.cmd.dispatch @scaler::@scale(%nine : i32) {
            ro %a[%c0 for %size] : !external{%size},
            wo %b[%c0 for %size] : !external{%size}
          }
        } => !stream.timepoint
        %out = stream.timepoint.await %done => %new : !external{%size}
        """,
        SCALER,
    )
    constants: Operands[ScalarType]
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    offsets: Operands[IndexType]
    lengths: Operands[IndexType]
    resource_accesses: Annotated[tuple[int, ...], IntsKind(lambda modes: tuple(IntegerAttr(k, i32) for k in modes))]

    def verify(self) -> None:
        groups = self.resources, self.sizes, self.offsets, self.lengths, self.resource_accesses
        self.require(len(set(map(len, groups))) == 1, "each resource needs a size, a range and an access")
        self.require(set(self.resource_accesses) <= set(_ACCESSES.values()), "an access must be ro, wo or rw")

    def semantics(self) -> Evaluator:
        are_read_only = [mode == _ACCESSES["ro"] for mode in self.resource_accesses]
        # Until 2024 an attribute said where the kernel finds each.
        listed = re.findall(r"<(\d+), *(\d+)>", str(self.attributes.get("hal.interface.bindings", "")))
        places = [(int(set), int(number)) for set, number in listed]

        def dispatch(
            run: Run, workload: Numbers, constants: Numbers, resources: Sequence[MemRef], *rest: Numbers
        ) -> None:
            _, offsets, lengths = rest
            parts = map(memory.part, resources, offsets, lengths)
            bindings = [
                memory.read_only(data) if is_read_only else data for data, is_read_only in zip(parts, are_read_only)
            ]
            self.launch(run, Launch(workload, bindings, constants, places))

        return dispatch
