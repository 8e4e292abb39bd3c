"""Runs many programs of a grid at once, which spreads Python's cost for each op over all of them.

A value that differs between programs gets one more axis, in front. One that does not stays as it is, and NumPy's
broadcasting does the rest. A batch is a guess that its programs take the same path and leave each other's data
alone. If the guess is wrong, or anything fails, its writes are undone and the programs run again: in smaller
batches, or one at a time. So the results and the errors are always those of running them in order.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, NoReturn

import numpy as np

from mlirlab.dialects import arith, cf, llvm, scf, ub
from mlirlab.dialects.families.functions import Calling, reachable_ops
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.tt.access import Access, MaskedAccess
from mlirlab.dialects.tt.addresses import PointerBuffers, Reach, buffers_of
from mlirlab.dialects.tt.claims import Claims, NotIndependent, WatchedTooLate
from mlirlab.dialects.tt.dialect import TakesBatches, lifted, tt
from mlirlab.dialects.tt.pointers import AddPtr
from mlirlab.dialects.tt.programs import GridQuery, Print, Synchronization
from mlirlab.dialects.tt.reductions import WithScalarBody
from mlirlab.dialects.tt.rows import RowReach, Shifted, lazy_sum, spelled_out
from mlirlab.dialects.tt.types import pointed_element
from mlirlab.ir import (
    CONSTANT,
    ELEMENTWISE,
    Array,
    Evaluator,
    Function,
    Op,
    ScalarType,
    TensorType,
    scalar_of,
    shape_of,
)
from mlirlab.runtime.interfaces import undefined_cases
from mlirlab.runtime.poison import MaybePoisoned
from mlirlab.runtime.run import Program, Run, RunState
from mlirlab.runtime.undefined import only_where_defined
from mlirlab.runtime.values import Body, RuntimeValue

_LANES = 1 << 18  # in a batch's widest tensor: enough to hide Python's costs, and few enough to stay in the cache
_SMALLEST = 3  # programs that are worth a batch
_CREDIT = 8  # how far failed batches may outnumber good ones before the rest run one at a time
_CONTROL = (scf.For, scf.If, scf.While, scf.Condition, cf.Branch, cf.CondBranch, Yielding, Calling)


class _Diverged(Exception):
    """The programs part ways. Those with equal keys would go on together."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = keys

    def groups(self, programs: range) -> list[range]:
        """Only neighbours stay together, so that the programs still run in order."""
        changes = np.flatnonzero(self.keys[1:] != self.keys[:-1]) + 1
        return [programs[start:stop] for start, stop in pairwise([0, *changes, len(programs)])]


class _BatchRun(Run):
    def __init__(self, program: Program, whole: Run, programs: range, claims: Claims) -> None:
        super().__init__(program)
        self.entry, self.grid, self.claims = whole.entry, whole.grid, claims
        self.undefined = whole.undefined
        self.states[PointerBuffers] = whole.state(PointerBuffers)
        ids = np.unravel_index(np.arange(programs.start, programs.stop), self.grid)
        self.program_id = tuple(axis if axis.min() < axis.max() else axis[0] for axis in ids)

    def poison(self, *arguments: object) -> NoReturn:
        """Its warnings and errors name one program."""
        raise NotIndependent


class _Plan(NamedTuple):
    program: Program
    size: int  # of a batch


class BatchedGrid(RunState):
    def run_grid(self, run: Run, function: Function, arguments: Sequence[RuntimeValue]) -> bool:
        return run_in_batches(function, run, arguments)


def run_in_batches(function: Function, run: Run, arguments: Sequence[RuntimeValue]) -> bool:
    """Run the whole grid and return True, or return False having run nothing."""
    count = math.prod(run.grid)
    if count <= _SMALLEST or run.program.instrument or not run.program.fast_paths:
        return False
    plan, claims = run.program.remembered(function, _plan), Claims(buffers_of(run))
    if plan is None or not claims.can_tell_buffers_apart:
        return False
    plan.program.on_block = run.program.on_block
    credit = _CREDIT
    # The last program goes alone. Its block is often the only partial one, which would keep a batch off rows.py.
    for first, stop in pairwise([*range(0, count - 1, plan.size), count - 1, count]):
        pending = [range(first, stop)]
        while pending:
            programs = pending.pop()
            if credit <= 0 or len(programs) < _SMALLEST:
                _run_one_at_a_time(function, run, arguments, programs)
                continue
            claims.begin(len(programs))
            try:
                _BatchRun(plan.program, run, programs, claims).call(function, arguments)
                credit = min(credit + 1, _CREDIT)
            except Exception as failure:
                claims.roll_back()
                pending += reversed(failure.groups(programs)) if isinstance(failure, _Diverged) else [programs]
                credit = credit - 1 if isinstance(failure, _Diverged | WatchedTooLate) else 0
    return True


def _run_one_at_a_time(function: Function, run: Run, arguments: Sequence[RuntimeValue], programs: range) -> None:
    for number in programs:
        run.program_id = tuple(map(int, np.unravel_index(number, run.grid)))
        run.call(function, arguments)


def _plan(function: Function) -> _Plan | None:
    ops = list(reachable_ops(function))
    if not all(map(_takes_batches, ops)):
        return None
    types = (result.type for op in ops for result in op.results)
    size = _LANES // max((type.size for type in types if isinstance(type, TensorType) and type.size > 0), default=1)
    instrument = partial(_for_batches, set(filter(_is_row_sum, ops)))
    return _Plan(Program(instrument), size) if size >= _SMALLEST else None


def _takes_batches(op: Op) -> bool:
    if isinstance(op, Access):
        return not op.is_atomic
    if isinstance(op, WithScalarBody):  # there an array's lanes are elements, which must not be taken for programs
        inside = [inner for own in op.body.walk() for inner in _with_callees(own)]
        has_own_lanes = not any(isinstance(inner, Access | GridQuery) for inner in inside)
        makers = [value.defining_op for value in op.body.captured()]
        return has_own_lanes and all(maker and maker.has(CONSTANT) for maker in makers)
    if op.has(ELEMENTWISE) and not isinstance(op, arith.Select):
        return len({len(shape_of(operand.type)) for operand in op.operands}) <= 1
    is_ours = isinstance(op, TakesBatches) or (op.dialect is tt and not isinstance(op, Print))
    is_same_for_all = op.has(CONSTANT) or isinstance(op, ub.Poison)
    return is_ours or is_same_for_all or isinstance(op, (*_CONTROL, arith.Select, Synchronization, llvm.Assume))


def _with_callees(op: Op) -> list[Op]:
    return [op, *reachable_ops(op.target)] if isinstance(op, Calling) else [op]


def agreed(values: Array) -> Array:
    """The one value that all the programs have."""
    if not values.ndim:
        return values
    if (values != values[0]).any():
        raise _Diverged(values)
    return values[0]


def _is_row_sum(op: Op) -> bool:
    """Whether its result may be `Shifted`."""
    if not isinstance(op, arith.AddI | AddPtr) or len(shape_of(op.result.type)) != 1 or undefined_cases(op):
        return False
    is_branched_on = any(user.successors for user in op.result.users)  # a branch hands values on past its evaluator
    return scalar_of(op.operands[1].type).width in (32, 64) and not is_branched_on


def _for_batches(row_sums: set[Op], op: Op, evaluator: Evaluator) -> Evaluator:
    """Most evaluators take a batch as they are. These are the others."""
    if isinstance(op, Access):
        return _claiming(op)
    if op in row_sums:
        return lazy_sum(evaluator, pointed_element(op.pointer).dtype.itemsize if isinstance(op, AddPtr) else 1)
    if undefined_cases(op):
        evaluator = only_where_defined(op, evaluator)  # else the batch fails, and the programs run one at a time
    if not any(isinstance(outer, WithScalarBody) for outer in op.ancestors()):
        evaluator = _on_one_path(op, evaluator)
    if any(operand.owner in row_sums for operand in op.operands):
        return lambda *arguments: evaluator(*spelled_out(arguments))
    return evaluator


def _on_one_path(op: Op, evaluator: Evaluator) -> Evaluator:
    match op:
        case scf.For():
            return _in_step(op, evaluator)
        case scf.If():
            return lambda run, condition, *regions: evaluator(run, agreed(condition), *regions)
        case arith.Select() if not shape_of(op.condition.type) and isinstance(op.result.type, ScalarType | TensorType):
            rank = len(shape_of(op.result.type))
            return lambda condition, *values: evaluator(
                lifted(condition, rank) if condition.ndim else condition, *values
            )
        case scf.Condition() | cf.CondBranch() | arith.Select() if not shape_of(op.condition.type):
            return lambda condition, *rest: evaluator(agreed(condition), *rest)
    return evaluator


def _claiming(op: Access) -> Evaluator:
    dtype, rank, writes = op.accessed.dtype, len(shape_of(op.accessed)), op.writes_global_memory
    mask_position = op.schema.fields["mask"].position if isinstance(op, MaskedAccess) else None

    def access(run: _BatchRun, pointers: RuntimeValue, *others: Array | Shifted) -> MaybePoisoned | None:
        operands, rows = (pointers, *spelled_out(others)), None
        if isinstance(pointers, Shifted) and mask_position:
            rows = RowReach.of(run, pointers, spelled_out(others[mask_position - 1]), dtype)
        reach = rows or Reach(run, *op.addresses(*spelled_out(operands)), dtype)
        run.claims.note(reach, rank, writes)
        return op.perform(reach, *operands)

    return access


def _in_step(op: scf.For, evaluator: Evaluator) -> Evaluator:
    """The programs may count differently, as long as they go round equally often."""

    def loop(lower: Array, upper: Array, step: Array, carried: Sequence[RuntimeValue], body: Body) -> object:
        if op.unsignedCmp or not (lower.ndim or upper.ndim or step.ndim) or (step <= 0).any():
            return evaluator(agreed(lower), agreed(upper), agreed(step), carried, body)
        trips = np.maximum(-((lower.astype(np.int64) - upper) // step), 0)
        for _ in range(int(agreed(trips))):
            carried, lower = body(lower, *carried), lower + step
        return carried

    return loop
