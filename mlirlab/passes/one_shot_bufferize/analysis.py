"""Decides which writes can be in place.

It walks the program in order, noting in which buffers each tensor may lie. A write is in place unless its buffer is
read-only, or a later op reads a tensor that lies there. Loops need only one more rule: a body may write only to the
buffers that it makes or is handed, so that no iteration destroys what the next one reads.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, takewhile

from mlirlab.dialects import bufferization, scf, tensor
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.ir import CONSTANT, Block, CallLike, Function, Op, Region, RegionBranch, ScalarType, Value, exits_of
from mlirlab.passes.one_shot_bufferize.roles import (
    Role,
    Roles,
    alternatives,
    blocks_in_order,
    has_plain_branches,
    is_choice,
    is_plain,
    reads,
    tensor_positions,
)
from mlirlab.rewrite import Bufferizable, constant_of
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import MakesEmpty


@dataclass(eq=False)
class Buffer:
    serial: int  # buffers are numbered as they are met
    read_only: str | None = None  # why
    shared_out: Value | None = None  # if all the iterations of an scf.forall write to it
    tenants: list[Value] = field(default_factory=list)  # the tensors that may lie in it


@dataclass(eq=False)
class Place:
    """Where a tensor lies. Two tensors with the same Place are the very same memory."""

    buffers: tuple[Buffer, ...]  # it is in one of these
    parent: "Place | None" = None  # what it is a view of
    window: list[int | Value] | None = None  # the offsets, sizes and strides there, if it is a slice


def _window(op: Windowed) -> list[int | Value]:
    items = (*op.offsets, *op.sizes, *op.strides)
    return [item if (number := constant_of(item)) is None else int(number) for item in items]


def _union(places: Iterable[Place]) -> tuple[Buffer, ...]:
    return tuple(dict.fromkeys(buffer for place in places for buffer in place.buffers))


def _mention(op: Op) -> str:
    return f"the {op.name} on line {op.location.line}" if op.location else op.name


def _named(value: Value) -> str:
    return str(value) if value.name else "a tensor"


def _why_read_only(value: Value) -> str:
    if op := value.defining_op:
        return "it is a constant" if op.has(CONSTANT) else f"it belongs to {_mention(op)}"
    if isinstance(value.parent_block.parent, Function):
        return "a function's arguments are never written"
    return "it is the argument of a region"


def _in_order(region: Region) -> Iterator[Op]:
    for op in (op for block in blocks_in_order(region) for op in block.ops):
        yield op
        for inner in op.regions:
            yield from _in_order(inner)


def _never_both_run(first: Op, second: Op) -> bool:
    """Whether they stand in different branches of one conditional."""
    branch_of = {op.parent: op.block.region for op in (first, *first.ancestors()) if op.block}
    for op in (second, *second.ancestors()):
        if op.parent and op.parent in branch_of:
            return branch_of[op.parent] is not op.parent_block.region and is_choice(op.parent)
    return False


class Analysis:
    """What it finds:

    copies      for each (op, operand position) that needs a new buffer, the reason
    undefined   the tensors whose contents need not be copied, as they have none yet
    idle        the inserts whose source is already where they would put it
    stationary  the `iter_args` that lie in the same memory in every iteration
    """

    def __init__(self, region: Region, roles: Roles, writable: Iterable[Value] = ()) -> None:
        self.roles = roles
        self.copies: dict[tuple[Op, int], str] = {}
        self.undefined: set[Value] = set()
        self.idle: set[Op] = set()
        self.stationary: set[Value] = set()
        self._places: dict[Value, Place] = {}
        self._time = {op: time for time, op in enumerate(_in_order(region))}
        self._readers: dict[Value, list[Op]] = {}  # in the order of the program
        for op in self._time:
            for position in tensor_positions(op.operands):
                if reads(op, position):
                    self._readers.setdefault(op.operands[position], []).append(op)
        self._serials = count()
        self._oldest_writable = 0
        self._settle_in_new_buffers(writable)
        self._region(region)

    # Where tensors lie.

    def _new_place(self, read_only: str | None = None) -> Place:
        return Place((Buffer(next(self._serials), read_only),))

    def _settle(self, value: Value, place: Place) -> None:
        self._places[value] = place
        for buffer in place.buffers:
            buffer.tenants.append(value)

    def _settle_in_new_buffers(self, values: Iterable[Value]) -> None:
        for value in values:
            if is_plain(value.type):
                self._settle(value, self._new_place())

    def _place(self, value: Value) -> Place:
        """A tensor that no op has given a place comes from outside, and is not ours to change."""
        if value not in self._places:
            self._settle(value, self._new_place(_why_read_only(value)))
        return self._places[value]

    @contextmanager
    def _repeated(self) -> Iterator[None]:
        """For code that may run many times."""
        outer, self._oldest_writable = self._oldest_writable, next(self._serials)
        yield
        self._oldest_writable = outer

    # Whether a write can be in place.

    def _claim(self, op: Op, positions: Iterable[int]) -> list[Place]:
        """Where the op writes, for each of these operands: its own place if possible, or else a new one."""
        places: list[Place] = []
        for position in positions:
            place = self._place(op.operands[position])
            if reason := self._obstacle(op, position, place, _union(places)):
                self.copies[op, position], place = reason, self._new_place()
            places.append(place)
        return places

    def _obstacle(self, op: Op, position: int, place: Place, claimed: tuple[Buffer, ...]) -> str | None:
        for buffer in place.buffers:
            if buffer.read_only:
                return buffer.read_only
            if buffer.serial < self._oldest_writable:
                return "it comes from outside this loop or block, which may run again"
            if buffer in claimed:
                return "this op writes another result to the same buffer"
            if buffer.shared_out and not any(self._replaces(user, place) for user in buffer.shared_out.users):
                return "other iterations of the scf.forall share its buffer"
        for buffer in place.buffers:
            buffer.tenants = [value for value in buffer.tenants if any(self._readers_from(op, value))]
            for tenant in buffer.tenants:
                for user in self._readers_from(op, tenant):
                    if self._would_see(user, tenant, op, position):
                        reader = "this op also" if user is op else f"{_mention(user)} still"
                        if tenant is op.operands[position]:
                            return f"{reader} reads its old contents"
                        return f"{reader} reads {_named(tenant)}, which may share its buffer"
        return None

    def _readers_from(self, op: Op, value: Value) -> Iterator[Op]:
        """The readers that do not come before `op`, latest first."""
        return takewhile(lambda user: self._time[user] >= self._time[op], reversed(self._readers.get(value, ())))

    def _would_see(self, user: Op, tenant: Value, writer: Op, written: int) -> bool:
        """Whether `user` reads something of `tenant` that `writer` may have changed by then."""
        positions = [k for k, operand in enumerate(user.operands) if operand is tenant and reads(user, k)]
        if user is writer:
            others = (k for k in positions if k != written and (user, k) not in self.copies)
            return any(not self._in_step(user, k, written) for k in others)
        if positions == [1] and self._replaces(user, self._place(writer.operands[written])):
            return False
        return bool(positions) and not _never_both_run(writer, user)

    def _in_step(self, op: Op, read: int, written: int) -> bool:
        """Whether each element is read only by the iteration that then writes it."""
        is_same_memory = self._place(op.operands[read]) is self._place(op.operands[written])
        return is_same_memory and isinstance(op, Bufferizable) and op.reads_in_step(read, written)

    def _replaces(self, op: Op, place: Place | None) -> bool:
        """Whether `op` is an insert that discards the window of its destination in which `place` lies.

        This is what keeps tiled code in place: take a tile out, write to it, put it back.
        """
        if not isinstance(op, SliceInsertion) or op.dest not in self._places:
            return False
        while place and not self._is_window(place, op):
            place = place.parent
        return place is not None

    def _is_window(self, place: Place, insert: SliceInsertion) -> bool:
        return place.parent is self._place(insert.dest) and place.window == _window(insert)

    # Regions and blocks, then each kind of op.

    def _region(self, region: Region) -> None:
        if len(region.blocks) == 1:
            self._block(region.entry)
            return
        takes_buffers = has_plain_branches(region)
        for block in blocks_in_order(region):
            with self._repeated():
                self._settle_in_new_buffers(block.args if takes_buffers and block is not region.entry else ())
                self._block(block)

    def _block(self, block: Block) -> None:
        for op in block.ops:
            match self.roles[op]:
                case Role.BUFFERIZED:
                    self._bufferized(op)
                case Role.HANDOVER:
                    self._handover(op)
                case Role.FOREIGN:
                    self._foreign(op)

    def _bufferized(self, op: Op) -> None:
        match op:
            case CarryingLoop():
                self._for(op)
            case scf.Forall():
                self._forall(op)
            case tensor.ParallelInsertSlice():
                self._shared_write(op)
            case _ if is_choice(op):
                self._choice(op)
            case RegionBranch():
                self._any_control_flow(op)
            case CallLike() if op.target.is_external:
                pass  # what it returns is not ours to change
            case bufferization.ToTensor():
                self._new(op)
            case bufferization.ToBuffer():
                if op.read_only:  # or else it gets a copy
                    self._foreign(op)
            case ViewLike():
                self._view(op)
            case Bufferizable() if op.written_positions():
                self._write(op)
            case _:
                self._new(op)

    def _new(self, op: Op) -> None:
        self._foreign_regions(op)
        self._settle_in_new_buffers(op.results)
        if isinstance(op, MakesEmpty) and not tensor_positions(op.operands):
            self.undefined.add(op.result)

    def _view(self, op: Op) -> None:
        source = self._place(op.operands[0])
        window = _window(op) if isinstance(op, tensor.ExtractSlice) else None
        self._settle(op.result, source if isinstance(op, tensor.Cast) else Place(source.buffers, source, window))
        if op.operands[0] in self.undefined:
            self.undefined.add(op.result)

    def _write(self, op: Bufferizable) -> None:
        if isinstance(op, tensor.InsertSlice) and self._is_window(self._place(op.source), op):
            self.idle.add(op)
            self._settle(op.result, self._place(op.dest))
            return
        places = self._claim(op, op.written_positions())
        self._foreign_regions(op)
        for result, place in zip(op.results, places):
            self._settle(result, place)

    def _choice(self, op: Op) -> None:
        for region in op.regions:
            self._region(region)
        for position in tensor_positions(op.results):
            places = list(dict.fromkeys(self._place(values[position]) for values in alternatives(op)))
            self._settle(op.results[position], places[0] if len(places) == 1 else Place(_union(places)))

    def _claim_inits(self, op: CarryingLoop | scf.Forall) -> dict[int, Place]:
        """By position among the inits."""
        first, positions = len(op.operands) - len(op.inits), tensor_positions(op.inits)
        return dict(zip(positions, self._claim(op, [first + position for position in positions])))

    def _for(self, op: CarryingLoop) -> None:
        starts, end = self._claim_inits(op), op.body.entry.terminator
        with self._repeated():
            self._settle_in_new_buffers(op.iter_args)
            self._block(op.body.entry)
            moving = [k for k in starts if self._place(end.operands[k]) is not self._place(op.iter_args[k])]
            self._claim(end, moving)
        self._settle_moved([op.results[k] for k in moving], [starts.pop(k) for k in moving])
        for position, place in starts.items():
            self.stationary.add(op.iter_args[position])
            self._settle(op.results[position], place)

    def _any_control_flow(self, op: Op) -> None:
        """As in `scf.while`: each region may write to the buffers that it is handed, and hands on only such."""
        starts = self._claim(op, tensor_positions(op.operands))
        for region in (region for region in op.regions if region.blocks):
            with self._repeated():
                self._settle_in_new_buffers(region.args)
                self._region(region)
                for end in exits_of(region):
                    self._handover(end)
        self._settle_moved([op.results[k] for k in tensor_positions(op.results)], starts)

    def _settle_moved(self, results: list[Value], starts: list[Place]) -> None:
        """Each is in a buffer that the loop started with, or in one that it made."""
        for result in results:
            self._settle(result, Place(_union([*starts, self._new_place()])))

    def _forall(self, op: scf.Forall) -> None:
        starts = self._claim_inits(op)
        with self._repeated():
            self._settle_in_new_buffers(op.shared_outs)
            for shared in op.shared_outs:
                self._place(shared).buffers[0].shared_out = shared
            self._block(op.body.entry)
            self._block(op.body.entry.terminator.regions[0].entry)
        for position, place in starts.items():
            self._settle(op.results[position], place)

    def _shared_write(self, op: tensor.ParallelInsertSlice) -> None:
        source = self._place(op.source)
        if self._is_window(source, op):
            self.idle.add(op)
        elif any(buffer.shared_out and buffer.shared_out.block is op.dest.block for buffer in source.buffers):
            self.copies[op, 0] = "it lies in an output of this loop, which is about to be written"

    def _handover(self, op: Op) -> None:
        self._claim(op, tensor_positions(op.operands))

    def _foreign(self, op: Op) -> None:
        if not all(isinstance(result.type, ScalarType) for result in op.results):
            for buffer in _union(self._place(value) for value in op.operands if is_plain(value.type)):
                buffer.read_only = buffer.read_only or f"a result of {_mention(op)} may refer to its buffer"
        self._foreign_regions(op)

    def _foreign_regions(self, op: Op) -> None:
        for region in op.regions:
            with self._repeated():
                self._region(region)
