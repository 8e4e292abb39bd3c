"""The loops around the tiles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from mlirlab.dialects import affine, scf, tensor
from mlirlab.ir import Block, Op, Region, Value, index
from mlirlab.ir.affine import dim, symbol
from mlirlab.passes.tile.tiles import SliceFields
from mlirlab.rewrite import Builder, Span


def tile_span(build: Builder, start: Value, size: int, extent: int | Value) -> Span:
    """The last tile is smaller, unless the size is known to divide the extent."""
    if size > 1 and (isinstance(extent, Value) or extent % size):
        return Span(start, affine.minimum(build, [symbol(0) - dim(0), size], [start, extent]))
    return Span(start, size)


class TileLoops(ABC):
    """Loops with empty bodies, which pass the output tensors from tile to tile."""

    ops: list[Op]  # outermost first
    builders: list[Builder]  # for the body of each
    spans: list[Span]  # the current tile, along each tiled loop
    outputs: Sequence[Value]  # as the innermost body sees them

    @abstractmethod
    def __init__(
        self, build: Builder, steps: Sequence[int], extents: Sequence[int | Value], outputs: Sequence[Value]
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
        self, build: Builder, steps: Sequence[int], extents: Sequence[int | Value], outputs: Sequence[Value]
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
        self, build: Builder, steps: Sequence[int], extents: Sequence[int | Value], outputs: Sequence[Value]
    ) -> None:
        body = Block([*[index] * len(steps), *(output.type for output in outputs)])
        self.ops = [build.op(scf.Forall, [0] * len(steps), extents, steps, outputs, body=Region([body]))]
        end = build.at(body).op(scf.InParallel, body=Region([Block()]))
        inside = build.at(body, end)
        self.builders = [inside]
        self.spans = [tile_span(inside, *bounds) for bounds in zip(body.args, steps, extents)]
        self.outputs = body.args[len(steps) :]
        self._stores = build.at(end.body.entry)

    def store(self, tiles: Sequence[Value], places: Sequence[SliceFields]) -> None:
        for tile, output, place in zip(tiles, self.outputs, places):
            self._stores.op(tensor.ParallelInsertSlice, tile, output, *place)
