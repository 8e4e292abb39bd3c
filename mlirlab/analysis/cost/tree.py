"""A program with only its loops and its accesses left."""

from dataclasses import dataclass, field
from functools import cached_property

from mlirlab.analysis.cost.formulas import Counter, Number, summed
from mlirlab.analysis.tiling import Nest

BUFFER_BYTES = 2**40
"""Each buffer lies at a multiple of this."""


@dataclass(eq=False)
class Touch:
    """An access to one element."""

    address: Number
    accesses = 1


@dataclass(eq=False)
class Loop:
    """A branch of a conditional is a loop of one trip or none."""

    trips: Number
    counter: Counter = field(default_factory=Counter)
    body: list["Loop | Touch"] = field(default_factory=list)
    streams: int = 0  # if it only walks once through some buffers in step: how many
    nest: Nest | None = None  # if it is one linalg op on whole buffers, all different
    starts: tuple[int, ...] = ()  # the address of each of those

    @cached_property
    def accesses_per_trip(self) -> Number:
        touches = sum(isinstance(node, Touch) for node in self.body)
        loops = [node.accesses for node in self.body if isinstance(node, Loop)]
        return _balanced_sum([touches, *loops])

    @cached_property
    def accesses(self) -> Number:
        return summed(self.counter, self.trips, self.accesses_per_trip)


def _balanced_sum(terms: list[Number]) -> Number:
    """A long chain of formulas would be evaluated by as deep a recursion."""
    half = len(terms) // 2
    return _balanced_sum(terms[:half]) + _balanced_sum(terms[half:]) if half else terms[0]
