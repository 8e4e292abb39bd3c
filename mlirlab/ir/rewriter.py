"""The rewriter: every change to a program is made here, and told to whoever listens.

    rewriter.replace(op, [value])
    with rewriter.listening(module, listener): ...

Listeners are found from the op that changes, so a pass need not hand them around and cannot leave them out.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mlirlab.diagnostics import plural
from mlirlab.ir.types import Type
from mlirlab.ir.values import Block, Region, Value

if TYPE_CHECKING:
    from mlirlab.ir.attributes import Attribute
    from mlirlab.ir.operation import Op


class Listener:
    """Override what you care about. The ops inside an op come and go with it, unannounced."""

    def inserted(self, op: Op) -> None:
        """It is new, or has moved."""

    def modified(self, op: Op) -> None:
        """Its operands, attributes, successors or results changed, or the blocks of its regions or their arguments."""

    def replacing(self, op: Op, values: Sequence[Value]) -> None:
        """Its users are about to get these values instead."""

    def erasing(self, op: Op) -> None:
        """It is about to go."""


_listeners: dict[Op, tuple[Listener, ...]] = {}


@contextmanager
def listening(root: Op, listener: Listener) -> Iterator[None]:
    """Tell `listener` of each change to `root` or inside it."""
    earlier = _listeners.get(root, ())
    _listeners[root] = (*earlier, listener)
    try:
        yield
    finally:
        if earlier:
            _listeners[root] = earlier
        else:
            del _listeners[root]


def _listeners_of(op: Op | None) -> Sequence[Listener]:
    found: tuple[Listener, ...] = ()
    while _listeners and op is not None:
        found += _listeners.get(op, ())
        op = op.parent
    return found


def _modified(op: Op | None) -> None:
    if op is not None:
        for listener in _listeners_of(op):
            listener.modified(op)


# Ops.


def insert(op: Op, block: Block, before: Op | None = None) -> None:
    """Put an op before another of that block, or at its end. One that stands elsewhere is moved."""
    block.insert(op, before)
    for listener in _listeners_of(op):
        listener.inserted(op)


def move_before(op: Op, anchor: Op) -> None:
    insert(op, anchor.parent_block, anchor)


def erase(op: Op) -> None:
    """Its results must have no users left."""
    for listener in _listeners_of(op):
        listener.erasing(op)
    for inner in op.walk():
        _drop_uses(inner)
    if op.block:
        op.block.remove(op)


def replace(op: Op, values: Sequence[Value]) -> None:
    """Give the users of the op's results these values instead, and erase it."""
    if len(values) != len(op.results) or not all(isinstance(value, Value) for value in values):
        raise op.error(f"a rewrite must return {plural(len(op.results), 'value')} to replace it, but returned {values}")
    for listener in _listeners_of(op):
        listener.replacing(op, values)
    for result, value in zip(op.results, values):
        maker = value.defining_op
        if value.name is None and len(values) == 1 and maker and len(maker.results) == 1:
            value.name = result.name
        result.replace_with(value)
    erase(op)


def set_operand(op: Op, position: int, value: Value) -> None:
    users = op.operands[position].users
    users[op] -= 1
    if not users[op]:
        del users[op]
    op.operands[position] = value
    value.users[op] = value.users.get(op, 0) + 1
    _modified(op)


def update(op: Op, changes: Mapping[str, object]) -> None:
    """Change operand fields or attribute fields."""
    changeable = [field.name for field in (*op.schema.operands, *op.schema.properties)]
    for name in changes:
        op.require(name in changeable, f"it has no operand or attribute {name}", f"it has {', '.join(changeable)}")
    fields = {**op.schema.contents(op), **changes}
    _drop_uses(op)
    try:
        op.schema.assign(op, fields)
    finally:
        add_uses(op)
    _modified(op)


def set_attribute(op: Op, name: str, attribute: Attribute | None) -> None:
    """Set, or with None remove, an attribute that no field declares."""
    if attribute is None:
        op.attributes.pop(name, None)
    else:
        op.attributes[name] = attribute
    _modified(op)


def set_successor(op: Op, position: int, block: Block) -> None:
    op.successors[position] = block
    _modified(op)


def keep_results(op: Op, positions: Container[int]) -> None:
    """Drop the other results, which must have no users."""
    _keep(op.results, positions)
    _modified(op)


# Values.


def set_type(value: Value, type: Type) -> None:
    value.type = type
    _modified(value.owner.parent if isinstance(value.owner, Block) else value.owner)


def supersede(value: Value, type: Type) -> Value:
    """Put a new value in the place of a result or an argument. The users of the old one must each be given another."""
    owner = value.owner
    new = Value(type, owner, value.index, value.name)
    if isinstance(owner, Block):
        owner.args[value.index] = new
        _modified(owner.parent)
    elif owner:
        owner.results[value.index] = new
        _modified(owner)
    return new


def add_argument(block: Block, type: Type, name: str | None = None) -> Value:
    argument = block.add_arg(type, name)
    _modified(block.parent)
    return argument


def erase_argument(block: Block, position: int) -> None:
    keep_arguments(block, set(range(len(block.args))) - {position})


def keep_arguments(block: Block, positions: Container[int]) -> None:
    """Drop the other arguments, which must have no users."""
    _keep(block.args, positions)
    _modified(block.parent)


def _keep(values: list[Value], positions: Container[int]) -> None:
    values[:] = [value for value in values if value.index in positions]
    for position, value in enumerate(values):
        value.index = position


# Blocks.


def insert_blocks(blocks: Iterable[Block], region: Region, after: Block | None = None) -> None:
    """Put blocks after another of that region, or at its end. Those that stand elsewhere are moved."""
    moved = list(blocks)
    for source in dict.fromkeys(block.region for block in moved if block.region):
        _remove_blocks(source, set(moved))
    position = region.blocks.index(after) + 1 if after else len(region.blocks)
    region.blocks[position:position] = moved
    for block in moved:
        block.region = region
    for listener in _listeners_of(region.parent):
        for op in (op for block in moved for op in block):
            listener.inserted(op)
    _modified(region.parent)


def erase_blocks(region: Region, blocks: Iterable[Block]) -> None:
    """Nothing outside them may branch to them or use their values."""
    gone = dict.fromkeys(blocks)
    for block in gone:
        for op in block:
            erase(op)
    _remove_blocks(region, gone)


def _remove_blocks(region: Region, gone: Container[Block]) -> None:
    region.blocks = [block for block in region.blocks if block not in gone]
    _modified(region.parent)


def split_block(op: Op, types: Iterable[Type] = ()) -> Block:
    """Move all that follows `op` into a new block with these arguments, which comes after the op's own."""
    block, rest = op.parent_block, Block(types)
    insert_blocks([rest], block.parent_region, after=block)
    while op.next:
        insert(op.next, rest)
    return rest


def inline_block(block: Block, arguments: Sequence[Value], into: Block, before: Op | None = None) -> None:
    """Move all the ops of a block into another, with these values for its arguments."""
    for argument, value in zip(block.args, arguments):
        argument.replace_with(value)
    for op in block:
        insert(op, into, before)


# Uses. Each value knows the ops that use it.


def add_uses(op: Op) -> None:
    for operand in op.operands:
        operand.users[op] = operand.users.get(op, 0) + 1


def _drop_uses(op: Op) -> None:
    for operand in op.operands:
        operand.users.pop(op, None)
