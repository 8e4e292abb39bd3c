"""Whether an op gives the same answer when some of its loops run on, over padding.

Extra iterations of a parallel loop write elements that are cut off afterwards. Those of a reduction must add nothing.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from mlirlab.analysis.folding import folded_values
from mlirlab.dialects import arith, linalg
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.ir import MAY_FAIL, Array, ConditionallySpeculatable, Op, Value, monoid_of, scalar_of
from mlirlab.rewrite import Decline, constant_of

_NEVER_CHOSEN = {"maxnumf": [-np.inf], "minnumf": [np.inf]}  # besides NaN, which is their neutral element


def require_harmless(op: linalg.Structured, loops: Iterable[int], paddings: Sequence[Array | None]) -> None:
    """`paddings` has the number that each operand is padded with, or None if that is not known."""
    for loop in loops:
        if obstacle := op.tiling_obstacle(loop):
            raise Decline(f"its loop d{loop} cannot be padded: {obstacle}")
        known = _numbers_on_padding(op, loop, paddings)
        for inner in op.body.entry:
            if inner.effects() or any(_may_fail(nested, known) for nested in inner.walk()):
                raise Decline(f"the {inner.name} in its body might fail, or have an effect, on the padding")
        for combiner, total, map_ in zip(combiners(op), op.body.args[len(op.inputs) :], op.output_maps):
            if loop not in map_.plain_dims:
                _require_neutral(combiner, total, known, loop)


def _numbers_on_padding(op: linalg.Structured, loop: int, paddings: Sequence[Array | None]) -> dict[Value, Array]:
    """The values of the body that are the same in all the extra iterations of a loop."""
    inputs = zip(op.body.args[: len(op.inputs)], op.maps, paddings)
    known = {argument: number for argument, map_, number in inputs if loop in map_.plain_dims and number is not None}
    for inner in op.body.entry:
        known |= {value: number for value in inner.operands if (number := constant_of(value)) is not None}
        if (numbers := folded_values(inner, known.get, known.get)) is not None:
            known |= zip(inner.results, numbers)
        zeros = [known[value] for value in inner.operands if value in known and known[value] == 0]
        if zeros and isinstance(inner, arith.MulI | arith.AndI):  # for floats, 0 * inf is not 0
            known[inner.result] = zeros[0]
    return known


def _may_fail(op: Op, known: dict[Value, Array]) -> bool:
    if op.results and all(result in known for result in op.results):
        return False
    return not op.is_speculatable(known.get) if isinstance(op, ConditionallySpeculatable) else op.has(MAY_FAIL)


def _require_neutral(combiner: Op | None, total: Value, known: dict[Value, Array], loop: int) -> None:
    monoid = monoid_of(combiner)
    if combiner is None or monoid is None:
        raise Decline(f"its loop d{loop} is a reduction, and no padding is sure to leave its result alone")
    (term,) = (value for value in combiner.operands if value is not total)
    neutrals = [monoid.neutral(scalar_of(total.type)), *_NEVER_CHOSEN.get(monoid.kind, ())]
    if term not in known or not any(_is_same(known[term], number) for number in neutrals):
        found = f"the term {known[term]}" if term in known else "terms that depend on the data"
        raise Decline(
            f"padding its reduction loop d{loop} would give {combiner.name} {found}, which changes the answer"
        )


def _is_same(first: Array, second: Array | float) -> bool:
    return bool(first == second or (first != first and second != second))
