"""Memory, once IREE has decided where each value lies: allocations, and views of them."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import AWAIT, EXTRAS, ON, VALUE, Placed, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.transfers import Loading
from mlirlab.dialects.stream.types import ResourceType, TimepointType
from mlirlab.ir import (
    ALLOCATES,
    USES_RUN,
    WRITES,
    Evaluator,
    Flag,
    IndexType,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    ScalarType,
    Type,
    Value,
    index,
)
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.kinds import IntsKind
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

_ALIGNMENT = 64  # bytes
_THROUGH_SCRATCH = example("""
    %scratch, %allocated = stream.resource.alloca uninitialized : !external{%size} => !stream.timepoint
    %new = stream.resource.alloc uninitialized : !external{%size}
    %copied = stream.cmd.execute await(%allocated)
        => with(%in as %a: !external{%size}, %scratch as %b: !external{%size}, %new as %c: !external{%size}) {
      stream.cmd.copy %a[%c0], %b[%c0], %size : !external{%size} -> !external{%size}
      stream.cmd.copy %b[%c0], %c[%c0], %size : !external{%size} -> !external{%size}
    } => !stream.timepoint
    %freed = stream.resource.dealloca await(%copied) => %scratch : !external{%size} => !stream.timepoint
    %out = stream.timepoint.await %freed => %new : !external{%size}
""")
_STAGING = example("""
    %staged = stream.resource.alloc : !staging{%size}
    stream.resource.store %nine, %staged[%c8] : i32 -> !staging{%size}
    %tail = stream.resource.subview %staged[%c4] : !staging{%size} -> !staging{%c8}
    %bytes = stream.resource.size %tail : !staging
    %again = stream.resource.load %tail[%c4] : !staging{%bytes} -> i32
    %out = stream.async.splat %again : i32 -> !external{%size}
""")


@stream.op("resource.alloc", ALLOCATES | USES_RUN)
class ResourceAlloc(Placed, AllocatesUnwritten):
    """New memory, which holds zeros unless it is `uninitialized`."""

    syntax = f"{{? uninitialized $uninitialized ?}} {ON} : Sized($result, $size) {EXTRAS}"
    example = _THROUGH_SCRATCH
    size: Operand[IndexType]
    uninitialized: Flag = False
    result: Result[ResourceType]

    def semantics(self) -> Evaluator:
        return lambda run, size: memory.unwritten(run, self, size) if self.uninitialized else memory.zeros(size)


@stream.op("resource.alloca", ALLOCATES | USES_RUN)
class ResourceAlloca(Placed, AllocatesUnwritten):
    """New memory whose contents are undefined, and the time from which it may be used."""

    syntax = (
        f"uninitialized {{? indeterminate $indeterminate_lifetime ?}} {ON} AwaitOrColon($await_timepoint)"
        f" Sized($result, $size) => type($result_timepoint) {EXTRAS}"
    )
    example = _THROUGH_SCRATCH
    size: Operand[IndexType]
    await_timepoint: OptionalOperand[TimepointType]
    indeterminate_lifetime: Flag = False
    result: Result[ResourceType]
    result_timepoint: Result[TimepointType]

    def semantics(self) -> Evaluator:
        return lambda run, size, timepoint: (memory.unwritten(run, self, size), None)


class AwaitOrColon(Directive[ResourceAlloca]):
    """`AwaitOrColon($await_timepoint)`: `await(%t) =>`, or else `:`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if not parser.accept(":"):
            parser.expect("await", "(")
            state.fields["await_timepoint"] = parser.operand()
            parser.expect(")", "=", ">")

    def print(self, printer: Printer, op: ResourceAlloca) -> None:
        printer.write(f"await({printer.value(op.await_timepoint)}) =>" if op.await_timepoint else ":")


@stream.op("resource.dealloca", WRITES)
class ResourceDealloca(Placed):
    """Frees memory. Any later use of it is an error."""

    syntax = f"{{? origin $prefer_origin ?}} {ON} {AWAIT} $resource : Sized($resource, $size) => type($result) {EXTRAS}"
    example = _THROUGH_SCRATCH
    resource: Operand[ResourceType]
    size: Operand[IndexType]
    await_timepoint: OptionalOperand[TimepointType]
    prefer_origin: Flag = False
    result: Result[TimepointType]

    def semantics(self) -> Evaluator:
        return lambda resource, size, timepoint: resource.free(self)


@stream.op("resource.size", VALUE)
class ResourceSize(Placed):
    """How many bytes a resource has."""

    syntax = "$resource attr-dict : type($resource)"
    other_syntax = (f"{ON} $resource {EXTRAS} : type($resource)",)
    example = _STAGING
    resource: Operand[ResourceType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda resource: np.int64(memory.part(resource).size)


@stream.op("resource.subview", VALUE)
class ResourceSubview(Op):
    """A range of a resource, which shares its memory."""

    syntax = f"$source[$offset] : Sized($source, $source_size) -> Sized($result, $result_size) {EXTRAS}"
    example = _STAGING
    source: Operand[ResourceType]
    source_size: Operand[IndexType]
    offset: Operand[IndexType]
    result_size: Operand[IndexType]
    result: Result[ResourceType]

    def semantics(self) -> Evaluator:
        return lambda source, _, offset, size: memory.resource_of(memory.part(source, offset, size), source.allocation)


@stream.op("resource.load")
class ResourceLoad(Loading):
    """The number at a byte offset, for the host."""

    example = _STAGING


@stream.op("resource.store", WRITES)
class ResourceStore(Op):
    """Writes a number at a byte offset."""

    syntax = f"$value, $target[$offset] : type($value) -> Sized($target, $size) {EXTRAS}"
    example = _STAGING
    target: Operand[ResourceType]
    size: Operand[IndexType]
    offset: Operand[IndexType]
    value: Operand[ScalarType]

    def semantics(self) -> Evaluator:
        return lambda target, size, offset, value: memory.store_scalar(target, offset, value, self.value.type)


class Lifetimes(Directive["ResourcePack"]):
    """`Lifetimes($lifetime_intervals, $sizes)`: `[0, 2] = %size, ...`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        def slice() -> tuple[list[int], Value]:
            interval = parser.bracketed("[", parser.integer, "]")
            parser.expect("=")
            return interval, parser.operand()

        slices = parser.bracketed("{", slice, "}")
        state.fields["lifetime_intervals"] = [bound for interval, _ in slices for bound in interval]
        state.fields["sizes"] = [size for _, size in slices]

    def print(self, printer: Printer, op: "ResourcePack") -> None:
        slices = (f"[{first}, {last}] = {printer.value(size)}" for (first, last), size in zip(op.lifetimes, op.sizes))
        printer.write(f"{{{', '.join(slices)}}}")


@stream.op("resource.pack", VALUE)
class ResourcePack(Placed):
    """Finds room in one allocation for slices that live from one step to another: the total size, then each offset.

    Slices whose lives do not overlap may share bytes. Which do is IREE's choice, and need not be the one made here.
    """

    syntax = f"{ON} {{? offset($offset) ?}} slices(Lifetimes($lifetime_intervals, $sizes)) : index {EXTRAS}"
    example = """
        %c100 = arith.constant 100 : index
        %c64 = arith.constant 64 : index
        %total, %a, %b, %c = stream.resource.pack slices({[0, 1] = %c100, [1, 2] = %c64, [2, 3] = %c100}) : index
    """
    offset: OptionalOperand[IndexType]
    sizes: Operands[IndexType]
    lifetime_intervals: Annotated[tuple[int, ...], IntsKind(lambda steps: tuple(IntegerAttr(k, index) for k in steps))]
    outputs: Results[IndexType]

    @property
    def lifetimes(self) -> list[tuple[int, int]]:
        return list(zip(self.lifetime_intervals[::2], self.lifetime_intervals[1::2]))

    def infer(self) -> list[Type]:
        return [index] * (1 + len(self.sizes))

    def verify(self) -> None:
        self.require(len(self.lifetime_intervals) == 2 * len(self.sizes), "each slice needs a first and a last step")

    def semantics(self) -> Evaluator:
        def pack(base: int | None, sizes: Sequence[int]) -> list[np.int64]:
            rounded = [ceil_div(int(size), _ALIGNMENT) * _ALIGNMENT for size in sizes]
            offsets = _first_fits(self.lifetimes, rounded)
            total = max((offset + size for offset, size in zip(offsets, rounded)), default=0)
            return [np.int64((base or 0) + number) for number in (total, *offsets)]

        return pack


def _first_fits(lifetimes: Sequence[tuple[int, int]], sizes: Sequence[int]) -> list[int]:
    """Each slice, in the order of their births, takes the lowest gap between those that are still alive."""
    offsets = [0] * len(sizes)
    alive: list[int] = []
    for new in sorted(range(len(sizes)), key=lifetimes.__getitem__):
        birth, _ = lifetimes[new]
        alive = sorted((old for old in alive if lifetimes[old][1] >= birth), key=offsets.__getitem__)
        for old in alive:
            if offsets[new] + sizes[new] <= offsets[old]:
                break
            offsets[new] = max(offsets[new], offsets[old] + sizes[old])
        alive.append(new)
    return offsets
