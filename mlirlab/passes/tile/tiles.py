"""One tile of a structured op: the same op, on slices of its operands. Its producers can be cut to match."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mlirlab.dialects import affine, arith, linalg, memref, tensor
from mlirlab.dialects.iree_tensor_ext import DispatchTensorStore
from mlirlab.ir import AffineExpr, Block, MemRefType, Op, Value
from mlirlab.ir.affine import dim
from mlirlab.passes.tile.legality import unsliceable
from mlirlab.rewrite import Builder, Journal, is_dead, replace


class Span(NamedTuple):
    """A stretch of a loop or of a dimension. It moves with the tile loops at these depths of the nest."""

    offset: tensor.Size
    size: tensor.Size
    depths: frozenset[int]


Spans = Mapping[int, Span]
"""By loop, or by dimension. One that is left out is whole."""


class Cutter:
    """Builds tiles inside one loop nest. `builders[k]` inserts into its loop at depth `k`.

    With a `journal`, it fuses: what a tile reads is computed in the outermost loop that knows which part is needed.
    """

    def __init__(self, builders: Sequence[Builder], journal: Journal | None = None) -> None:
        self.builders, self.journal = builders, journal
        # Offsets and sizes go at the top of each body, so that a tile can be put anywhere below.
        self._last_index_ops: list[Any] = [build.anchor and build.anchor.previous for build in builders]
        self._slices: dict[Any, Value] = {}
        self.windows: dict[Op, Spans] = {}  # by slice
        self._pending: list[Op] = []

    def window(self, op: linalg.Structured, position: int, loops: Spans) -> Spans:
        """The part of an operand that these stretches of the loops touch."""
        indices = enumerate(op.maps[position].results)
        return {axis: self._reach(op, index, loops) for axis, index in indices if index.dims & loops.keys()}

    def _reach(self, op: linalg.Structured, index: AffineExpr, loops: Spans) -> Span:
        """For a convolution's `d0 * 2 + d1`, the stretch of d0 scaled by 2, with room for the window d1."""
        if index.dim is not None:
            return loops[index.dim]
        moving = {loop: loops[loop] for loop in sorted(index.dims) if loop in loops}
        depths = frozenset[int]().union(*(span.depths for span in moving.values()))
        body, last = self.builders[max(depths)], self._last_index_ops[max(depths)]
        build = body.at(body.block, anchor := last.next if last else body.block.first)
        starts = [moving[loop].offset if loop in moving else 0 for loop in range(op.loop_count)]
        # The last index that a loop reaches is its size less one; a loop that counts backward adds nothing.
        sizes = [1] * op.loop_count
        for loop in index.dims:
            if index.coefficient(loop) > 0:
                sizes[loop] = moving[loop].size if loop in moving else loop_size(build, op, loop)
        end = index.substitute([dim(loop) - 1 for loop in range(op.loop_count)]) + 1
        offset, size = affine.apply(build, index - index.constant, starts), affine.apply(build, end, sizes)
        if any(index.coefficient(loop) > 1 and isinstance(sizes[loop], Value) for loop in index.dims - moving.keys()):
            size = affine.maximum(build, [dim(0), 0], [size])  # a dilated window that is empty ends before it starts
        self._last_index_ops[max(depths)] = anchor.previous
        return Span(offset, size, depths)

    def slice(self, whole: Value, window: Spans, build: Builder) -> Value:
        key = (whole, build, *sorted(window.items()))
        if window and key not in self._slices:
            cls: Any = memref.SubView if isinstance(whole.type, MemRefType) else tensor.ExtractSlice
            self._slices[key] = build(cls, whole, *window_fields(build, whole, window))
            self.windows[self._slices[key].owner] = window
            if self.journal and isinstance(whole.owner, linalg.Structured):
                self._pending.append(whole.owner)
        return self._slices[key] if window else whole

    def tile(self, op: linalg.Structured, loops: Spans, build: Builder, inits: Sequence[Value] = ()) -> Any:
        """The op on one tile. `inits`, if given, are already cut to it."""
        uncut = op.inputs if inits else op.operands
        windows = (self.window(op, position, loops) for position in range(len(uncut)))
        operands = [*(self.slice(whole, window, build) for whole, window in zip(uncut, windows)), *inits]
        needs_body = isinstance(op, linalg.Named) and op.index_ops()
        tile: Any = linalg.generalize(build, op) if needs_body else build.clone(op)
        for position, operand in enumerate(operands):
            tile.set_operand(position, operand)
        for result, init in zip(tile.results, tile.inits):
            result.type, result.name = init.type, None
        for index in tile.index_ops():
            if index.dim in loops:
                after = Builder.after(index)
                shifted = after(arith.AddI, index.result, tensor.size_value(after, loops[index.dim].offset))
                index.result.replace_with(shifted)
                shifted.owner.set_operand(0, index.result)
        return tile

    def fuse_producers(self, home: Block, fused: Sequence[linalg.Structured]) -> None:
        """Replace each slice of a structured op's result by a tile of that op, and so on up the graph.

        Only ops of `home`, where the nest stands, are fused. Those in `fused` have their tiles already.
        """
        for done in fused:
            self._retire(done)
        while self._pending:
            producer: Any = self._pending.pop()
            slices = [user for result in producer.results for user in result.users if user in self.windows]
            if producer.block is not home or not slices:
                continue
            plans = {user: loops_behind(producer, user.operands[0], self.windows[user]) for user in slices}
            if self._is_worth_fusing(producer, plans):
                self._fuse(producer, plans)

    def _is_worth_fusing(self, producer: linalg.Structured, plans: dict[Op, Any]) -> bool:
        """It must not be computed twice, unless that costs next to nothing."""
        if None in plans.values():
            return False
        if is_cheap(producer):
            return True
        loops, *others = plans.values()
        depths = frozenset[int]().union(*(span.depths for span in loops.values()))
        repeats = len(depths) <= max(depths)  # an outer loop comes back to the same part
        needed_whole = any(user not in plans for user in readers(producer))
        return not (needed_whole or (repeats and producer.carried_loops) or any(other != loops for other in others))

    def _fuse(self, producer: linalg.Structured, plans: dict[Op, Any]) -> None:
        tiles: dict[Any, Any] = {}
        for user, loops in plans.items():
            key = tuple(sorted(loops.items()))
            if key not in tiles:
                loop_body = self.builders[max(depth for span in loops.values() for depth in span.depths)]
                first = next((op for op in loop_body.block if op in plans and plans[op] == loops), loop_body.anchor)
                tiles[key] = self.tile(producer, loops, loop_body.at(loop_body.block, first))
            part = tiles[key].results[user.operands[0].index]
            replace(user, [tensor.cast(Builder.before(user), part, user.result.type)])
        self._retire(producer)

    def _retire(self, op: linalg.Structured) -> None:
        """Erase an op that has been fused, unless it is still read. Its sizes are those of its outs."""
        if self.journal and op.block:
            self.journal.match(op, "fuse_producer", "Each tile computes the part of this op that it needs.")
            for result, init in zip(op.results, op.inits):
                result.replace_with(init, lambda user: isinstance(user, tensor.Dim))
            if is_dead(op):
                op.erase()


def loop_size(build: Builder, op: linalg.Structured, loop: int) -> tensor.Size:
    extent = op.extents[loop]
    return extent if extent >= 0 else tensor.size_of(build, *linalg.loop_source(op, loop))


def window_fields(build: Builder, whole: Value, window: Spans) -> tuple[list[Any], list[Any], list[int]]:
    """Offsets, sizes and strides."""
    axes = range(whole.type.rank)
    offsets = [window[axis].offset if axis in window else 0 for axis in axes]
    sizes = [window[axis].size if axis in window else tensor.size_of(build, whole, axis) for axis in axes]
    return offsets, sizes, [1] * len(axes)


def loops_behind(producer: linalg.Structured, result: Value, window: Spans) -> Spans | None:
    """The stretches of the producer's loops that make just this part of its result, if there are such."""
    map = producer.output_maps[result.index]
    if producer.effects() or not map.is_projected_permutation:
        return None
    loops: dict[Any, Span] = {map.plain_dims[axis]: span for axis, span in window.items()}
    return None if any(loop in producer.carried_loops or unsliceable(producer, loop) for loop in loops) else loops


def is_cheap(op: linalg.Structured) -> bool:
    """True of a fill, which reads no tensor."""
    return op.body.entry.first is op.body.entry.last and not any(getattr(v.type, "rank", 0) for v in op.inputs)


def readers(op: linalg.Structured) -> list[Op]:
    """The users of its results' elements, once for each use. A store from a dispatch gets a loop nest of its own."""
    uses = (user for result in op.results for user, count in result.users.items() for _ in range(count))
    return [user for user in uses if not isinstance(user, tensor.Dim | DispatchTensorStore)]
