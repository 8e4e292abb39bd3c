"""The interface that tiling and fusion ask for, after MLIR's `TilingInterface`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar, NamedTuple, Self

from mlirlab.ir import DYNAMIC, Block, DestinationStyle, Op, Value, rewriter
from mlirlab.rewrite.builder import Builder


class Span(NamedTuple):
    """A stretch of a loop or of a dimension. Each part is an int where it is known, or else an index value."""

    offset: int | Value
    size: int | Value


Tile = Mapping[int, Span]
"""A part of an iteration domain, by loop. A loop that is left out is whole."""

Window = Mapping[int, Span]
"""A part of a tensor or a memref, by dimension. A dimension that is left out is whole."""


class Reordering(Enum):
    """What comes of running the iterations of an op's reduction loops in another order."""

    HARMLESS = auto()  # a maximum, or a sum of integers
    MAY_ROUND = auto()  # a sum of products that promises no order, as in a matmul
    FORBIDDEN = auto()


class Tileable(DestinationStyle):
    """A loop nest that can be run a tile at a time, each tile as an op on slices of the operands.

    A tile's results lie where its destinations were sliced from. Along a reduction loop, each tile starts from what
    the one before left there.
    """

    # Whether each iteration sees what earlier ones wrote to memory. If not, an op whose buffers overlap stays whole.
    runs_point_by_point: ClassVar[bool] = False

    @abstractmethod
    def iteration_domain(self, build: Builder) -> Sequence[int | Value]:
        """How far each loop runs, from 0."""

    @abstractmethod
    def iterator_kinds(self) -> Sequence[str]:
        """For each loop, "parallel" if its iterations do not depend on one another, or else "reduction"."""

    @abstractmethod
    def operand_window(self, build: Builder, position: int, tile: Tile) -> Window:
        """The part of an operand that the tile touches; of a destination, also where the tile's result lies.

        `build` is for index arithmetic.
        """

    def tile_producing(self, result: Value, window: Window) -> Tile | None:
        """The tile that computes exactly this part of a result, or None. Fusion into a consumer's loops needs it."""
        return None

    def build_tile(self, build: Builder, tile: Tile, slices: Sequence[Value]) -> Op:
        """The op for one tile, given each operand cut to its window. By default, the same op."""
        return self.clone_onto(build, slices)

    def tiling_obstacle(self, loop: int) -> str | None:
        """Why this loop must stay whole, or None."""
        return None

    def reordering(self) -> Reordering:
        return Reordering.FORBIDDEN

    # For use in those definitions, and by passes.

    def clone_onto(self, build: Builder, operands: Sequence[Value]) -> Self:
        """The same op on other operands. Its results take the types of their new destinations."""
        copy = build.clone(self)
        for position, operand in enumerate(operands):
            copy.set_operand(position, operand)
        for result in copy.results:
            rewriter.set_type(result, copy.destination_of(result).type)
            result.name = None
        return copy

    def static_domain(self) -> list[int]:
        """The iteration domain as far as the types tell, with `DYNAMIC` elsewhere."""
        scratch = Builder(Block())
        sizes = self.iteration_domain(scratch)
        scratch.undo()
        return [DYNAMIC if isinstance(size, Value) else size for size in sizes]
