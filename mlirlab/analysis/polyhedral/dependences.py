"""A dependence: two executions touch one element, at least one writes it, and so they must keep their order."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, cached_property

from mlirlab.analysis.aliasing import may_alias, may_repeat_elements
from mlirlab.analysis.polyhedral.accesses import Access, Loop
from mlirlab.analysis.polyhedral.instances import Instance, Side, Variables
from mlirlab.analysis.polyhedral.omega import Undecided
from mlirlab.analysis.polyhedral.systems import System
from mlirlab.ir import AffineExpr, Value
from mlirlab.rewrite import Decline
from mlirlab.runtime.interfaces import AllocatesUnwritten

MOST_PAIRS = 10_000
_DIRECTIONS = {"<": "<", "=": "=", ">": ">", "<=": "<=", "=>": ">=", "<>": "!=", "<=>": "*"}


class Dependence:
    """All pairs of executions of two accesses that meet, and whose counters first differ at the loop `level`.

    If `level` is the number of loops around both, the pairs are in one iteration, and no loop carries the dependence.
    """

    def __init__(self, earlier: Instance, later: Instance, pairs: System, is_exact: bool) -> None:
        self.earlier, self.later, self.pairs = earlier, later, pairs
        self.source, self.target, self.level = earlier.access, later.access, earlier.level
        self.is_exact = is_exact
        """If not, the accesses may meet: there was a call, a view or a subscript that could not be followed."""

    @property
    def kind(self) -> str:
        """A read after a write is "flow", a write after a read "anti", and a write after a write "output"."""
        if not self.source.writes:
            return "anti"
        return "output" if self.target.writes else "flow"

    @property
    def loops(self) -> tuple[Loop, ...]:
        """Those around both accesses, from the outermost."""
        return _common_loops(self.source, self.target)

    @property
    def carrier(self) -> Loop | None:
        return self.loops[self.level] if self.level < len(self.loops) else None

    def gap(self, depth: int) -> AffineExpr:
        """The target's counter of that loop, less the source's."""
        return self.later.counter(depth) - self.earlier.counter(depth)

    @cached_property
    def direction(self) -> tuple[str, ...]:
        """For each loop, how the source's counter compares with the target's: <, =, >, <=, >=, != or * for any."""
        return tuple(map(self._direction, range(len(self.loops))))

    @cached_property
    def distance(self) -> tuple[int | None, ...]:
        """For each loop, the `gap` if it is the same in all pairs."""
        return tuple(map(self._distance, range(len(self.loops))))

    def _direction(self, depth: int) -> str:
        if depth <= self.level:
            return "=" if depth < self.level else "<"
        gap, pairs = self.gap(depth), self.pairs
        options = {"<": pairs.where(gap - 1), "=": pairs.where(zeros=[gap]), ">": pairs.where(-gap - 1)}
        return _DIRECTIONS.get("".join(sign for sign, system in options.items() if system.may_have_point()), "*")

    def _distance(self, depth: int) -> int | None:
        sign = {"<": 1, "=": 0, ">": -1}.get(self.direction[depth])
        if not sign:
            return sign
        length = self.gap(depth) * sign
        try:
            least = self.pairs.least(length, 1)
            return None if least is None or self.pairs.where(length - least - 1).has_point() else least * sign
        except Undecided:
            return None

    def __str__(self) -> str:
        noun = f"the {'' if self.is_exact else 'possible '}{self.kind} dependence from {self.source} to {self.target}"
        if self.carrier is None:
            return noun
        if None in self.distance:
            return f"{noun}, with direction ({', '.join(self.direction)})"
        return f"{noun}, with distance ({', '.join(map(str, self.distance))})"

    def __repr__(self) -> str:
        return f"<{self}>"


def _common_loops(first: Access, second: Access) -> tuple[Loop, ...]:
    return tuple(loop for loop, other in zip(first.loops, second.loops) if loop == other)


def dependences_among(
    accesses: Sequence[Access],
    levels: Container[int] | None = None,
    where: Callable[[Access, Access], bool] = lambda source, target: True,
) -> Iterator[Dependence]:
    """`accesses` are in the order of the text. Raises `Decline` if there are too many to compare."""
    variables: Variables = {}
    shares_memory, repeats_elements = cache(_may_share_memory), cache(may_repeat_elements)

    @cache
    def instance(access: Access, side: Side, level: int) -> Instance:
        return Instance(access, side, level, variables)

    buffers = [access.buffer for access in accesses]
    writers = [position for position, access in enumerate(accesses) if access.writes]
    candidates = []
    for first, source in enumerate(accesses):
        for second in range(len(accesses)) if source.writes else writers:
            if shares_memory(buffers[first], buffers[second]) and where(source, accesses[second]):
                candidates.append((source, accesses[second], first < second))
        if len(candidates) > MOST_PAIRS:
            raise Decline(f"more than {MOST_PAIRS:,} pairs of accesses may touch one buffer: too many to compare")

    for source, target, is_forward in sorted(candidates, key=lambda pair: (not pair[0].writes, pair[1].writes)):
        depth = len(_common_loops(source, target))
        for level in range(depth + 1 if is_forward and source.op is not target.op else depth):
            if levels is None or level in levels:
                earlier, later = instance(source, "source", level), instance(target, "target", level)
                if dependence := _dependence(earlier, later, level < depth, repeats_elements):
                    yield dependence


def _may_share_memory(first: Value | None, second: Value | None) -> bool:
    return first is None or second is None or may_alias(first, second)


def _dependence(
    earlier: Instance, later: Instance, is_carried: bool, repeats_elements: Callable[[Value], bool]
) -> Dependence | None:
    level, buffer = earlier.level, earlier.access.buffer
    pairs = earlier.executions & later.executions
    if is_carried:
        pairs = pairs.where(later.counter(level) - earlier.counter(level) - 1)

    is_comparable = False
    if buffer and buffer is later.access.buffer:
        is_one_buffer = earlier.depth_of(buffer) <= level
        if not is_one_buffer and isinstance(buffer.owner, AllocatesUnwritten):
            return None  # each iteration has a buffer of its own
        is_comparable = is_one_buffer and not repeats_elements(buffer)
    if is_comparable and earlier.subscripts is not None and later.subscripts is not None:
        pairs = pairs.where(zeros=[first - second for first, second in zip(earlier.subscripts, later.subscripts)])
    else:
        pairs = pairs._replace(is_exact=False)

    try:
        if not pairs.has_point():
            return None
    except Undecided:
        return Dependence(earlier, later, pairs, is_exact=False)
    is_exact = pairs.is_exact and pairs.is_affine and not (earlier.has_unknowns or later.has_unknowns)
    return Dependence(earlier, later, pairs, is_exact)
