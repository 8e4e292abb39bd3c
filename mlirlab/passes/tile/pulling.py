"""Fusion into loops that exist already. Unlike the pass, it does so even where that repeats work."""

from collections.abc import Hashable, Sequence
from itertools import takewhile

from mlirlab.dialects import linalg, scf, tensor
from mlirlab.dialects.families.slices import Windowed, static
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.ir import ISOLATED, LoopLike, Op, TensorType, Value, rewriter, shape_of
from mlirlab.passes.canonicalize.sizes import size_from_maker
from mlirlab.passes.common.scopes import is_transparent
from mlirlab.passes.common.slices import slice_of_slice
from mlirlab.passes.tile import layouts
from mlirlab.passes.tile.exact import Tiles
from mlirlab.passes.tile.fusion import shrink_empty_tensors, tile_to_fuse
from mlirlab.passes.tile.tiles import Cutter
from mlirlab.rewrite import Builder, Decline, Journal, Span, Tileable, Window, integer_of, is_dead, replace

_FUSED = "fuse_producer", "Each tile computes the part of this op that it needs."


def fuse_greedily(tiles: Tiles, journal: Journal, through_slices: bool = False) -> None:
    """Pull in each op of whose result the loops read a slice, then the ops that those read, and so on."""
    outermost = tiles.loops[0]
    for producer in _ops_before(outermost):
        if through_slices and isinstance(producer, tensor.ExtractSlice):
            for cut in _slices_of(producer.result, outermost):
                replace(cut, [slice_of_slice(Builder.before(cut), producer, cut)])
            if is_dead(producer):
                producer.erase()
        if not _is_fusible(producer):
            continue
        try:
            fused = _fuse_initializer(producer, tiles.loops, tiles.visits_once)
        except Decline as reason:
            journal.remark(producer, f"it stays before the loops: {reason}")
            fused = []
        try:
            fused += _fuse_slices(producer, outermost)
        except Decline as reason:
            journal.remark(producer, f"not fused: {reason}")
        if fused:
            journal.match(producer, *_FUSED)
            _resolve_sizes(producer)
            if is_dead(producer):
                producer.erase()


def _ops_before(op: Op) -> list[Op]:
    """Those whose results it may use, the latest first, so that an op comes after all its readers."""
    found: list[Op] = []
    for outer in (op, *op.ancestors()):
        if outer.has(ISOLATED):
            break
        ops = outer.parent_block.ops
        found += reversed(ops[: ops.index(outer)])
    return found


def _is_fusible(op: Op) -> bool:
    return isinstance(op, Tileable | layouts.Layout)


def is_read_in(producer: Op, container: Op) -> bool:
    users = (user for result in producer.results for user in result.users)
    return any(user is container or container in user.ancestors() for user in users)


def fuse_into(producer: Op, container: Op, visits_once: bool, journal: Journal) -> tuple[list[Op], Op]:
    """Compute inside the container what it reads of the producer, which stays where it is.

    `visits_once` says that the container is a loop whose iterations write each element of its outputs exactly once.
    Returns the new ops and the container, which is new too if it now also yields the producer's result.
    """
    if producer.effects():
        raise Decline(f"{producer.name} touches memory, so it must run where it stands")
    fused: list[Op] = []
    if _is_fusible(producer):
        fused = _fuse_start_values(producer, container, visits_once, journal)
        store = None
        if visits_once and isinstance(container, scf.Forall) and len(producer.results) == 1:
            store = _store_like(container, producer.result) if _later_readers(container, producer.result) else None
        try:
            fused += _fuse_slices(producer, container)
        except Decline as reason:
            journal.remark(producer, f"all of it is computed in each iteration: {reason}")
        else:
            if store and isinstance(container, scf.Forall) and isinstance(producer, linalg.Generic):
                container = _yielding_too(container, producer, fused[-1].result, store)
        _resolve_sizes(producer)
    fused += _fuse_clones(producer, container)
    if not fused:
        raise Decline(f"{container.name} only starts from the result of {producer.name}, and reads no slice of it")
    journal.match(producer, *_FUSED)
    return fused, container


def _fuse_start_values(producer: Op, container: Op, visits_once: bool, journal: Journal) -> list[Op]:
    """The iterations of an `scf.forall` are independent, so each finds its slice of an output as it was at first."""
    if not isinstance(container, scf.Forall):
        return _fuse_initializer(producer, [container], visits_once) if isinstance(container, scf.For) else []
    if visits_once and isinstance(producer, Tileable):
        return _fuse_initializer(producer, [container], visits_once)
    fused = []
    for init, argument, _ in container.carried():
        if init.owner is producer:
            journal.remark(producer, "it also stays before the loop, which may not write every element of its output")
            for cut in _slices_of(argument, container):
                _require_fusible(producer, init, window_of(cut, argument))
                fused.append(_replace_slices(producer, init, [cut]))
    return fused


def _slices_of(value: Value, container: Op) -> list[tensor.ExtractSlice]:
    slices = [user for user in value.users if isinstance(user, tensor.ExtractSlice)]
    return [cut for cut in container.walk() if cut in slices and isinstance(cut, tensor.ExtractSlice)] if slices else []


def window_of(cut: Windowed, whole: Value) -> Window:
    """Less the dimensions that it is sure to take whole."""
    if any(integer_of(stride) != 1 for stride in cut.strides):
        raise Decline("the slice that is read has a stride")
    spans = dict(enumerate(map(Span, cut.offsets, cut.sizes)))
    return {axis: span for axis, span in spans.items() if not _is_whole(span, whole, axis)}


def _is_whole(span: Span, whole: Value, axis: int) -> bool:
    maker = span.size.owner if isinstance(span.size, Value) else None
    if isinstance(maker, tensor.Dim):
        has_its_size = maker.source is whole and integer_of(maker.index) == axis
    else:
        has_its_size = integer_of(span.size) == shape_of(whole.type)[axis]
    return has_its_size and integer_of(span.offset) == 0


def _require_fusible(producer: Op, result: Value, window: Window) -> None:
    if isinstance(producer, layouts.Layout):
        layouts.require_windows(producer, window)
    elif isinstance(producer, Tileable):
        tile_to_fuse(producer, result, window)


def _fuse_slices(producer: Op, container: Op) -> list[Op]:
    """One tile stands for all the slices of a block that have the same window."""
    groups: dict[Hashable, list[tensor.ExtractSlice]] = {}
    for result in producer.results:
        for cut in _slices_of(result, container):
            window = window_of(cut, result)
            _require_fusible(producer, result, window)
            groups.setdefault((result, cut.block, frozenset(window.items())), []).append(cut)
    return [_replace_slices(producer, cuts[0].source, cuts) for cuts in groups.values()]


def _replace_slices(producer: Op, result: Value, cuts: Sequence[tensor.ExtractSlice], dest: Value | None = None) -> Op:
    """Compute one window of a result in place of these slices, into that window of `dest` if it is given."""
    first = cuts[0]
    build, window = Builder.before(first), window_of(first, first.source)
    if isinstance(producer, layouts.Layout):
        part, value = layouts.compute_window(build, producer, window)
    else:
        assert isinstance(producer, Tileable)
        tile = tile_to_fuse(producer, result, window)
        room = dest and build(tensor.ExtractSlice, dest, first.offsets, first.sizes, first.strides)
        cutter = Cutter([build])
        part = cutter.tile(producer, tile, build, [room if other is result else None for other in producer.results])
        shrink_empty_tensors(cutter)
        value = part.results[result.index]
    for cut in cuts:
        replace(cut, [_as_slice(Builder.before(cut), value, cut)])
    return part


def _as_slice(build: Builder, value: Value, cut: tensor.ExtractSlice) -> Value:
    """The slice may have dropped dimensions of size 1."""
    rank = len(cut.sizes)
    if cut.result.type.rank == rank:
        return tensor.cast(build, value, cut.result.type)
    return build(tensor.ExtractSlice, value, [0] * rank, cut.sizes, [1] * rank, type=cut.result.type)


def _fuse_initializer(producer: Op, loops: Sequence[Op], visits_once: bool) -> list[Op]:
    """The loops start from the producer's destination instead, and each iteration begins with the producer's tile."""
    outermost, innermost = loops[0], loops[-1]
    assert isinstance(outermost, LoopLike) and isinstance(innermost, LoopLike)
    fused = []
    for position, (init, _, _) in enumerate(outermost.carried()):
        if init.owner is not producer:
            continue
        if not visits_once:
            raise Decline("it sets an output that the loops may come back to, so it would wipe out partial results")
        if not isinstance(producer, Tileable):
            raise Decline("it sets an output, and is no loop nest")
        argument = innermost.carried()[position].argument
        cuts = _slices_of(argument, innermost)
        if len(cuts) != 1 or not _is_only_updated(argument, cuts[0]):
            raise Decline("it sets an output of which the loops do not read just the slice that they write")
        tile_to_fuse(producer, init, window_of(cuts[0], argument))
        fused.append(_replace_slices(producer, init, cuts, argument))
        outermost.set_operand(
            len(outermost.operands) - len(outermost.results) + position, producer.destination_of(init)
        )
    return fused


def _is_only_updated(output: Value, cut: tensor.ExtractSlice) -> bool:
    others = [user for user in output.users if user is not cut and not isinstance(user, tensor.Dim)]
    return all(
        isinstance(user, SliceInsertion) and user.source is not output and _is_same_window(user, cut) for user in others
    )


def _is_same_window(first: Windowed, second: Windowed) -> bool:
    return (first.offsets, first.sizes, first.strides) == (second.offsets, second.sizes, second.strides)


def _fuse_clones(producer: Op, container: Op) -> list[Op]:
    """A copy of all of it before each op that still reads it, or before what holds that op in the container's scope."""
    clones = []
    readers = {user for result in producer.results for user in result.users}
    for reader in [op for op in container.walk() if op in readers and op is not container]:
        place = reader
        for outer in takewhile(lambda op: op is not container, reader.ancestors()):
            place = place if is_transparent(outer) else outer
        clones.append(Builder.before(place).clone(producer))
        for result, copy in zip(producer.results, clones[-1].results):
            result.replace_with(copy, where={reader}.__contains__)
    return clones


def _resolve_sizes(producer: Op) -> None:
    """So that it is not kept only for its shape."""
    for result in producer.results:
        for user in [user for user in result.users if isinstance(user, tensor.Dim)]:
            build, axis = Builder.before(user), integer_of(user.index)
            if axis is not None and (size := size_from_maker(build, result, axis)) is not None:
                replace(user, [tensor.size_value(build, size)])


def _later_readers(loop: Op, value: Value) -> list[Op]:
    ops = loop.parent_block.ops
    later = set(ops[ops.index(loop) + 1 :])
    return [user for user in value.users if loop.parent_block.ancestor_of(user) in later]


def _store_like(loop: scf.Forall, result: Value) -> tensor.ParallelInsertSlice | None:
    """A store of the loop that has the same window as the one slice that it reads of this result, of the same shape."""
    cuts = _slices_of(result, loop)
    if len(cuts) != 1 or cuts[0].block is not loop.body.entry or cuts[0].result.type.rank < len(cuts[0].sizes):
        return None
    for store in loop.body.entry.terminator.walk():
        if isinstance(store, tensor.ParallelInsertSlice) and _is_same_window(store, cuts[0]):
            has_its_shape = shape_of(store.dest.type) == shape_of(result.type) and result.type.is_static
            return store if has_its_shape else None
    return None


def _yielding_too(loop: scf.Forall, producer: Tileable, tile: Value, store: tensor.ParallelInsertSlice) -> scf.Forall:
    """A loop that also gathers the producer's tiles, for the ops after it that read the producer."""
    build, readers = Builder.before(loop), _later_readers(loop, producer.result)
    dest = producer.destination_of(producer.result)
    shared = rewriter.add_argument(loop.body.entry, dest.type)
    part = tensor.cast(Builder.before(store.parent_op), tile, dest.type_as(TensorType).with_shape(static(store.sizes)))
    Builder.after(store).op(tensor.ParallelInsertSlice, part, shared, store.offsets, store.sizes, store.strides)
    bounds = loop.lower, loop.upper, loop.step
    new = build.op(scf.Forall, *bounds, [*loop.inits, dest], mapping=loop.mapping, body=build.take_region(loop.body))
    replace(loop, new.results[:-1])
    producer.result.replace_with(new.results[-1], where=readers.__contains__)
    return new
