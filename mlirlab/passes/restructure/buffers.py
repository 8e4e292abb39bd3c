"""Before bufferization, writing results where they are wanted; and after it, fewer allocations."""

from itertools import product

from mlirlab.analysis.aliasing import may_alias
from mlirlab.dialects import bufferization, linalg, memref, scf, tensor
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.ir import CallLike, DestinationStyle, MemRefType, Op, Value, rewriter
from mlirlab.passes.common.scopes import is_available_at
from mlirlab.rewrite import Builder, Journal, Pattern, pattern


def eliminate_empty_tensors(root: Op, journal: Journal) -> None:
    """What is computed into an empty tensor, and then copied to a destination, starts from that destination instead."""
    for store in list(root.walk()):
        if not isinstance(store, SliceInsertion | bufferization.MaterializeInDestination):
            continue
        writer, empty = _first_writer(store.source)
        needed = store.operands[1:]
        if (
            writer is None
            or not isinstance(empty.owner, tensor.Empty)
            or not all(is_available_at(value, writer) for value in needed)
        ):
            continue
        if isinstance(store, SliceInsertion):
            window = store.offsets, store.sizes, store.strides
            room = Builder.before(writer)(tensor.ExtractSlice, store.dest, *window, type=empty.type)
        elif store.dest.type == empty.type:
            room = store.dest
        else:
            continue
        journal.match(empty.owner, "eliminate_empty_tensor", "The result is computed where it is wanted.")
        assert isinstance(writer, DestinationStyle)
        _start_from(writer, empty, room)
        if not empty.users:
            empty.owner.erase()


def compute_inputs_in_outputs(root: Op, journal: Journal) -> None:
    """An elementwise op that ignores what its output held lends that tensor to the op that computes its input."""
    for op in [op for op in root.walk() if isinstance(op, linalg.Generic) and op.results and not op.carried_loops]:
        for source, target in product(range(len(op.inputs)), range(len(op.inputs), len(op.operands))):
            writer, empty = _first_writer(op.operands[source])
            room, is_alike = op.operands[target], op.maps[source] == op.maps[target] and op.maps[target].is_permutation
            if not (isinstance(writer, DestinationStyle) and isinstance(empty.owner, tensor.Empty) and is_alike):
                continue
            if op.reads(target) or not op.reads(source) or room.type != empty.type or not is_available_at(room, writer):
                continue
            journal.match(op, "eliminate_empty_tensor", "Its input is computed in its output, and updated there.")
            _start_from(writer, empty, room)
            op.set_operand(target, op.operands[source])
            op.set_operand(source, empty)
            op.body.args[source].replace_with(op.body.args[target])


def _start_from(writer: DestinationStyle, empty: Value, room: Value) -> None:
    writer.set_operand(next(k for k in writer.destination_positions() if writer.operands[k] is empty), room)


def _first_writer(value: Value) -> tuple[Op | None, Value]:
    """The earliest op of the chain that updates one tensor into this value, and what that op starts from."""
    writer = None
    while isinstance(value.owner, DestinationStyle):
        writer, value = value.owner, value.owner.destination_of(value)
    return writer, value


def hoist_allocations(root: Op, journal: Journal) -> None:
    """A buffer that each iteration allocates for itself is allocated once, before the loop."""
    for op in list(root.walk()):
        while (
            isinstance(op, memref.Alloc | memref.Alloca) and isinstance(loop := op.parent, scf.For) and loop is not root
        ):
            frees: list[Op] = [user for user in op.result.users if isinstance(user, memref.Dealloc)]
            if any(map(loop.body.defines, op.operands)) or any(free.block is not op.block for free in frees):
                break
            if _may_escape(op.result, loop, frees):
                break
            journal.match(op, "hoist_allocation", "One buffer serves all the iterations.")
            rewriter.move_before(op, loop)
            for free in frees:
                rewriter.insert(free, loop.parent_block, loop.next)


def _may_escape(buffer: Value, loop: scf.For, frees: list[Op]) -> bool:
    """Whether it may outlive its iteration, or be freed by another op than those."""
    for op in loop.body.walk():
        hands_on = op is loop.body.entry.terminator or isinstance(op, CallLike | memref.Realloc | bufferization.Dealloc)
        handed = op.operands if hands_on or (isinstance(op, memref.Dealloc) and op not in frees) else []
        handed = [op.value] if isinstance(op, memref.Store) else handed
        if any(isinstance(value.type, MemRefType) and may_alias(value, buffer) for value in handed):
            return True
    return False


def on_stack(most_bytes: int | None) -> Pattern:
    @pattern
    def allocate_on_stack(op: memref.Alloc, build: Builder) -> Value | None:
        """A small buffer that is freed in the block that allocates it can be on the stack."""
        type = op.result.type
        frees = [user for user in op.result.users if isinstance(user, memref.Dealloc)]
        if op.operands or len(frees) != 1 or frees[0].block is not op.block:
            return None
        if most_bytes and type.size * type.element.dtype.itemsize >= most_bytes:
            return None
        frees[0].erase()
        place: Op = op
        while isinstance(place.parent, scf.For):  # or the stack would grow with each iteration
            place = place.parent
        return build.at(place.parent_block, place)(memref.Alloca, (), type=type, alignment=op.alignment)

    return allocate_on_stack
