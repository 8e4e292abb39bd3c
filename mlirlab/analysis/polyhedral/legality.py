"""A transformation of loops is legal if the source of every dependence still runs before its target."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mlirlab.analysis.polyhedral.accesses import Loop, accesses_in, surroundings
from mlirlab.analysis.polyhedral.bands import BandBounds
from mlirlab.analysis.polyhedral.dependences import Dependence, dependences_among
from mlirlab.analysis.polyhedral.instances import Instance
from mlirlab.analysis.polyhedral.systems import System
from mlirlab.dialects import affine
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.ir import AffineExpr, Op

Time = list[tuple[int, AffineExpr]]
"""Numbers that are compared in turn, to tell what runs first. Each comes with the depth of the loop that it is of."""
Schedule = Callable[[Instance], Time]
"""When an execution runs, among those in one iteration of the loops further out. Ties keep their old order."""


class Violation(NamedTuple):
    dependence: Dependence
    pairs: System  # of its pairs, some whose target would run first
    depth: int  # of the loop that would put it first


class Transformation(NamedTuple):
    action: str  # such as "interchanging the loops"
    dependences: Iterable[Dependence]  # all that it might reverse
    schedule: Schedule

    def violation(self) -> Violation | None:
        """An exact one, if there is one."""
        possible = None
        for dependence in self.dependences:
            found = self.violation_of(dependence)
            if found and dependence.is_exact:
                return found
            possible = possible or found
        return possible

    def violation_of(self, dependence: Dependence) -> Violation | None:
        tied = dependence.pairs
        for (depth, source), (_, target) in zip(self.schedule(dependence.earlier), self.schedule(dependence.later)):
            if (backward := tied.where(source - target - 1)).may_have_point():
                return Violation(dependence, backward, depth)
            tied = tied.where(zeros=[source - target])
        return None

    def obstacle(self) -> str | None:
        """Why it is not legal, or None."""
        found = self.violation()
        return f"{self.action} would break {found.dependence}" if found else None


def _depth_of(op: Op) -> int:
    return len(surroundings(op)[0])


def _carried_by(outermost: Op, depths: range) -> Iterable[Dependence]:
    return dependences_among(accesses_in([outermost]), depths)


def running_in_parallel(loop: Loop) -> Transformation:
    """Any order of its iterations must do, even the reverse."""
    depth = _depth_of(loop.op) + loop.position
    carried = _carried_by(loop.op, range(depth, depth + 1))
    return Transformation(f"running {loop.counter} in parallel", carried, lambda at: [(depth, -at.counter(depth))])


def interchanging(band: Sequence[affine.For], order: Sequence[int]) -> Transformation:
    """The new loop `i` is the old loop `order[i]`."""
    first = _depth_of(band[0])
    names = ", ".join(str(band[position].induction_variable) for position in order)
    return Transformation(
        f"nesting the loops as {names}",
        _carried_by(band[0], range(first, first + len(band))),
        lambda at: [(first + position, at.counter(first + position)) for position in order],
    )


def tiling(band: Sequence[affine.For], sizes: Sequence[int]) -> Transformation:
    """Tiles run one after another, and the iterations of one tile keep their order."""
    first, bounds = _depth_of(band[0]), BandBounds(band)
    origins = [bounds.applied(bounds.tile_range(position).starts) for position in range(len(band))]

    def tile_of(at: Instance) -> Time:
        time = []
        for depth, (loop, size, origin) in enumerate(zip(band, sizes, origins), first):
            time.append((depth, (at.counter(depth) - at.results(*origin)[0]) // (size * loop.step)))
        return time

    action = f"tiling {', '.join(str(loop.induction_variable) for loop in band)} by {'x'.join(map(str, sizes))}"
    return Transformation(action, _carried_by(band[0], range(first, first + len(band))), tile_of)


def dependences_between(first: Op, second: Op) -> Iterable[Dependence]:
    """From one op to a later one of the same block, in one iteration of the loops around them."""
    sources, targets = accesses_in([first]), accesses_in([second])
    earlier = set(sources)
    return dependences_among(
        sources + targets, [_depth_of(first)], lambda source, target: source in earlier and target not in earlier
    )


def fusing(first: affine.For, second: affine.For) -> Transformation:
    """The two have the same bounds, and one loop is to run both bodies."""
    depth = _depth_of(first)
    action = f"fusing it with the loop{f' on line {first.location.line}' if first.location else ' before it'}"
    return Transformation(action, dependences_between(first, second), lambda at: [(depth, at.counter(depth))])


def carried_values(loops: Iterable[Op]) -> str | None:
    """A dependence that is not in memory: each iteration hands a value to the next."""
    for loop in loops:
        if isinstance(loop, CarryingLoop) and loop.inits:
            return f"each iteration of {loop.induction_variable} needs the {loop.iter_args[0]} of the one before"
    return None
