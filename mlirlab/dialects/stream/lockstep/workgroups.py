"""Takes the lanes through a whole kernel: its grid, its structured loops and its branches."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import cast

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import hal, scf
from mlirlab.dialects.families.executables import CountHint
from mlirlab.dialects.families.lockstep.accesses import AccessLog
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import Plan, Step, countings_of, evaluator_on_lanes, plain_evaluator
from mlirlab.dialects.families.lockstep.running import Nest
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.families.workgroups import IdQuery, WorkgroupQuery
from mlirlab.dialects.stream.lockstep import memrefs, vectors
from mlirlab.ir import Array, Block, BranchLike, Evaluator, Function, Op, Region, Value, element_of, index, scalar_of
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.natural_loops import NaturalLoop, natural_loops
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import watched_values
from mlirlab.runtime.values import RuntimeValue

_MOST_LANES = 1 << 12  # each of which may hold many vectors
_LARGEST_BOUND = 1 << 61  # so that a trip count cannot overflow

Arguments = Callable[[], Sequence[RuntimeValue]]


def run_in_lockstep(run: Run, kernel: Function, grid: Sequence[int], arguments: Arguments) -> bool:
    """If this gives False, it has changed nothing. A kernel with a fault is left to the plain run, which places it."""
    if not run.program.fast_paths or run.program.instrument or min(grid) < 0:
        return False
    history, outer = AccessLog(), (run.grid, run.program_id)
    lanes, warned = Lanes(run, history), len(run.warnings)
    run.grid = tuple(map(int, grid))
    try:
        _Workgroups(lanes, kernel).run_all(arguments)
    except (NotInLockstep, MLIRError):
        history.undo()
        lanes.forget_warnings(warned)
        return False
    finally:
        run.grid, run.program_id = outer
    return True


class _Workgroups(Nest):
    blocks_of_grace = 10  # as they are long, once unrolled

    def __init__(self, lanes: Lanes, kernel: Function) -> None:
        self._body = kernel.body
        self._all_loops: dict[Block, NaturalLoop] = {}
        super().__init__(lanes, Plan({}, {}), self._all_loops, {})
        self._watched = watched_values(kernel.body)
        self._varying: set[Value] = set()
        self._scalar_axes: set[Hashable] = set()
        self._add_to_plan(kernel.body)

    def run_all(self, arguments: Arguments) -> None:
        def workgroup(*ids: Array) -> None:
            self._run.program_id = ids
            statuses = self._run_region(self._body, arguments())
            if any(np.any(status) for status in statuses):
                raise NotInLockstep

        self._for_each(self._body, self._run.grid, workgroup)

    # Planning.

    def _add_to_plan(self, region: Region) -> None:
        steps: dict[Op, Step] = {}
        for block in reverse_postorder(region):
            *ops, terminator = block
            is_empty_ending = isinstance(terminator, scf.InParallel) and not terminator.regions[0].entry.first
            if not (isinstance(terminator, BranchLike | Yielding) or is_empty_ending):
                raise NotInLockstep
            self._varying.update(block.args)
            self._plan.steps[block] = in_order = self._searches(block.args)
            for op in ops:
                steps[op] = Step(self._evaluator(op), op.operands, op.results)
                in_order += [steps[op], *self._searches(op.results)]
        loops = natural_loops(region)
        self._all_loops.update(loops)
        self._plan.countings.update(countings_of(loops.values(), steps))

    def _searches(self, values: Sequence[Value]) -> list[Step]:
        """For the sentinel of undefined values, in the same places as a plain run."""

        def search(value: Value, lanes: Lanes, contents: Array) -> None:
            lanes.run.undefined.look_for_sentinel(scalar_of(element_of(value.type)), contents)

        return [Step(partial(search, value), [value], []) for value in values if value in self._watched]

    def _evaluator(self, op: Op) -> Evaluator:
        if op.refusal():
            raise NotInLockstep
        varies = isinstance(op, IdQuery) or not self._varying.isdisjoint(op.operands)
        evaluator: Evaluator | None
        if isinstance(op, WorkgroupQuery | CountHint | hal.InterfaceBindingSubspan | hal.InterfaceConstantLoad):
            evaluator = None if varies and op.operands else plain_evaluator(op)
        else:
            varies |= bool(op.regions or op.own_effects())
            evaluator = (
                self._control(op) or memrefs.on_lanes(op) or vectors.on_lanes(op) or evaluator_on_lanes(op, varies)
            )
        if evaluator is None:
            raise NotInLockstep
        if varies:
            self._varying.update(op.results)
        return evaluator

    def _control(self, op: Op) -> Evaluator | None:
        method: Callable[[], Sequence[Array]]
        if isinstance(op, scf.If):
            method = partial(self._run_if, op)
        elif isinstance(op, scf.For) and op.lower.type == index and not op.unsignedCmp:
            method = partial(self._run_carrying if op.results else self._run_independent, op)
        elif isinstance(op, scf.Forall) and not op.results:
            method = partial(self._run_independent, op)
        else:
            return None
        for region in op.regions:
            if region.blocks:
                self._add_to_plan(region)
        return (lambda *_: method()[0]) if len(op.results) == 1 else (lambda *_: method())

    # Running.

    def _run_region(self, region: Region, arguments: Sequence[RuntimeValue]) -> list[Array]:
        block = region.entry
        self.values.update(zip(block.args, cast(Sequence[Array], arguments)))
        while True:
            self._enter(block)
            if not isinstance(block.last, BranchLike):
                return [self.values[value] for value in block.terminator.operands]
            previous, block = block, self._branch(block.last)
            self._advance_if_entering(previous, block)

    def _run_if(self, op: scf.If) -> list[Array]:
        region = op.regions[0 if self._lanes.common(self.values[op.condition]) else 1]
        return self._run_region(region, ()) if region.blocks else []

    def _run_carrying(self, op: scf.For) -> list[Array]:
        start, step, trips = self._range(op.lower, op.upper, op.step)
        carried = [self.values[value] for value in op.inits]
        for trip in range(trips):
            carried = self._run_region(op.body, [start + step * trip, *carried])
        return carried

    def _run_independent(self, op: scf.For | scf.Forall) -> list[Array]:
        bounds = [(op.lower, op.upper, op.step)] if isinstance(op, scf.For) else zip(op.lower, op.upper, op.step)
        ranges = [self._range(*each) for each in bounds]

        def iteration(*trips: Array) -> None:
            self._run_region(op.body, [start + step * trip for (start, step, _), trip in zip(ranges, trips)])

        self._for_each(op.body, [trips for _, _, trips in ranges], iteration)
        return []

    def _range(self, *limits: Value | int) -> tuple[Array, Array, int]:
        """The start and the step, which may differ from lane to lane, and the number of trips, which must not."""
        start, stop, step = (self.values[each] if isinstance(each, Value) else np.asarray(each) for each in limits)
        is_huge = (np.any((each < -_LARGEST_BOUND) | (each > _LARGEST_BOUND)) for each in (start, stop, step))
        if np.any(step <= 0) or any(is_huge):
            raise NotInLockstep
        return start, step, int(self._lanes.common(np.maximum(-((start - stop) // step), 0)))

    def _for_each(
        self, owner: Region, counts: Sequence[int], body: Callable[..., None], outer: tuple[Array, ...] = ()
    ) -> None:
        """Calls `body` for the points of a box. Each axis gets lanes of its own for as long as that works."""
        if len(outer) == len(counts):
            return body(*outer)
        axis, depth = (owner, len(outer)), len(self._lanes.logs)
        done, count = 0, counts[len(outer)]
        while done < count:
            width = min(count - done, _MOST_LANES // self._lanes.count)
            if width < 2 or axis in self._scalar_axes:
                self._for_each(owner, counts, body, (*outer, cast(Array, np.int64(done))))
                done += 1
                continue
            try:
                with self._lanes.strip(width):
                    trips = np.arange(done, done + width).reshape(-1, *[1] * depth)
                    self._for_each(owner, counts, body, (*outer, trips))
                done += width
            except NotInLockstep as failure:
                if failure.depth < depth:
                    raise
                self._scalar_axes.add(axis)
