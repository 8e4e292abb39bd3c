"""Works out once how each op of a loop runs on lanes, and how each counter moves on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep, RunsInLockstep
from mlirlab.ir import (
    ELEMENTWISE,
    LANEWISE,
    MAY_FAIL,
    USES_RUN,
    Array,
    Block,
    BranchLike,
    Evaluator,
    IndexType,
    IntegerType,
    Op,
    ScalarType,
    Value,
    VectorType,
    i1,
    successor_operands,
)
from mlirlab.ir.natural_loops import NaturalLoop
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.interfaces import UpdatesInPlace, undefined_cases
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.values import results_of


class Step(NamedTuple):
    evaluator: Evaluator  # of the lanes and each operand
    operands: Sequence[Value]
    results: Sequence[Value]  # the evaluator gives a sequence, unless there is just one


class Counting(NamedTuple):
    """Of a loop that carries nothing but a counter. `steps` compute the other two values from it."""

    counter: Value
    condition: Value
    following: Value  # the counter of the next iteration
    steps: list[Step]
    goes_on_if: bool


class Plan(NamedTuple):
    steps: dict[Block, list[Step]]  # all but the terminator
    countings: dict[Block, Counting]  # by header


def take_steps(steps: Iterable[Step], lanes: Lanes, values: dict[Value, Array]) -> None:
    for evaluator, operands, results in steps:
        outcome = evaluator(lanes, *[values[operand] for operand in operands])
        if len(results) == 1:
            values[results[0]] = cast(Array, outcome)
        elif results:
            values.update(zip(results, cast(Sequence[Array], outcome)))


def may_count(loop: NaturalLoop) -> bool:
    """Whether its header takes one integer, and branches on a condition either into the loop or out of it."""
    header, test = loop.header, loop.header.last
    if len(header.args) != 1 or len(loop.latches) != 1 or not isinstance(test, BranchLike):
        return False
    type = header.args[0].type
    is_counter = isinstance(type, IndexType | IntegerType) and type.width in (8, 16, 32, 64)
    stays = [successor in loop.blocks for successor in test.successors]
    return is_counter and sorted(stays) == [False, True] and test.operands[0].type == i1


def plan_of(loop: NaturalLoop, loops: Mapping[Block, NaturalLoop]) -> Plan | None:
    """None if some op in the loop cannot run on lanes."""
    varying: set[Value] = set()
    steps: dict[Op, Step] = {}
    for block in loop.blocks:
        *ops, terminator = block
        if not isinstance(terminator, BranchLike):
            return None
        varying.update(block.args)
        for op in ops:
            varies = bool(op.own_effects()) or not varying.isdisjoint(op.operands)
            evaluator = evaluator_on_lanes(op, varies)
            if evaluator is None:
                return None
            steps[op] = Step(evaluator, op.operands, op.results)
            if varies:
                varying.update(op.results)
    countings = countings_of((loops[block] for block in loop.blocks if block in loops), steps)
    return Plan({block: [steps[op] for op in block if op in steps] for block in loop.blocks}, countings)


def countings_of(loops: Iterable[NaturalLoop], steps: Mapping[Op, Step]) -> dict[Block, Counting]:
    return {loop.header: counting for loop in loops if may_count(loop) and (counting := _counting(loop, steps))}


def _counting(loop: NaturalLoop, steps: Mapping[Op, Step]) -> Counting | None:
    (counter,), test, back = loop.header.args, loop.header.terminator, loop.latches[0].terminator
    assert isinstance(test, BranchLike)
    condition, (following,) = test.operands[0], successor_operands(back, back.successors.index(loop.header))
    needed: set[Op] = set()
    pending = [condition, following]
    while pending:
        value = pending.pop()
        if value is counter or value.block not in loop.blocks or value.owner in needed:
            continue
        op = value.owner
        if not isinstance(op, Op) or op.own_effects() or op.has(MAY_FAIL):
            return None
        if undefined_cases(op) and counter.type.dtype.itemsize < 8:  # a look past the last trip might overflow
            return None
        needed.add(op)
        pending += op.operands
    taken = test.taken_successor(lambda value: np.array(True))
    if taken is None:
        return None
    in_order = [step for op, step in steps.items() if op in needed]
    return Counting(counter, condition, following, in_order, test.successors[taken] in loop.blocks)


def evaluator_on_lanes(op: Op, varies: bool) -> Evaluator | None:
    if op.regions or op.refusal() or isinstance(op, UpdatesInPlace):
        return None
    if varies and isinstance(op, RunsInLockstep):
        try:
            return op.lockstep_semantics()
        except MLIRError:  # an op that is never reached does no harm
            return None
    if op.own_effects():
        return None
    types = [value.type for value in (*op.operands, *op.results)]
    vectors = [type for type in types if isinstance(type, VectorType)]
    scalars = [type for type in types if isinstance(type, ScalarType)]
    if not varies or (op.has(ELEMENTWISE | LANEWISE) and len(scalars) == len(types)):
        return plain_evaluator(op)
    if op.has(ELEMENTWISE) and len(scalars) + len(vectors) == len(types):
        return _with_scalars_stretched(op, plain_evaluator(op), vectors[0].rank) if scalars else plain_evaluator(op)
    return None


def plain_evaluator(op: Op) -> Evaluator:
    """The op's own evaluator. Poison would have to be followed lane by lane, which the scalar loop does better."""
    evaluator, cases = evaluator_of(op), undefined_cases(op)
    if not (op.has(USES_RUN) or cases or op.schema.varying_operands) and op.schema.has_one_result:
        return lambda lanes, *operands: evaluator(*operands)
    pack, uses_run = argument_packer(op), op.has(USES_RUN)

    def evaluate(lanes: Lanes, *operands: Array) -> object:
        arguments = pack(operands)
        outcome = evaluator(lanes.run, *arguments) if uses_run else evaluator(*arguments)
        results = results_of(op, outcome)
        if Poisoned in map(type, results):
            raise NotInLockstep
        if len(results) != 1:
            return results
        (result,) = results
        for case in cases:
            result = lanes.run.undefined.checked(op, case, cast(Array, result), *operands)
        return result

    return evaluate


def _with_scalars_stretched(op: Op, evaluator: Evaluator, rank: int) -> Evaluator:
    """For a scalar beside vectors, such as the condition of a select."""
    is_scalar = [isinstance(value.type, ScalarType) for value in op.operands]

    def evaluate(lanes: Lanes, *operands: Array) -> object:
        pairs = zip(operands, is_scalar)
        return evaluator(lanes, *[stretched(value, rank) if scalar else value for value, scalar in pairs])

    return evaluate


def stretched(scalars: Array | int, rank: int) -> np.ndarray:
    """With axes of length 1 where a vector of this rank has its own."""
    return np.asarray(scalars)[(..., *[None] * rank)]
