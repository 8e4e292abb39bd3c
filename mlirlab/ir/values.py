"""Values, blocks and regions. An op holds regions, a region holds blocks, and a block holds ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mlirlab.diagnostics import Location
from mlirlab.ir.types import Type

if TYPE_CHECKING:
    from mlirlab.ir.operation import Op

T = TypeVar("T", covariant=True)
Mapping = dict[Any, Any]
"""From old values and blocks to their copies."""


class Value(Generic[T]):
    """Result `index` of an op, or argument `index` of a block. It is defined once and never changes."""

    __slots__ = ("type", "owner", "index", "name", "users", "written_at", "visible_in")

    def __init__(self, type: T, owner: Any = None, index: int = 0, name: str | None = None) -> None:
        self.type = type
        self.owner: Any = owner
        self.index = index
        self.name = name  # without the %; "x#1" is the second of a group
        self.users: dict[Op, int] = {}  # how many operands of each op this is
        self.written_at: Location | None = None
        self.visible_in: object = None  # the verifier's mark, while it is where this value may be used

    def __repr__(self) -> str:
        return f"%{self.name}" if self.name else f"<a value of type {self.type}>"

    @property
    def block(self) -> Block:
        return self.owner if isinstance(self.owner, Block) else self.owner.block

    @property
    def location(self) -> Location | None:
        return self.written_at or getattr(self.owner, "location", None)

    @property
    def use_count(self) -> int:
        return sum(self.users.values())

    def replace_with(self, other: Value, where: Callable[[Op], bool] | None = None) -> None:
        """Make every user (or those that `where` picks) use `other` instead."""
        for user in list(self.users):
            if where is None or where(user):
                for position, operand in enumerate(user.operands):
                    if operand is self:
                        user.set_operand(position, other)


class Block:
    """Ops that run in order. They are a linked list, so that inserting and erasing cost nothing."""

    def __init__(self, types: Iterable[Type] = (), name: str | None = None) -> None:
        self.args: list[Value] = [Value(type, self, position) for position, type in enumerate(types)]
        self.name = name
        self.region: Any = None
        self.first: Any = None
        self.last: Any = None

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
    def parent(self) -> Any:
        return self.region.parent if self.region else None

    @property
    def successors(self) -> list[Block]:
        return self.last.successors if self.last else []

    def add_arg(self, type: Type, name: str | None = None) -> Value:
        self.args.append(Value(type, self, len(self.args), name))
        return self.args[-1]

    def erase_arg(self, position: int) -> None:
        del self.args[position]
        for later in self.args[position:]:
            later.index -= 1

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

    def ancestor_of(self, op: Any) -> Op | None:
        """The op of this block that is `op` or holds it."""
        while op is not None and op.block is not self:
            op = op.parent
        return op


class Region:
    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.blocks: list[Block] = []
        self.parent: Any = None
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> Block:
        block.region = self
        self.blocks.append(block)
        return block

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    @property
    def args(self) -> list[Value]:
        return self.entry.args

    @property
    def yielded(self) -> list[Value]:
        """What a one-block region hands back."""
        return self.entry.last.operands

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
            block = block.parent and block.parent.block
        return block is not None

    def captured(self) -> list[Value]:
        """The values from outside that are used inside, in order of first use."""
        used = dict.fromkeys(operand for op in self.walk() for operand in op.operands)
        return [value for value in used if not self.defines(value)]

    def clone(self, mapping: Mapping | None = None) -> Region:
        mapping = {} if mapping is None else mapping
        copy = Region()
        for block in self.blocks:
            new = mapping[block] = copy.append(Block(name=block.name))
            for arg in block.args:
                mapping[arg] = new.add_arg(arg.type, arg.name)
                mapping[arg].written_at = arg.written_at
        for block in self.blocks:
            for op in block.ops:
                mapping[block].insert(op.clone(mapping))
        if len(self.blocks) > 1:  # a block may use a value of one that is written later
            for op in copy.walk():
                for position, operand in enumerate(op.operands):
                    if operand in mapping:
                        op.set_operand(position, mapping[operand])
        return copy
