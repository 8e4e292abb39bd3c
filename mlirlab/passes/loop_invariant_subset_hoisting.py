"""A part that a loop takes out and puts back on every trip is taken out once, carried, and put back once.

for (t = t0) { x = t[p]; t = t with [p] = f(x) }     becomes     x = t0[p]; for (x) { x = f(x) }; t = t0 with [p] = x
"""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.aliasing import may_alias
from mlirlab.dialects import tensor, vector
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.vector.building import broadcast, where
from mlirlab.dialects.vector.transfers import Transfer
from mlirlab.ir import ALLOCATES, WRITES, CallLike, MemRefType, Op, Value, rewriter
from mlirlab.passes.loop_invariant_code_motion import hoist_from
from mlirlab.passes.lower_vectors.masks import with_mask_as_operand
from mlirlab.passes.lower_vectors.transfers import active_lanes
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, constant_of, integer_of, replace

Taking = tensor.ExtractSlice | vector.TransferRead
Putting = tensor.InsertSlice | vector.TransferWrite


@compiler_pass("loop-invariant-subset-hoisting")
def hoist_all_subsets(root: Op, journal: Journal) -> None:
    """Where a loop extracts and inserts the same slice of a tensor on each trip, or reads and writes the same vector,
    it carries that part instead. Run `loop-invariant-code-motion` first, so that the indices are outside."""
    for loop in reversed([op for op in root.walk() if isinstance(op, CarryingLoop) and op is not root]):
        hoist_subsets(loop, journal)


def hoist_subsets(loop: CarryingLoop, journal: Journal) -> None:
    position = 0
    while position < len(loop.inits):  # a part that is now carried may have parts of its own
        _take_masks_off(loop.iter_args[position])
        pair = _hoistable_pair(loop, _subset_ops(loop, position) or [])
        if pair:
            journal.match(pair[0], "hoist_subset", "The loop carries the part that it takes out and puts back.")
            loop = _carry(loop, *pair, position)
        else:
            position += 1


def _take_masks_off(carried: Value) -> None:
    """A transfer on a carried tensor takes its mask as an operand, so that it can move like any other."""
    for user in list(carried.users):
        masking = user.parent
        if isinstance(masking, vector.Mask) and (results := with_mask_as_operand(masking, Builder.before(masking))):
            replace(masking, results)


def hoist_transfers(root: Op, journal: Journal, only_if_it_runs: bool = False) -> None:
    """The same for vectors in memrefs, from the innermost loops outward."""
    for loop in reversed([op for op in root.walk() if isinstance(op, CarryingLoop) and op is not root]):
        hoist_from(loop, journal)
        if only_if_it_runs and not loop.trip_count(constant_of):
            continue
        for read in loop.body.entry.ops:
            if isinstance(read, vector.TransferRead) and isinstance(read.base.type, MemRefType):
                loop = _hoist_transfer(loop, read, journal)


def _hoist_transfer(loop: CarryingLoop, read: vector.TransferRead, journal: Journal) -> CarryingLoop:
    if any(map(loop.body.defines, read.operands)):
        return loop
    sharing = [op for op in loop.body.walk() if may_touch(op, read.base)]
    if not any(op.own_effects() & WRITES and not _are_disjoint(op, read) for op in sharing):
        journal.match(read, "hoist_read", "Nothing in the loop writes what it reads.")
        rewriter.move_before(read, loop)
    elif pair := _hoistable_pair(loop, sharing, read):
        journal.match(read, "hoist_transfers", "The loop carries the vector that it reads and writes back.")
        return _carry(loop, *pair, None)
    return loop


def may_touch(op: Op, buffer: Value) -> bool:
    if not op.own_effects() & ~ALLOCATES:
        return False
    buffers = [operand for operand in op.operands if isinstance(operand.type, MemRefType)]
    return isinstance(op, CallLike) or any(may_alias(other, buffer) for other in buffers)


def _whole_of(op: Taking | Putting) -> Value:
    if isinstance(op, Transfer):
        return op.base
    return op.source if isinstance(op, tensor.ExtractSlice) else op.dest


def _subset_ops(loop: CarryingLoop, position: int) -> list[Op] | None:
    """All that touch a carried tensor on its way to the yield, in order; or None if one uses it as a whole."""
    found: list[Op] = []
    version, end = loop.iter_args[position], loop.body.entry.terminator
    while True:
        updates: list[Value] = []
        for user, count in version.users.items():
            if user is end and end.operands[position] is version and count == 1:
                continue
            if count > 1 or isinstance(user.parent, vector.Mask):
                return None
            if isinstance(user, CarryingLoop):
                inner_position = user.inits.index(version)
                if (inner := _subset_ops(user, inner_position)) is None:
                    return None
                found += inner
                updates.append(user.results[inner_position])
            elif isinstance(user, Taking | Putting) and _whole_of(user) is version:
                found.append(user)
                updates += user.results if isinstance(user, Putting) else []
            elif not isinstance(user, tensor.Dim):
                return None
        if end.operands[position] is version:
            return None if updates else found
        if len(updates) != 1:
            return None
        version = updates[0]


def _hoistable_pair(loop: CarryingLoop, ops: Sequence[Op], only: Op | None = None) -> tuple[Taking, Putting] | None:
    """An op that takes a part, and a later one that puts it back. No other may touch that part."""
    order = loop.body.entry.ops
    for taking in [only] if only else ops:
        overlapping = [op for op in ops if op is not taking and not _are_disjoint(op, taking)]
        if (
            len(overlapping) != 1
            or not isinstance(taking, Taking)
            or not isinstance(putting := overlapping[0], Putting)
        ):
            continue
        is_in_order = taking in order and putting in order[order.index(taking) :]
        place = taking.operands[1:] + putting.operands[2:]
        if is_in_order and _is_same_part(taking, putting) and not any(map(loop.body.defines, place)):
            return taking, putting
    return None


def _is_same_part(taking: Taking, putting: Putting) -> bool:
    if taking.result.type != putting.operands[0].type or _box(taking) != _box(putting):
        return False
    if isinstance(taking, Transfer) and isinstance(putting, Transfer):
        read, written = ((op.permutation_map, op.mask, op.in_bounds) for op in (taking, putting))
        return read == written and _is_same_base(taking, putting) and (taking.is_whole or taking.is_in_memory_order)
    return isinstance(taking, Windowed) and isinstance(putting, Windowed)


def _is_same_base(first: Taking | Putting, second: Taking | Putting) -> bool:
    """Tensors here are versions of one tensor. Memrefs must be one value, or their indices cannot be compared."""
    return not isinstance(_whole_of(first).type, MemRefType) or _whole_of(first) is _whole_of(second)


class _Span(NamedTuple):
    start: Value | int
    size: Value | int
    stride: Value | int

    def known(self) -> range | None:
        """From its first index to its last."""
        if (
            isinstance(self.start, int)
            and isinstance(self.size, int)
            and isinstance(self.stride, int)
            and self.stride > 0
        ):
            return range(self.start, self.start + (self.size - 1) * self.stride + 1)
        return None


def _box(op: Taking | Putting) -> list[_Span]:
    spans: Sequence[Sequence[Value | int]]
    if isinstance(op, Transfer):
        sizes = dict(zip(op.permutation_map.plain_dims, op.vector_type.shape))
        spans = [(start, sizes.get(axis, 1), 1) for axis, start in enumerate(op.indices)]
    else:
        spans = list(zip(op.offsets, op.sizes, op.strides))
    return [_Span(*map(_as_number, span)) for span in spans]


def _as_number(item: Value | int) -> Value | int:
    number = integer_of(item)
    return item if number is None else number


def _are_disjoint(first: Op, second: Op) -> bool:
    if not (isinstance(first, Taking | Putting) and isinstance(second, Taking | Putting)):
        return False
    if not _is_same_base(first, second):
        return False
    for spans in zip(_box(first), _box(second)):
        one, other = (span.known() for span in spans)
        if one and other and (one.stop <= other.start or other.stop <= one.start):
            return True
    return False


def _carry(loop: CarryingLoop, taking: Taking, putting: Putting, position: int | None) -> CarryingLoop:
    """`position` is that of the carried tensor, or None for a memref. Returns the loop that replaces this one."""
    build = Builder.before(loop)
    start = build.clone(taking, {} if position is None else {_whole_of(taking): loop.inits[position]})
    part = rewriter.add_argument(loop.body.entry, start.result.type)
    end = loop.body.entry.terminator
    end.update(values=[*end.operands, putting.operands[0]])
    if isinstance(start, vector.TransferRead) and not start.is_whole:
        # The lanes that are never written must hold the padding again on every trip.
        padding = broadcast(build, start.padding, start.vector_type)
        part = where(Builder.before(taking), active_lanes(build, start), part, padding)
    rewriter.replace(taking, [part])

    fields = loop.schema.contents(loop) | {"inits": [*loop.inits, start.result], "body": build.take_region(loop.body)}
    carrying = build.insert(type(loop)(fields, attributes=dict(loop.attributes), location=loop.location))
    *results, last_part = carrying.results
    rewriter.replace(loop, results)
    final = Builder.after(carrying).clone(putting, {putting.operands[0]: last_part})
    if position is not None:
        results[position].replace_with(final.result)
        final.set_operand(1, results[position])
    rewriter.replace(putting, [_whole_of(putting)] if putting.results else [])
    return carrying
