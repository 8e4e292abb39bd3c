"""Goes through a function without running it, and through the body of each counted loop only once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from mlirlab.analysis.cost.formulas import Number, formula
from mlirlab.analysis.cost.placing import place_results, take_over
from mlirlab.analysis.cost.scope import NeedsRun, Scope
from mlirlab.analysis.cost.tally import Tally
from mlirlab.analysis.cost.touching import note_touches
from mlirlab.analysis.cost.tree import Loop
from mlirlab.analysis.work import ShapeOf, has_scalar_body, is_array, static_work, work_of
from mlirlab.caps import limits
from mlirlab.dialects import affine, memref, scf, tensor, vector
from mlirlab.dialects.affine.parallel import grouped
from mlirlab.ir import AffineMap, CallLike, Function, LoopLike, Op, Region, RegionBranch, TensorType, Value
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.launch import GRID_ARGUMENTS
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.values import RuntimeValue

_MOST_OPS = 100_000  # a while loop is gone through once for each trip


class Outline(NamedTuple):
    tally: Tally
    tree: Loop
    guessing: dict[Op, float]  # for an op whose addresses depend on data, how many accesses do


def outline(function: Function, arguments: Sequence[RuntimeValue], grid: Sequence[int], with_tree: bool) -> Outline:
    """With no arguments, their types must say enough. Raises NeedsRun."""
    walker = _Walker(with_tree)
    scope, parameters = walker.scope, function.body.args
    for parameter, held in zip(parameters, arguments):
        _pass_argument(scope, function, parameter, held)
    for parameter in filter(is_array, parameters[len(arguments) :]):
        scope.allocate(function, parameter)
    with scope.nest(function, grid) as program_id:
        if arguments and len(parameters) == len(arguments) + GRID_ARGUMENTS:
            for parameter, number in zip(parameters[len(arguments) :], [*grid, *program_id]):
                scope.integers[parameter] = number
        walker.region(function, function.body)
    return Outline(walker.tally, scope.loops[0], scope.guessing)


def _pass_argument(scope: Scope, function: Function, parameter: Value, held: RuntimeValue) -> None:
    if isinstance(held, np.ndarray | np.generic):
        scope.integers.set_constant(parameter, np.asarray(held))
    if is_array(parameter) and isinstance(held, np.ndarray | np.generic | MemRef):
        scope.allocate(function, parameter, held.shape)
    if isinstance(held, MemRef) and is_array(parameter) and held.strides != row_major_strides(held.shape):
        scope.place(function, parameter, scope.arrays[parameter].restrided(held.offset, held.shape, held.strides))


class _Range(NamedTuple):
    lower: Number
    upper: Number
    step: Number


class _Walker:
    def __init__(self, with_tree: bool) -> None:
        self.scope, self.tally = Scope(), Tally()
        self._with_tree = with_tree
        self._op_count = self._depth = 0

    def region(self, owner: Op, region: Region) -> None:
        if len(region.blocks) != 1:
            raise NeedsRun(owner, "it branches between blocks")
        if self._depth > limits.nesting:
            raise NeedsRun(owner, "its calls are nested deeply")
        self._depth += 1
        for op in region.entry:
            self._op(op)
        self._depth -= 1

    def _op(self, op: Op) -> None:
        self._op_count += 1
        if self._op_count > _MOST_OPS:
            raise NeedsRun(op, f"it comes after {_MOST_OPS:,} others")
        if reason := op.refusal():
            raise op.error(reason)
        if isinstance(op, CallLike) and not op.target.is_external:
            self.scope.pass_on(op.arguments, op.target.body.args)
            self.region(op, op.target.body)
            self.scope.pass_on(op.target.returned(), op.results)
        elif not op.regions or has_scalar_body(op):
            self._plain(op)
        elif isinstance(op, LoopLike) and op.bounds():
            self._counted_loop(op)
        elif isinstance(op, RegionBranch):
            self._branch(op)
        elif isinstance(op, vector.Mask | memref.AllocaScope | scf.InParallel | scf.Reduce):
            for region in op.regions:
                self.region(op, region)
                self.scope.pass_on(region.yielded if op.results else (), op.results)
        else:
            raise NeedsRun(op, "only a run can tell how often its body runs")

    def _plain(self, op: Op) -> None:
        scope = self.scope
        scope.integers.compute(op)
        if isinstance(op, tensor.Dim | memref.Dim) and isinstance(axis := scope.integers[op.index], int):
            scope.integers[op.result] = scope.sizes(op, op.source)[axis]
        place_results(scope, op)
        if self._with_tree:
            note_touches(scope, op)
            return
        flops, bytes = work_of(op, cast(ShapeOf, lambda value: scope.sizes(op, value)))
        if flops != 0 or bytes != 0:
            self.tally.add(op, scope.total(1), None if flops is None else scope.total(flops), scope.total(bytes))

    # Control flow.

    def _counted_loop(self, op: LoopLike) -> None:
        scope, body = self.scope, op.regions[0]
        scope.integers.forget([*body.args, *op.results])
        arrays = [carried for carried in op.carried() if is_array(carried.init)]
        for init, argument, _ in arrays:
            take_over(scope, op, init, argument)
        with ExitStack() as stack:
            for bounds, (lower, upper, step) in zip(op.bounds(), self._ranges(op)):
                loop = stack.enter_context(scope.loop(op, formula(_trips, lower, upper, step)))
                scope.integers[bounds.variable] = lower + loop.counter * step
            self.region(op, body)
        for _, argument, result in arrays:
            self._require_steady(op, argument, body.yielded[result.index] if body.yielded else argument)
            scope.place(op, result, scope.arrays[argument])

    def _require_steady(self, op: Op, argument: Value, yielded: Value) -> None:
        """All trips are taken to find a carried array where the first one does, and of that size."""
        before, after = self.scope.arrays[argument], self.scope.array(op, yielded)
        if list(before.sizes) != list(after.sizes):
            raise NeedsRun(op, "the size of what it carries may change")
        if before.locate is not after.locate:
            self.scope.doubt(op)

    def _ranges(self, op: LoopLike) -> Iterator[_Range]:
        integers = self.scope.integers
        if isinstance(op, affine.For):
            lower = self._picked(np.maximum, op.lower_map, op.lower_inputs, [len(op.lower_map.results)])
            upper = self._picked(np.minimum, op.upper_map, op.upper_inputs, [len(op.upper_map.results)])
            yield _Range(lower[0], upper[0], op.step)
        elif isinstance(op, affine.Parallel):
            below, above = op.bound_maps(op.inputs)
            yield from map(_Range, self._picked(np.maximum, *below), self._picked(np.minimum, *above), op.steps)
        else:
            for _, *ends in op.bounds():
                stated = [limit for limit in ends if limit is not None]
                if len(stated) < len(ends):
                    raise NeedsRun(op, "only a run can tell its bounds")
                yield _Range(*integers.of(stated))

    def _picked(self, pick: np.ufunc, map: AffineMap, inputs: Sequence[Value], groups: Sequence[int]) -> list[Number]:
        results = self.scope.integers.mapped(map, self.scope.integers.of(inputs))
        return [formula(lambda *each: reduce(pick, each), *group) for group in grouped(results, groups)]

    def _branch(self, op: RegionBranch) -> None:
        """Follows the one way that control can take. That unrolls a while loop."""
        source, constant = None, self.scope.integers.constant
        while True:
            edges = [edge for edge in op.edges() if edge.source is source and op.can_take(edge, constant)]
            if len(edges) != 1:
                return self._conditional(op)
            self.scope.pass_on(edges[0].passed, edges[0].received)
            source = edges[0].target
            if source is None:
                return None
            self.region(op, source)

    def _conditional(self, op: Op) -> None:
        """One whose choice differs from trip to trip."""
        scope = self.scope
        if not isinstance(op, scf.If | affine.If):
            raise NeedsRun(op, "which way it goes depends on the data")
        holds = self._condition(op)
        for region, trips in ((op.then_region, holds), (op.else_region, holds * -1 + 1)):
            if region.blocks and not _is_free(region):
                with scope.loop(op, trips):
                    self.region(op, region)
        scope.integers.forget(op.results)
        for result in filter(is_array, op.results):
            if not isinstance(result.type, TensorType):
                raise NeedsRun(op, "only a run can tell where its result lies")
            scope.allocate(op, result)
            scope.doubt(op)

    def _condition(self, op: scf.If | affine.If) -> Number:
        if isinstance(op, scf.If):
            return self.scope.integers[op.condition]
        return formula(lambda *inputs: op.condition.contains(inputs), *self.scope.integers.of(op.inputs))


def _trips(lower: np.ndarray, upper: np.ndarray, step: np.ndarray) -> np.ndarray:
    return -((lower - upper) // np.maximum(step, 1))


def _is_free(region: Region) -> bool:
    """Whether it only picks numbers, so that it does not matter how often it runs."""
    return all(not isinstance(op, CallLike) and static_work(op) == (0, 0) for op in region.walk())
