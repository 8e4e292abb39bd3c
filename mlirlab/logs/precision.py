"""How coarsely a run computed each of its outputs: an f64 result may be f32 inside."""

from collections.abc import Iterable

from mlirlab.ir import CallLike, ComplexType, FloatType, Function, Op, Value, element_of
from mlirlab.logs.answers import Answer
from mlirlab.logs.tolerance import epsilon
from mlirlab.runtime.arguments import is_buffer


def output_epsilons(function: Function, answer: Answer) -> dict[str, float]:
    """For each output, the epsilon of the coarsest float type in the reached code that can have fed it."""
    reached = set(answer.meter.reached_ops())
    used = (op for op in reached if any(result.users for result in op.results))
    found = dict.fromkeys(answer.outputs, _coarsest(used))
    returned = function.returned()
    if len(function.body.blocks) == 1 and len(returned) == len(answer.results):
        for name, value in zip(answer.results, returned):
            if (feeding := _ops_feeding(value, reached)) is not None:
                found[name] = _coarsest(feeding)
    return found


def _ops_feeding(value: Value, reached: set[Op]) -> set[Op] | None:
    """None if the value passes through memory or another symbol, where any op may have fed it."""
    found: set[Op] = set()
    pending = [value.owner]
    while pending:
        op = pending.pop()
        if not isinstance(op, Op) or op in found or op not in reached:
            continue
        if isinstance(op, CallLike) or op.own_effects() or any(is_buffer(operand.type) for operand in op.operands):
            return None
        found.add(op)
        pending += [operand.owner for operand in op.operands]
        pending += [inner for region in op.regions for block in region.blocks for inner in block]
    return found


def _coarsest(ops: Iterable[Op]) -> float:
    """Only an op that combines two numbers counts. A mere cast rounds alike before and after any pass."""
    types = set()
    for op in ops:
        if len(op.operands) == 2 and len(op.results) == 1:
            elements = {element_of(value.type) for value in (*op.operands, *op.results)}
            if len(elements) == 1:
                types |= elements
    return max((epsilon(type.dtype) for type in types if isinstance(type, FloatType | ComplexType)), default=0.0)
