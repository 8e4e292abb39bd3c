"""Control flow. Threads that disagree take their ways in turn, and wait for each other where the ways meet."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf

import numpy as np

from mlirlab.caps import limits
from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import affine, scf
from mlirlab.dialects.families.branches import ConditionalJump, Switching
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.gpu.simt.frames import Frame, Step
from mlirlab.dialects.gpu.simt.values import Held, PerThread, Rows, bare, groups, overlaid, spread, take
from mlirlab.ir import Array, Block, BranchLike, CallLike, Op, Region, Value, scalar_of
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.natural_loops import natural_loops
from mlirlab.runtime import numerics


def run_region(frame: Frame, region: Region, arguments: Sequence[Held] = ()) -> Sequence[Held]:
    if len(region.blocks) > 1:
        return _Graph(frame, region).run(arguments)
    return frame.run_block(region.entry, arguments) if region.blocks else ()


def call(op: CallLike) -> Step:
    body = op.target.body

    def step(frame: Frame) -> Sequence[Held]:
        run = frame.execution.run
        if run.depth >= limits.call_depth:
            raise limits.exceeded("call_depth", "calls are nested too deeply (is the recursion endless?)")
        run.depth += 1
        results = run_region(Frame(frame.execution, frame.threads), body, frame.each(op.arguments))
        run.depth -= 1
        return results

    return step


def _choice(op: Op, way_of: Callable[[Frame], Array], regions: Sequence[Region]) -> Step:
    def step(frame: Frame) -> Sequence[Held]:
        ways = np.asarray(way_of(frame), np.int64)
        frame.branches(op, ways)
        if ways.ndim == 0:
            return run_region(frame, regions[int(ways)])
        return frame.split(ways, lambda part, rows: run_region(part, regions[ways[rows[0]]]))

    return step


def conditional(op: scf.If | affine.If) -> Step:
    def fails(frame: Frame) -> Array:
        operands = list(map(bare, frame.each(op.operands)))
        return np.logical_not(op.condition.contains(operands) if isinstance(op, affine.If) else operands[0])

    return _choice(op, fails, op.regions)


def switch(op: scf.IndexSwitch) -> Step:
    regions = [op.default_region, *op.case_regions]
    return _choice(op, lambda frame: _case_numbers(bare(frame[op.selector]), op.cases), regions)


def _case_numbers(selector: np.ndarray, cases: Sequence[int]) -> np.ndarray:
    """From 1, or 0 for the default."""
    numbers = np.zeros(selector.shape, np.int64)
    for number, case in reversed(list(enumerate(cases, 1))):
        numbers[selector == case] = number
    return numbers


class _Looping:
    """The threads that are still in a loop, and what the others had when they left it."""

    def __init__(self, op: Op, frame: Frame) -> None:
        self._op, self._whole = op, frame
        self.frame, self.rows = frame, np.arange(len(frame))
        self.results: Sequence[Held] = ()

    def go_on(self, condition: np.ndarray, values: Sequence[Held]) -> Sequence[Held] | None:
        """Where the condition fails, `values` become results. Gives those of the threads that stay, if any do."""
        self.frame.branches(self._op, condition)
        if condition.all():
            return values
        stays = np.broadcast_to(condition, len(self.rows))
        leaving, staying = np.flatnonzero(~stays), np.flatnonzero(stays)
        self.results = self._whole.overlaid(self.results, self.rows[leaving], [take(each, leaving) for each in values])
        if len(staying) == 0:
            return None
        self.rows = self.rows[staying]
        self.frame = self._whole.only(self.rows)
        return [take(each, staying) for each in values]


def while_loop(op: scf.While) -> Step:
    def step(frame: Frame) -> Sequence[Held]:
        loop = _Looping(op, frame)
        carried = frame.each(op.inits)
        while True:
            condition, *values = loop.frame.run_block(op.before.entry, carried)
            forwarded = loop.go_on(bare(condition), values)
            if forwarded is None:
                return loop.results
            carried = loop.frame.run_block(op.after.entry, forwarded)

    return step


def counted_loop(op: scf.For | affine.For) -> Step:
    counter = numerics.wrap(scalar_of(op.induction_variable.type))

    def step(frame: Frame) -> Sequence[Held]:
        lower, upper, stride = _bounds(op, frame)
        if ((stride <= 0) & (lower < upper)).any():
            raise MLIRError(f"the step must be positive, but it is {stride.min()}")
        trips = -((lower - upper) // np.maximum(stride, 1))
        loop, trip = _Looping(op, frame), 0
        carried: Sequence[Held] | None = frame.each(op.inits)

        def of_those_left(numbers: np.ndarray) -> np.ndarray:
            return numbers[loop.rows] if numbers.ndim and len(loop.rows) < len(frame) else numbers

        while (carried := loop.go_on(trip < of_those_left(trips), carried or ())) is not None:
            position = counter(of_those_left(lower) + trip * of_those_left(stride))
            carried = loop.frame.run_block(
                op.body.entry, [PerThread(position) if position.ndim else position, *carried]
            )
            trip += 1
        return loop.results

    return step


def _bounds(op: CarryingLoop, frame: Frame) -> list[np.ndarray]:
    if isinstance(op, affine.For):
        lower = op.lower_map.evaluate(list(map(bare, frame.each(op.lower_inputs))))
        upper = op.upper_map.evaluate(list(map(bare, frame.each(op.upper_inputs))))
        bounds = [reduce(np.maximum, lower), reduce(np.minimum, upper), op.step]
        return [np.asarray(bound, np.int64) for bound in bounds]
    assert isinstance(op, scf.For)
    read = (numerics.unsigned if op.unsignedCmp else numerics.signed)(op.lower.type)
    return [np.asarray(read(bare(frame[bound]))).astype(np.int64) for bound in (op.lower, op.upper, op.step)]


Turn = tuple[float, ...]


class _Graph:
    """A region of blocks. Of those at which threads wait, the one whose turn is least runs next.

    Turns put each block after all that lead to it, and the whole of a loop before what follows it. So threads that
    took different ways meet again at the first block that the ways share, which a barrier there needs.
    """

    def __init__(self, frame: Frame, region: Region) -> None:
        self._frame, self._region = frame, region
        self._turns = frame.execution.run.program.remembered(region.parent_op, _turns_in)
        self._waiting: dict[tuple[Turn, Turn], tuple[Block, list[Rows]]] = {}  # by when, and by which block

    def run(self, arguments: Sequence[Held]) -> Sequence[Held]:
        frame, entry = self._frame, self._region.entry
        results: Sequence[Held] = ()
        frame.values.update(zip(entry.args, arguments))
        self._waiting[(), self._turns[entry]] = entry, [np.arange(len(frame))]
        while self._waiting:
            block, arrivals = self._waiting.pop(min(self._waiting))
            rows = np.sort(np.concatenate(arrivals))
            part, end = frame.only(rows), block.terminator
            handed = part.run_block(block)
            if part is not frame:
                kept = [result for op in block for result in op.results if _outlives_block(result)]
                self._assign(kept, part.each(kept), rows)
            if end.successors:
                self._branch(end, part, rows)
            else:
                results = frame.overlaid(results, rows, handed)
        return results

    def _assign(self, values: Sequence[Value], held: Sequence[Held], rows: Rows) -> None:
        known = self._frame.values
        for value, new in zip(values, held):
            known[value] = overlaid(known.get(value), rows, new, len(self._frame))

    def _branch(self, branch: Op, part: Frame, rows: Rows) -> None:
        if not isinstance(branch, BranchLike):
            raise CannotRun(f"{branch.name}: this branch cannot run in a kernel", branch.location)
        ways = _ways(branch, part)
        if len(branch.successors) > 1:
            part.branches(branch, ways)
        passed = [part.each(branch.successor_operands(way)) for way in range(len(branch.successors))]
        for taking in groups(ways):
            way = int(ways[taking[0]])
            target = branch.successors[way]
            self._assign(target.args, [take(each, taking) for each in passed[way]], rows[taking])
            turn = self._turns[target]
            if turn <= self._turns[branch.parent_block]:  # the next trip waits until this one is over for all
                turn = (*turn[:-1], inf)
            _, arrivals = self._waiting.setdefault((turn, self._turns[target]), (target, []))
            arrivals.append(rows[taking])


def _ways(branch: BranchLike, frame: Frame) -> np.ndarray:
    """The position of the successor that each thread takes."""
    if isinstance(branch, ConditionalJump):
        return np.logical_not(spread(frame[branch.condition], len(frame))).astype(np.int64)
    if isinstance(branch, Switching):
        return _case_numbers(spread(frame[branch.flag], len(frame)), branch.cases)
    branch.require(len(branch.successors) == 1, "this branch cannot run in a kernel")
    return np.zeros(len(frame), np.int64)


def _outlives_block(value: Value) -> bool:
    return any(value.parent_block.ancestor_of(user) is None for user in value.users)


def _turns_in(op: Op) -> dict[Block, Turn]:
    """The positions, in reverse postorder, of the headers of the loops around a block, and then its own."""
    turns: dict[Block, Turn] = {}
    for region in (region for region in op.regions if region.blocks):
        positions = {block: position for position, block in enumerate(reverse_postorder(region))}
        loops = natural_loops(region).values()
        for block, position in positions.items():
            turns[block] = (*sorted(positions[loop.header] for loop in loops if block in loop.blocks), position)
    return turns
