"""Which thread holds which element of a Triton tensor, and where an element lies in shared memory.

Every size in a layout is a power of two, so each *bit* of a register, lane, warp or offset number moves one fixed step
through the tensor, and the steps of the bits that are set combine by XOR. Triton calls this a linear layout. A step of
zero means that the bit does not matter: several threads hold the same elements.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.ir import Shape
from mlirlab.ir.attributes import Attribute, DialectAttr, IntegerAttr
from mlirlab.ir.types import is_permutation
from mlirlab.syntax.attributes import read_entries

Step = tuple[int, ...]
"""A distance along each dimension."""

_MOST_BITS = 22
_LEVELS = ("register", "lane", "warp")


def _reached(steps: Sequence[Step], shape: Shape) -> np.ndarray:
    """For each number that these bits can spell, the row-major position of its element."""
    if len(steps) > _MOST_BITS:
        raise CannotRun(f"this layout has {2 ** len(steps):,} places, and at most {2**_MOST_BITS:,} are drawn")
    positions = np.zeros(1, np.int64)
    for step in steps:
        positions = np.concatenate([positions, positions ^ np.ravel_multi_index(step, shape)])
    return positions


@dataclass(frozen=True)
class Distributed:
    """A tensor that is dealt out to the registers of a program's threads."""

    shape: Shape
    registers: Sequence[Step]
    lanes: Sequence[Step]
    warps: Sequence[Step]

    @property
    def warp_size(self) -> int:
        return 1 << len(self.lanes)

    def without_copies(self) -> "Distributed":
        """A thread need not keep an element twice, unless an instruction expects it in two registers."""
        return replace(self, registers=[step for step in self.registers if any(step)])

    @cached_property
    def held(self) -> np.ndarray:
        """`held[thread, register]` is the row-major position of an element."""
        return _reached([*self.registers, *self.lanes, *self.warps], self.shape).reshape(-1, 1 << len(self.registers))

    @cached_property
    def first_threads(self) -> np.ndarray:
        """For each element, the lowest thread that holds it."""
        elements, first_places = np.unique(self.held, return_index=True)
        if len(elements) < math.prod(self.shape):
            raise MLIRError("no thread holds some elements of this tensor")
        return (first_places // self.held.shape[1]).reshape(self.shape)


@dataclass(frozen=True)
class Shared:
    """A tensor in shared memory."""

    shape: Shape
    steps: Sequence[Step]

    @cached_property
    def offsets(self) -> np.ndarray:
        """For each element, how many elements lie before it."""
        return np.argsort(_reached(self.steps, self.shape)).reshape(self.shape)


def layout_of(encoding: Attribute, shape: Shape) -> Distributed | Shared:
    fields = _Fields(encoding)
    if fields.kind in ("swizzled_shared", "shared"):
        return _swizzled(fields, shape)
    return _distributed(fields, shape)


class _Fields:
    """Those of an attribute such as `#ttg.blocked<{order = [1, 0]}>`."""

    def __init__(self, encoding: Attribute | None) -> None:
        if not isinstance(encoding, DialectAttr) or not encoding.name.startswith(("#ttg.", "#triton_gpu.")):
            raise CannotRun(f"{encoding} is not a layout of Triton")
        self.name, self.kind, body = encoding.name, encoding.name.partition(".")[2], (encoding.body or "").strip()
        self._entries = read_entries(DialectAttr(self.name, body[1:-1])) if body.startswith("{") else {}
        if any(self._entries.get(key) for key in ("CGALayout", "block")) or max(self.list("CTAsPerCGA", [1])) > 1:
            raise CannotRun("a layout over several blocks is not drawn")

    def get(self, key: str) -> Attribute | None:
        return self._entries.get(key)

    def number(self, key: str) -> int:
        return self._as_number(key, self.get(key))

    def list(self, key: str, default: Sequence[int] = ()) -> Sequence[int]:
        found = self.get(key)
        return [self._as_number(key, item) for item in found] if isinstance(found, tuple) else default

    def per_dimension(self, key: str, rank: int) -> Sequence[int]:
        if len(numbers := self.list(key)) != rank or (key == "order" and not is_permutation(numbers, rank)):
            raise MLIRError(f"the {key} of {self.name} does not suit a tensor of rank {rank}")
        return numbers

    def steps(self, key: str, shape: Shape) -> Sequence[Step]:
        found = self.get(key)
        rows = found if isinstance(found, tuple) else ()
        steps = [tuple(self._as_number(key, item) for item in row) for row in rows if isinstance(row, tuple)]
        if not all(len(step) == len(shape) and all(0 <= d < size for d, size in zip(step, shape)) for step in steps):
            raise MLIRError(f"a {key} step of {self.name} does not lie in a tensor of shape {list(shape)}")
        return steps

    def _as_number(self, key: str, found: Attribute | None) -> int:
        if not isinstance(found, IntegerAttr):
            raise MLIRError(f"{self.name} needs whole numbers for its {key}")
        return found.value


def _bits(count: int) -> range:
    if count < 1 or count & (count - 1):
        raise MLIRError(f"every size in a layout must be a power of two, but one is {count}")
    return range(count.bit_length() - 1)


def _step(rank: int, dim: int, distance: int) -> Step:
    return tuple(distance if each == dim else 0 for each in range(rank))


class _Tile:
    """Grows from one element: each new bit doubles it along one dimension."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._covered = shape, [1] * len(shape)
        self._steps: dict[str, list[Step]] = {level: [] for level in _LEVELS}

    def spread(self, level: str, count: int, dim: int) -> None:
        """Past the end of the tensor it wraps around, so that those bits do not matter."""
        for _ in _bits(count):
            self._steps[level].append(_step(len(self._shape), dim, self._covered[dim] % self._shape[dim]))
            self._covered[dim] *= 2

    def spread_all(self, level: str, counts: Sequence[int], order: Iterable[int], same_along: int = -1) -> None:
        """All that differ only along the dimension `same_along` hold the same elements."""
        for dim in order:
            if dim == same_along:
                self._steps[level] += [(0,) * len(self._shape) for _ in _bits(counts[dim])]
            else:
                self.spread(level, counts[dim], dim)

    def repeated(self, order: Iterable[int]) -> Distributed:
        """More registers cover the rest of the tensor."""
        for dim in order:
            self.spread(
                "register", max(1 << len(_bits(self._shape[dim])), self._covered[dim]) // self._covered[dim], dim
            )
        return Distributed(self._shape, *self._steps.values())


def _distributed(fields: _Fields, shape: Shape) -> Distributed:
    match fields.kind:
        case "blocked":
            return _blocked(fields, shape).without_copies()
        case "slice":
            return _slice(fields, shape)
        case "nvidia_mma" | "mma":
            return _accumulator(fields, shape)
        case "dot_op":
            return _dot_operand(fields, shape)
        case "linear":
            return Distributed(shape, *(fields.steps(level, shape) for level in _LEVELS))
    raise CannotRun(f"{fields.name} is not drawn; blocked, slice, nvidia_mma, dot_op, linear and swizzled_shared are")


def _blocked(fields: _Fields, shape: Shape, summed: int = -1) -> Distributed:
    """As an operand of a product, each thread has the whole of the dimension that is `summed`."""
    tile, order = _Tile(shape), fields.per_dimension("order", len(shape))
    per_thread = list(fields.per_dimension("sizePerThread", len(shape)))
    if summed >= 0:
        per_thread[summed] = shape[summed]
    tile.spread_all("register", per_thread, order)
    tile.spread_all("lane", fields.per_dimension("threadsPerWarp", len(shape)), order, summed)
    tile.spread_all("warp", fields.per_dimension("warpsPerCTA", len(shape)), order, summed)
    return tile.repeated(order)


def _slice(fields: _Fields, shape: Shape) -> Distributed:
    """What is left of the parent when one dimension has been reduced away."""
    dim = fields.number("dim")
    if not 0 <= dim <= len(shape):
        raise MLIRError(f"the parent of this slice has no dimension {dim}")
    parent = _distributed(_Fields(fields.get("parent")), (*shape[:dim], 1, *shape[dim:]))

    def squeezed(steps: Sequence[Step]) -> list[Step]:
        return [step[:dim] + step[dim + 1 :] for step in steps]

    return Distributed(
        shape, squeezed(parent.registers), squeezed(parent.lanes), squeezed(parent.warps)
    ).without_copies()


def _warp_order(mma: _Fields, rank: int) -> Sequence[int]:
    version = mma.number("versionMajor")
    if version not in (2, 3) or rank not in (2, 3):
        raise CannotRun("the mma layouts that are drawn are those of version 2 or 3, on tensors of rank 2 or 3")
    return range(rank) if version == 3 else range(rank)[::-1]  # Hopper's four warps of a group stand above each other


def _accumulator(mma: _Fields, shape: Shape) -> Distributed:
    """What a tensor core's instruction gives: 16 rows, in which each lane has pairs of neighbours."""
    tile, rank = _Tile(shape), len(shape)
    warp_order, rows, columns = _warp_order(mma, rank), rank - 2, rank - 1
    tile.spread("register", 2, columns)
    tile.spread("lane", 4, columns)
    tile.spread("lane", 8, rows)
    tile.spread("register", 2, rows)
    if mma.number("versionMajor") == 3:
        tile.spread("register", mma.per_dimension("instrShape", 3)[1] // 8, columns)
    tile.spread_all("warp", mma.per_dimension("warpsPerCTA", rank), warp_order)
    return tile.repeated(range(rank)[::-1])


def _dot_operand(fields: _Fields, shape: Shape) -> Distributed:
    """Warps that share a row of the product need the same left operand, and likewise for columns."""
    parent, rank, is_left = _Fields(fields.get("parent")), len(shape), fields.number("opIdx") == 0
    summed, kept = (rank - 1, rank - 2) if is_left else (rank - 2, rank - 1)
    if parent.kind == "blocked" and rank >= 2:
        return _blocked(parent, shape, summed)
    if parent.kind not in ("nvidia_mma", "mma"):
        raise CannotRun(f"an operand for {parent.name} is not drawn")
    tile, warp_order = _Tile(shape), _warp_order(parent, rank)
    tile.spread("register", fields.number("kWidth"), summed)
    tile.spread("lane", 4, summed)
    tile.spread("lane", 8, kept)
    tile.spread("register", 2 if is_left else 1, kept)
    tile.spread("register", 2, summed)
    tile.spread_all("warp", parent.per_dimension("warpsPerCTA", rank), warp_order, summed)
    return tile.repeated([summed, kept, *range(rank - 2)])


def _swizzled(fields: _Fields, shape: Shape) -> Shared:
    """Each row has its groups of `vec` elements in another order, so that a column is spread over the banks."""
    if fields.get("hasLeadingOffset") is True:
        raise CannotRun("a shared layout with a leading offset is not drawn")
    rank = len(fields.list("order"))
    shape = shape[len(shape) - rank :]  # a pipelined loop has several buffers, all alike
    columns, *others = fields.per_dimension("order", len(shape))
    vec, per_phase, phases = (1 << len(_bits(fields.number(key))) for key in ("vec", "perPhase", "maxPhase"))
    steps = [_step(rank, columns, 1 << bit) for bit in _bits(shape[columns])]
    for dim in others:
        for bit in _bits(shape[dim]):
            shift = vec * ((1 << bit) // per_phase % phases) % shape[columns] if dim == others[0] else 0
            steps.append(tuple(np.add(_step(rank, dim, 1 << bit), _step(rank, columns, shift)).tolist()))
    return Shared(shape, steps)
