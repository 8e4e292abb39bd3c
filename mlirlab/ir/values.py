"""Values, blocks and regions. An op holds regions, a region holds blocks, and a block holds ops.

Each knows what holds it, or has None there while it stands nowhere. `parent_op` and its kin insist that it does.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Generic

from typing_extensions import TypeVar

from mlirlab.diagnostics import Location, MLIRError, Note
from mlirlab.ir.traits import GRAPH_REGIONS
from mlirlab.ir.types import Type

if TYPE_CHECKING:
    from mlirlab.ir.operation import Op

SomeType = TypeVar("SomeType", bound=Type, default=Type, covariant=True)
WantedType = TypeVar("WantedType", bound=Type)


class Value(Generic[SomeType]):
    """Result `index` of an op, or argument `index` of a block. It is defined once and never changes."""

    __slots__ = ("type", "owner", "index", "name", "users", "written_at", "visible_in")

    def __init__(
        self, type: SomeType, owner: Op | Block | None = None, index: int = 0, name: str | None = None
    ) -> None:
        self.type = type
        self.owner = owner
        self.index = index
        self.name = name  # without the %; "x#1" is the second of a group
        self.users: dict[Op, int] = {}  # how many operands of each op this is
        self.written_at: Location | None = None
        self.visible_in: object = None  # the verifier's mark, while it is where this value may be used

    def __repr__(self) -> str:
        return f"%{self.name}" if self.name else f"<a value of type {self.type}>"

    @property
    def defining_op(self) -> Op | None:
        """None for the argument of a block."""
        return None if isinstance(self.owner, Block) else self.owner

    @property
    def block(self) -> Block | None:
        owner = self.owner
        return owner if owner is None or isinstance(owner, Block) else owner.block

    @property
    def parent_block(self) -> Block:
        block = self.block
        if block is None:
            raise MLIRError(f"{self} is defined in no block")
        return block

    @property
    def location(self) -> Location | None:
        op = self.defining_op
        return self.written_at or (op.location if op else None)

    @property
    def use_count(self) -> int:
        return sum(self.users.values())

    def type_as(self, wanted: builtins.type[WantedType]) -> WantedType:
        """Its type, which must be of that class, as in `value.type_as(TensorType).shape`."""
        if not isinstance(self.type, wanted):
            raise MLIRError(f"expected {wanted.noun}, but {self} is {self.type}")
        return self.type

    def replace_with(self, other: Value, where: Callable[[Op], bool] | None = None) -> None:
        """Make every user (or those that `where` picks) use `other` instead."""
        for user in list(self.users):
            if where is None or where(user):
                for position, operand in enumerate(user.operands):
                    if operand is self:
                        user.set_operand(position, other)


Copies = dict[Value, Value]
"""From values to those that stand for them in a clone."""


def defined_here(value: Value) -> Note:
    return Note(f"{value} is defined here, as {value.type}", value.location)


class Block:
    """Ops that run in order. They are a linked list, so that inserting and erasing cost nothing.

    `add_arg`, `insert` and `remove` are for putting a block together. To change a program, use rewriter.py.
    """

    def __init__(self, types: Iterable[Type] = (), name: str | None = None) -> None:
        self.args: list[Value] = [Value(type, self, position) for position, type in enumerate(types)]
        self.name = name
        self.region: Region | None = None
        self.first: Op | None = None
        self.last: Op | None = None

    def __iter__(self) -> Iterator[Op]:
        """The ops as they are now: the block may change meanwhile."""
        return iter(self.ops)

    @property
    def ops(self) -> list[Op]:
        ops, op = [], self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    @property
    def terminator(self) -> Op:
        """Its last op."""
        if self.last is None:
            raise MLIRError("a block is empty, so it lacks its terminator")
        return self.last

    @property
    def parent(self) -> Op | None:
        return self.region.parent if self.region else None

    @property
    def parent_region(self) -> Region:
        if self.region is None:
            raise MLIRError("a block stands in no region")
        return self.region

    @property
    def parent_op(self) -> Op:
        return self.parent_region.parent_op

    @property
    def successors(self) -> list[Block]:
        return self.last.successors if self.last else []

    def add_arg(self, type: Type, name: str | None = None) -> Value:
        self.args.append(Value(type, self, len(self.args), name))
        return self.args[-1]

    def insert(self, op: Op, before: Op | None = None) -> None:
        """Put `op` before another op, or at the end. An op that stands elsewhere is moved."""
        if op.block is not None:
            op.block.remove(op)
        previous = before.previous if before else self.last
        op.block, op.previous, op.next = self, previous, before
        self._link(previous, op)
        self._link(op, before)

    def remove(self, op: Op) -> None:
        self._link(op.previous, op.next)
        op.block = op.previous = op.next = None

    def _link(self, earlier: Op | None, later: Op | None) -> None:
        if earlier:
            earlier.next = later
        else:
            self.first = later
        if later:
            later.previous = earlier
        else:
            self.last = earlier

    def ancestor_of(self, op: Op | None) -> Op | None:
        """The op of this block that is `op` or holds it."""
        while op is not None and op.block is not self:
            op = op.parent
        return op


class Region:
    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.blocks: list[Block] = []
        self.parent: Op | None = None
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> Block:
        block.region = self
        self.blocks.append(block)
        return block

    @property
    def parent_op(self) -> Op:
        if self.parent is None:
            raise MLIRError("a region belongs to no op")
        return self.parent

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    @property
    def args(self) -> list[Value]:
        return self.entry.args

    @property
    def yielded(self) -> list[Value]:
        """What a one-block region hands back."""
        return self.entry.terminator.operands

    def walk(self) -> Iterator[Op]:
        """Every op inside, each before the ops that it holds."""
        for block in self.blocks:
            for op in block.ops:
                yield op
                for region in op.regions:
                    yield from region.walk()

    def defines(self, value: Value) -> bool:
        block = value.block
        while block is not None and block.region is not self:
            parent = block.parent
            block = parent.block if parent else None
        return block is not None

    def captured(self) -> list[Value]:
        """The values from outside that are used inside, in order of first use."""
        used = dict.fromkeys(operand for op in self.walk() for operand in op.operands)
        return [value for value in used if not self.defines(value)]

    def clone(self, copies: Copies | None = None) -> Region:
        copies = {} if copies is None else copies
        copy = Region()
        new_blocks = {block: copy.append(Block(name=block.name)) for block in self.blocks}
        for block, new in new_blocks.items():
            for arg in block.args:
                copies[arg] = new.add_arg(arg.type, arg.name)
                copies[arg].written_at = arg.written_at
        for block, new in new_blocks.items():
            for op in block.ops:
                new_op = op.clone(copies)
                if op.successors:
                    new_op.successors = [new_blocks.get(successor, successor) for successor in op.successors]
                new.insert(new_op)
        if len(self.blocks) > 1 or (self.parent and self.parent.has(GRAPH_REGIONS)):  # a use may precede its definition
            for op in copy.walk():
                for position, operand in enumerate(op.operands):
                    if operand in copies:
                        op.set_operand(position, copies[operand])
        return copy
