"""The reads and writes of memory in some code, each with the loops and conditions around it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine
from mlirlab.dialects.families.conditionals import Conditional
from mlirlab.dialects.families.subscripts import LoadOrStore
from mlirlab.dialects.memref import Cast, SubView
from mlirlab.ir import READS, WRITES, CallLike, LoopLike, MemRefType, Op, Region, Value
from mlirlab.runtime.footprints import MemoryAccess


class Loop(NamedTuple):
    """One counter of an op that loops. `affine.parallel` and `scf.forall` may have several."""

    op: LoopLike
    position: int

    @property
    def counter(self) -> Value:
        return self.op.bounds()[self.position].variable


@dataclass(frozen=True, eq=False)
class Access:
    op: Op
    writes: bool
    memref: Value | None  # None if it may touch anything, as a call may
    loops: tuple[Loop, ...]  # from the outermost
    branches: tuple[Region, ...]  # the regions of the conditionals that it stands in

    @property
    def views(self) -> list[SubView | Cast]:
        """The ops through which its memref looks at another, and which subscripts can be followed through."""
        found, value = [], self.memref
        while value and isinstance(value.owner, SubView | Cast) and _is_ranked(value.owner.operands[0]):
            found.append(value.owner)
            value = value.owner.operands[0]
        return found

    @property
    def buffer(self) -> Value | None:
        """The memref behind those views."""
        views = self.views
        return views[-1].operands[0] if views else self.memref

    def __str__(self) -> str:
        line = f" on line {self.op.location.line}" if self.op.location else ""
        if isinstance(self.op, LoadOrStore):
            return f"the {'store to' if self.writes else 'load of'} {self.memref}{line}"
        return f"the {self.op.name}{line}"


def _is_ranked(value: Value) -> bool:
    return value.type_as(MemRefType).ranked


def _is_looked_into(op: Op | None) -> bool:
    """Any other op with regions, such as `scf.while`, counts as one access."""
    if isinstance(op, LoopLike):
        return bool(op.bounds()) and len(op.regions[0].blocks) == 1
    return isinstance(op, Conditional)


def surroundings(op: Op) -> tuple[tuple[Loop, ...], tuple[Region, ...]]:
    """The loops and the branches that an op stands in."""
    loops: list[Loop] = []
    branches: list[Region] = []
    while _is_looked_into(op.parent):
        region, op = op.parent_block.parent_region, op.parent_op
        if isinstance(op, LoopLike):
            loops[:0] = [Loop(op, position) for position in range(len(op.bounds()))]
        else:
            branches.insert(0, region)
    return tuple(loops), tuple(branches)


def loops_in(root: Op) -> list[Loop]:
    looping = (op for op in root.walk() if isinstance(op, LoopLike) and _is_looked_into(op))
    return [Loop(op, position) for op in looping for position in range(len(op.bounds()))]


def accesses_in(ops: Iterable[Op]) -> list[Access]:
    """In the order of the text."""
    found = []
    for op in ops:
        if _is_looked_into(op):
            found += accesses_in(inner for region in op.regions for block in region.blocks for inner in block)
        else:
            touched = dict.fromkeys(each for inner in op.walk() for each in _touched_by(inner))
            found += [Access(op, writes, _as_seen_from(op, buffer), *surroundings(op)) for writes, buffer in touched]
    return found


def _as_seen_from(op: Op, buffer: Value | None) -> Value | None:
    return None if buffer and any(region.defines(buffer) for region in op.regions) else buffer


def _touched_by(op: Op) -> Iterator[tuple[bool, Value | None]]:
    """Whether it writes, and what."""
    effects = op.own_effects()
    if isinstance(op, affine.Prefetch) or not effects & (READS | WRITES) or _calls_pure_function(op):
        return
    buffers = [operand for operand in op.operands if isinstance(operand.type, MemRefType)]
    if isinstance(op, MemoryAccess) and buffers:
        yield from ((False, buffer) for buffer in buffers if buffer in op.read_operands())
        yield from ((True, buffer) for buffer in buffers if buffer in op.written_operands())
    else:
        yield False, None
        if effects & WRITES:
            yield True, None


def _calls_pure_function(op: Op) -> bool:
    if not isinstance(op, CallLike):
        return False
    try:
        body = op.target.body
    except MLIRError:  # a lone function from a pass log
        return False
    return bool(body.blocks) and not any(inner.own_effects() for inner in body.walk())
