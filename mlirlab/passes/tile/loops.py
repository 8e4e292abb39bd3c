"""The loops around the tiles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from mlirlab.dialects import affine, scf, tensor
from mlirlab.dialects.tensor import Size
from mlirlab.ir import DYNAMIC, Block, Op, Region, Value, index
from mlirlab.ir.affine import ceil_div, dim, symbol
from mlirlab.passes.tile.tiles import SliceFields
from mlirlab.rewrite import Builder, Span


def tile_span(build: Builder, start: Size, size: Size, extent: Size) -> Span:
    """The last tile is smaller, unless the size is known to divide the extent."""
    if size == 1 or (isinstance(size, int) and isinstance(extent, int) and size and extent % size == 0):
        return Span(start, size)
    return Span(start, affine.minimum(build, [symbol(0) - dim(0), symbol(1)], [start, extent, size]))


def ceil_divided(build: Builder, total: Size, divisor: Size) -> Size:
    return affine.apply(build, symbol(0).ceildiv(symbol(1)), [total, divisor])


class TileLoops(ABC):
    """Loops with empty bodies, which pass the output tensors from tile to tile."""

    ops: list[Op]  # outermost first
    builders: list[Builder]  # for the body of each
    spans: list[Span]  # the current tile, along each tiled loop
    outputs: Sequence[Value]  # as the innermost body sees them

    @abstractmethod
    def __init__(
        self, build: Builder, steps: Sequence[Size], extents: Sequence[Size], outputs: Sequence[Value]
    ) -> None: ...

    @abstractmethod
    def store(self, tiles: Sequence[Value], places: Sequence[SliceFields]) -> None:
        """End the innermost body by putting a tile into each output."""

    def start_from(self, position: int, value: Value) -> None:
        """Give one output another initial value. Those are the last operands of the outermost loop."""
        outermost = self.ops[0]
        outermost.set_operand(len(outermost.operands) - len(self.outputs) + position, value)


class ForLoops(TileLoops):
    """An `scf.for` for each tiled loop. Each carries the outputs."""

    def __init__(
        self, build: Builder, steps: Sequence[Size], extents: Sequence[Size], outputs: Sequence[Value]
    ) -> None:
        self.ops, self.builders, self.spans = [], [], []
        zero = tensor.size_value(build, 0)
        bounds = [[tensor.size_value(build, item) for item in pair] for pair in zip(extents, steps)]
        for depth, (extent, step) in enumerate(zip(extents, steps)):
            body = Block([index, *(output.type for output in outputs)])
            loop = build.op(scf.For, zero, *bounds[depth], outputs, body=Region([body]))
            if depth:  # the loop around it yields its results, and has room for more ops before it
                build.block.terminator.update(values=loop.results)
                self.builders[-1] = build.at(build.block, loop)
            end = build.at(body).op(scf.Yield, ())
            build = build.at(body, end)
            self.ops.append(loop)
            self.builders.append(build)
            self.spans.append(tile_span(build, body.args[0], step, extent))
            outputs = body.args[1:]
        self.outputs = outputs

    def store(self, tiles: Sequence[Value], places: Sequence[SliceFields]) -> None:
        build = self.builders[-1]
        parts = zip(tiles, self.outputs, places)
        updated = [build(tensor.InsertSlice, tile, output, *place) for tile, output, place in parts]
        build.block.terminator.update(values=updated)


class ForallLoop(TileLoops):
    """One `scf.forall` for all tiled loops. Its iterations share the outputs."""

    def __init__(
        self, build: Builder, steps: Sequence[Size], extents: Sequence[Size], outputs: Sequence[Value]
    ) -> None:
        inside, starts = self._open(build, extents, steps, outputs)
        self.spans = [tile_span(inside, *bounds) for bounds in zip(starts, steps, extents)]

    def _open(
        self, build: Builder, uppers: Sequence[Size], steps: Sequence[Size], outputs: Sequence[Value]
    ) -> tuple[Builder, list[Value]]:
        """Returns a builder for the body, and the induction variables."""
        body = Block([*[index] * len(steps), *(output.type for output in outputs)])
        self.ops = [build.op(scf.Forall, [0] * len(steps), uppers, steps, outputs, body=Region([body]))]
        end = build.at(body).op(scf.InParallel, body=Region([Block()]))
        self.builders = [build.at(body, end)]
        self.outputs = body.args[len(steps) :]
        self._stores = build.at(end.body.entry)
        return self.builders[0], body.args[: len(steps)]

    def store(self, tiles: Sequence[Value], places: Sequence[SliceFields]) -> None:
        for tile, output, place in zip(tiles, self.outputs, places):
            self._stores.op(tensor.ParallelInsertSlice, tile, output, *place)


class CountingForall(ForallLoop):
    """An `scf.forall` that counts its tiles from 0 in steps of 1, so that they can be mapped to threads."""

    def __init__(
        self, build: Builder, steps: Sequence[Size], extents: Sequence[Size], outputs: Sequence[Value]
    ) -> None:
        counts = [ceil_divided(build, extent, step) for extent, step in zip(extents, steps)]
        inside, numbers = self._open(build, counts, [1] * len(counts), outputs)
        starts = [affine.apply(inside, dim(0) * symbol(0), pair) for pair in zip(numbers, steps)]
        self.spans = [tile_span(inside, *bounds) for bounds in zip(starts, steps, extents)]


class ThreadedForall(ForallLoop):
    """Is given how many tiles to make, in place of their sizes. The last few may be empty."""

    def __init__(
        self, build: Builder, counts: Sequence[Size], extents: Sequence[Size], outputs: Sequence[Value]
    ) -> None:
        sizes = [ceil_divided(build, extent, count) for extent, count in zip(extents, counts)]
        inside, numbers = self._open(build, counts, [1] * len(counts), outputs)
        self.spans = []
        for number, count, size, extent in zip(numbers, counts, sizes, extents):
            if leaves_threads_idle(count, extent):
                start = affine.minimum(inside, [dim(0) * symbol(0), symbol(1)], [number, size, extent])
                length = affine.minimum(inside, [symbol(0) - dim(0), symbol(1)], [start, extent, size])
                self.spans.append(Span(start, length))
            else:
                start = affine.apply(inside, dim(0) * symbol(0), [number, size])
                self.spans.append(tile_span(inside, start, size, extent))


def leaves_threads_idle(count: Size, extent: Size) -> bool:
    """Whether it may: 5 threads share 6 elements as 2, 2, 2, 0 and 0."""
    if isinstance(count, Value) or isinstance(extent, Value) or extent == DYNAMIC:
        return count != 1
    return (count - 1) * ceil_div(extent, count) >= extent
