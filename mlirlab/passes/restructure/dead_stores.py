"""After bufferization: vectors that need not go through memory, and buffers that nothing reads."""

from collections.abc import Iterable

from mlirlab.dialects import affine, memref, vector
from mlirlab.dialects.vector.transfers import Transfer
from mlirlab.ir import WRITES, MemRefType, Op, Value, rewriter
from mlirlab.passes.canonicalize.vectors import same_lanes
from mlirlab.passes.loop_invariant_subset_hoisting import may_touch
from mlirlab.rewrite import Journal

_Store = memref.Store | affine.Store | vector.Store | vector.MaskedStore | vector.TransferWrite


def forward_transfers(root: Op, journal: Journal) -> None:
    """A read of what was just written is that vector. Then a write that is overwritten unread is dead."""
    for read in [op for op in root.walk() if isinstance(op, vector.TransferRead)]:
        ops = read.parent_block.ops
        changes = (op for op in reversed(ops[: ops.index(read)]) if _may_change(op, read.base))
        if write := _first_if_same_place(read, changes):
            journal.match(read, "forward_store", "It reads the vector that was just written.")
            rewriter.replace(read, [write.value])
    for write in [op for op in root.walk() if isinstance(op, vector.TransferWrite)]:
        ops = write.parent_block.ops
        uses = (op for op in ops[ops.index(write) + 1 :] if any(may_touch(inner, write.base) for inner in op.walk()))
        if _first_if_same_place(write, uses):
            journal.match(write, "erase_dead_store", "It is overwritten before anything reads it.")
            write.erase()


def _may_change(op: Op, buffer: Value) -> bool:
    return any(inner.own_effects() & WRITES and may_touch(inner, buffer) for inner in op.walk())


def _first_if_same_place(transfer: Transfer, ops: Iterable[Op]) -> vector.TransferWrite | None:
    """The first of the ops, if it writes just the elements of a memref that the transfer moves."""
    if not (isinstance(transfer.base.type, MemRefType) and transfer.is_whole):
        return None
    first = next(iter(ops), None)
    if isinstance(first, vector.TransferWrite) and first.is_whole and first.base is transfer.base:
        return first if same_lanes(first, transfer) else None
    return None


def erase_unread_buffers(root: Op, journal: Journal) -> None:
    for allocation in [op for op in root.walk() if isinstance(op, memref.Alloc | memref.Alloca)]:
        if (users := _users_if_unread(allocation.result)) is not None:
            journal.match(allocation, "erase_dead_allocation", "Nothing reads this buffer.")
            for op in (*users, allocation):
                op.erase()


def _users_if_unread(buffer: Value) -> list[Op] | None:
    """Each view comes after its own users."""
    found: list[Op] = []
    for user in buffer.users:
        is_escaping = isinstance(user, memref.Store | affine.Store) and user.value is buffer
        if isinstance(user, memref.SubView) and (further := _users_if_unread(user.result)) is not None:
            found += [*further, user]
        elif isinstance(user, _Store | memref.Dealloc) and not is_escaping:
            found.append(user.parent if isinstance(user.parent, vector.Mask) else user)
        else:
            return None
    return found
