"""Control flow: between blocks, into and out of regions, and around loops."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.ir.arrays import Array
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import NEVER_RETURNS
from mlirlab.ir.values import Region, Value

KnownValues = Callable[[Value], Array | None]
"""Gives what a value is sure to hold, or None."""


def exits_of(region: Region) -> list[Op]:
    """The terminators through which control leaves a region."""
    ends = (block.last for block in region.blocks if block.last)
    return [end for end in ends if not end.successors and not end.has(NEVER_RETURNS)]


class BranchLike(Op):
    """A terminator that goes on to one of its successors."""

    @abstractmethod
    def successor_operands(self, position: int) -> Sequence[Value]:
        """What it passes to the arguments of that successor."""

    @abstractmethod
    def set_successor_operands(self, passed: Sequence[Sequence[Value]]) -> None:
        """Change what it passes: a list for each successor."""

    def taken_successor(self, known: KnownValues) -> int | None:
        """The position of the successor that it is sure to take, if there is one."""
        return 0 if len(self.successors) == 1 else None

    def successor_label(self, position: int) -> str:
        """When it goes that way, for a picture."""
        return ""


def successor_operands(op: Op, position: int) -> Sequence[Value]:
    """Also for an unknown op, of which nobody can tell."""
    return op.successor_operands(position) if isinstance(op, BranchLike) else ()


class Edge(NamedTuple):
    """One way that control can take. None is the op itself: before it runs as a source, and afterwards as a target."""

    source: Region | None
    target: Region | None
    passed: Sequence[Value] = ()
    received: Sequence[Value] = ()  # the arguments or results that take the values passed, one for one


class RegionBranch(Op):
    """Runs its regions by passing values to them and on from them, as a conditional or a sequential loop does."""

    @abstractmethod
    def edges(self) -> list[Edge]:
        """All of them. An argument that none of them feeds, such as an induction variable, is the op's own work."""

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        return True

    def region_label(self, region: Region) -> str:
        """Its part in the op, such as "then", for a picture."""
        return f"region {self.regions.index(region)}" if len(self.regions) > 1 else ""

    def alternative_edges(self) -> list[Edge]:
        """The edges of an op that runs one of its regions once, and has what that yields as its results."""
        edges = []
        for region in self.regions:
            edges.append(Edge(None, region if region.blocks else None))
            edges += [Edge(region, None, end.operands, self.results) for end in exits_of(region)]
        return edges


class Bounds(NamedTuple):
    """An induction variable counts from `lower` up to, but not including, `upper`. None is no plain value."""

    variable: Value
    lower: Value | int | None
    upper: Value | int | None
    step: Value | int | None


class Carried(NamedTuple):
    """A value that goes around a loop: before it, inside it, and after it."""

    init: Value
    argument: Value
    result: Value


class LoopLike(Op):
    """Runs its regions any number of times. What is the same each time may be computed before it."""

    def bounds(self) -> Sequence[Bounds]:
        """For each induction variable. A while loop has none."""
        return ()

    def carried(self) -> Sequence[Carried]:
        return ()

    def trip_count(self, known: KnownValues) -> int | None:
        """How often its body runs, if that is sure."""
        if not self.bounds():
            return None
        count = 1
        for bounds in self.bounds():
            lower, upper, step = (_number(limit, known) for limit in (bounds.lower, bounds.upper, bounds.step))
            if lower is None or upper is None or step is None or step <= 0:
                return None
            count *= max(0, (upper - lower + step - 1) // step)
        return count


def _number(limit: Value | int | None, known: KnownValues) -> int | None:
    held = known(limit) if isinstance(limit, Value) else limit
    return None if held is None else int(held)
