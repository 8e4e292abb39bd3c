"""StableHLO has no `for`. JAX writes `scan` and `fori_loop` as a `while` that counts, which this recognizes."""

from collections.abc import Sequence

from mlirlab.dialects.stablehlo.arithmetic import INTEGER, integer_range, kind_of
from mlirlab.dialects.stablehlo.choices import Compare
from mlirlab.dialects.stablehlo.dialect import ceil_division
from mlirlab.dialects.stablehlo.operators import Add
from mlirlab.ir import KnownValues, Region, Value


def counted_trips(inits: Sequence[Value], cond: Region, body: Region, known: KnownValues) -> int | None:
    """How often `while i < limit: i += step` runs, if the loop has that form and all three numbers are known."""
    test = cond.yielded[0].defining_op
    if not isinstance(test, Compare) or test.comparison_direction != "LT" or test.lhs not in cond.args:
        return None
    if test.refusal() or kind_of(test.element) != INTEGER:
        return None
    position = test.lhs.index
    counter, increment = body.args[position], body.yielded[position].defining_op
    if not isinstance(increment, Add) or counter not in increment.operands:
        return None
    added = increment.rhs if increment.lhs is counter else increment.lhs
    start, limit, step = known(inits[position]), known(test.rhs), known(added)
    if start is None or limit is None or step is None or step <= 0:
        return None
    trips = max(0, ceil_division(int(limit) - int(start), int(step)))
    _, highest = integer_range(test.element)
    wraps_around = int(start) + trips * int(step) > highest
    return None if wraps_around else trips
