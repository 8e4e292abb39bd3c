"""Takes the lanes through a whole kernel: its grid, its structured loops and its branches."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import cast

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import iree_linalg_ext, scf, tensor, vector
from mlirlab.dialects.families.lockstep.accesses import AccessLog
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep
from mlirlab.dialects.families.lockstep.planning import Plan, Step, countings_of, evaluator_on_lanes, plain_evaluator
from mlirlab.dialects.families.lockstep.running import Nest
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.families.workgroups import IdQuery
from mlirlab.dialects.linalg.structured import Index, Structured
from mlirlab.dialects.stream.lockstep import beginnings, memrefs, structured, tensors, vectors
from mlirlab.dialects.stream.lockstep.memrefs import Shifted
from mlirlab.ir import (
    Array,
    Block,
    BranchLike,
    Evaluator,
    Function,
    LoopLike,
    MemRefType,
    Op,
    Region,
    TensorType,
    Value,
    element_of,
    index,
    scalar_of,
    shape_of,
)
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.natural_loops import NaturalLoop, natural_loops
from mlirlab.runtime.interfaces import UpdatesInPlace
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import watched_values
from mlirlab.runtime.values import RuntimeValue

_MOST_LANES = 1 << 12  # each of which may hold many vectors
_LARGEST_BOUND = 1 << 61  # so that a trip count cannot overflow
_MASKABLE = vector.TransferRead, vector.TransferWrite, vector.Reduction, vector.MultiDimReduction, vector.Contraction

Arguments = Callable[[], Sequence[RuntimeValue]]


def run_in_lockstep(run: Run, kernel: Function, grid: Sequence[int], arguments: Arguments) -> bool:
    """If this gives False, it has changed nothing. A kernel with a fault is left to the plain run, which places it."""
    if not run.program.fast_paths or run.program.instrument or min(grid) < 0:
        return False
    if max(grid) == 1 and len(kernel.body.blocks) == 1 and not any(isinstance(op, LoopLike) for op in kernel.walk()):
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
    fewest_lanes = 4  # a plain run of such ops works on small arrays too

    def __init__(self, lanes: Lanes, kernel: Function) -> None:
        self._body = kernel.body
        self._all_loops: dict[Block, NaturalLoop] = {}
        super().__init__(lanes, Plan({}, {}), self._all_loops, {})
        self._watched = watched_values(kernel.body)
        self._varying: set[Value] = set()
        self._read_whole: set[Value] = set()  # the shared outputs that an iteration takes as values
        self._scalar_axes: set[Hashable] = set()
        self._add_to_plan(kernel.body)

    def run_all(self, arguments: Arguments) -> None:
        def workgroup(*ids: Array) -> None:
            self._run.program_id = ids
            with self._lanes.frame():
                statuses = self._run_region(self._body, arguments())
            if any(np.any(status) for status in statuses):
                raise NotInLockstep

        self._for_each(self._body, self._run.grid, workgroup)

    # Planning.

    def _add_to_plan(self, region: Region) -> None:
        steps: dict[Op, Step] = {}
        for block in reverse_postorder(region):
            *ops, terminator = block
            if isinstance(terminator, scf.InParallel):
                ops += terminator.body.entry.ops
            elif not isinstance(terminator, BranchLike | Yielding):
                raise NotInLockstep
            self._varying.update(block.args)
            self._plan.steps[block] = in_order = self._searches(block.args)
            for op in ops:
                steps[op] = self._step(op)
                in_order += [steps[op], *self._searches(op.results)]
        loops = natural_loops(region)
        self._all_loops.update(loops)
        self._plan.countings.update(countings_of(loops.values(), steps))

    def _searches(self, values: Sequence[Value]) -> list[Step]:
        """For the sentinel of undefined values, in the same places as a plain run."""

        def search(value: Value, lanes: Lanes, contents: Array) -> None:
            lanes.run.undefined.look_for_sentinel(scalar_of(element_of(value.type)), tensors.contents(contents))

        return [Step(partial(search, value), [value], []) for value in values if value in self._watched]

    def _step(self, op: Op) -> Step:
        if op.refusal():
            raise NotInLockstep
        if isinstance(op, vector.Mask):
            step = self._masked(op)
        elif isinstance(op, Structured | iree_linalg_ext.MapStore):
            self._varying.update(op.body.args, (each.result for each in op.body.walk() if isinstance(each, Index)))
            step = structured.step_for(op, self._step)
        elif evaluator := self._evaluator(op):
            step = Step(evaluator, _inputs_of(op), op.results)
        else:
            raise NotInLockstep
        if self._varies(op):
            self._varying.update(op.results)
        return step

    def _varies(self, op: Op) -> bool:
        """Whether its results may have axes for lanes."""
        if isinstance(op, IdQuery | UpdatesInPlace) or not self._varying.isdisjoint(op.operands):
            return True
        return bool(op.regions or op.own_effects()) and not beginnings.is_given(op)

    def _masked(self, op: vector.Mask) -> Step:
        inner = op.body.entry.ops[0]
        if op.passthru or not isinstance(inner, _MASKABLE):
            raise NotInLockstep
        self._watched.update(outer for value, outer in zip(inner.results, op.results) if value in self._watched)
        return self._step(inner)._replace(results=op.results)

    def _evaluator(self, op: Op) -> Evaluator | None:
        varies = self._varies(op)
        if beginnings.is_given(op):
            return None if varies and op.operands else plain_evaluator(op)
        on_arrays = tensors.on_lanes(op) or memrefs.on_lanes(op) or vectors.on_lanes(op)
        return self._control(op) or beginnings.on_lanes(op, self._body) or on_arrays or evaluator_on_lanes(op, varies)

    def _control(self, op: Op) -> Evaluator | None:
        method: Callable[[], Sequence[Array]]
        if isinstance(op, scf.If):
            method = partial(self._run_if, op)
        elif isinstance(op, scf.For) and op.lower.type == index and not op.unsignedCmp:
            may_have_lanes = all(_stays_in_place(op, position) for position in range(len(op.inits)))
            method = partial(self._run_independent if may_have_lanes else self._run_carrying, op)
        elif isinstance(op, scf.Forall):
            self._read_whole.update(out for k, out in enumerate(op.shared_outs) if not tensors.stays_in_place(op, k))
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

        # A memref is in memory already, and so is a tensor that a loop around this one holds.
        self.values.update(zip(op.results, [self.values[value] for value in op.inits]))
        to_hold = [value for value in op.results if not isinstance(self.values[value], memrefs.Base)]
        for value in to_hold:
            self.values[value] = cast(Array, tensors.hold(self._lanes, self.values[value], len(shape_of(value.type))))
        carried = [self.values[value] for value in op.results]

        def iteration(*trips: Array) -> None:
            counters = [start + step * trip for (start, step, _), trip in zip(ranges, trips)]
            self._run_region(op.body, [*counters, *map(seen_in_body, op.body.args[len(trips) :], carried)])

        def seen_in_body(argument: Value, given: Array) -> Array:
            return memrefs.read_whole(self._lanes, cast(Shifted, given)) if argument in self._read_whole else given

        self._for_each(op.body, [trips for _, _, trips in ranges], iteration)
        for value in to_hold:
            self.values[value] = tensors.release(self._lanes, self.values[value])
        return [self.values[value] for value in op.results]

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
        narrower = 0
        while done < count:
            width, narrower = narrower or min(count - done, self._lanes.room(_MOST_LANES)), 0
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
                narrower = failure.narrower(width)
                if not narrower:
                    self._scalar_axes.add(axis)


def _inputs_of(op: Op) -> Sequence[Value]:
    """While an `scf.forall` runs, its results stand for the memory that holds its shared outputs."""
    if isinstance(op, tensor.ParallelInsertSlice):
        loop = cast(scf.Forall, op.dest.parent_block.parent_op)
        return [op.source, loop.results[loop.shared_outs.index(op.dest)], *op.operands[2:]]
    return vectors.operands_and_mask(op)


def _stays_in_place(loop: scf.For, position: int) -> bool:
    """Whether what it carries there is in effect one buffer, so that nothing need go from one iteration to the next."""
    if isinstance(loop.inits[position].type, TensorType):
        return tensors.stays_in_place(loop, position)
    if not isinstance(loop.inits[position].type, MemRefType):
        return False
    value = loop.body.yielded[position]
    while isinstance(value.owner, scf.For) and _stays_in_place(value.owner, value.index):
        value = value.owner.inits[value.index]
    return value is loop.body.args[1 + position]
