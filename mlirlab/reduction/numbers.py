"""Edits that make trip counts smaller, and data easier to read."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mlirlab.analysis.folding import can_be_constant, splat_of
from mlirlab.dialects import affine
from mlirlab.ir import CONSTANT, AffineMap, Op, shape_of
from mlirlab.ir.attributes import constant_attribute
from mlirlab.logs.tolerance import is_inexact
from mlirlab.reduction.case import Case
from mlirlab.reduction.draft import Draft, Edit, editable_ops, has_combiner
from mlirlab.reduction.shapes import smaller_numbers
from mlirlab.rewrite import constant_of

Simplify = Callable[[np.ndarray], np.ndarray]


def smaller_counts(case: Case) -> Iterator[Edit]:
    """Of a loop's own bound, and of each integer constant, since that is where other loops keep theirs."""
    for op in editable_ops(case):
        if isinstance(op, affine.For) and op.upper_map.input_count == 0:
            for bound in smaller_numbers(op.upper_map.results[0].constant):
                yield partial(_update, op, "upper_map", AffineMap.of(0, [bound]))
        elif _is_free_constant(op) and shape_of(op.result.type) == ():
            number = splat_of(op.result)
            if number is not None and np.asarray(number).dtype.kind in "iu":
                for smaller in smaller_numbers(int(number)):
                    yield partial(_update, op, "value", constant_attribute(smaller, op.result.type))


def _is_free_constant(op: Op) -> bool:
    """A reduction must start from its combiner's identity, or the result is up to the compiler."""
    if not op.has(CONSTANT) or "value" not in op.schema.fields or not can_be_constant(op.result.type):
        return False
    return not any(map(has_combiner, op.result.users))


def _update(original: Op, field: str, attribute: object, draft: Draft) -> None:
    if op := draft.op(original):
        op.update(**{field: attribute})


def _counted(array: np.ndarray) -> np.ndarray:
    """1, 2, 3 and so on show where each element went."""
    return (1 + np.arange(array.size) % 99).reshape(array.shape).astype(array.dtype)


def _rounded(digits: int, array: np.ndarray) -> np.ndarray:
    if not is_inexact(array.dtype) or array.dtype.kind == "c":
        return array
    return np.round(array.astype(np.float64), digits).astype(array.dtype)


_PLAINEST_FIRST: list[Simplify] = [_counted, partial(_rounded, 0), partial(_rounded, 2)]


def plainer_data(case: Case) -> Iterator[Edit]:
    """Of inputs and of constants."""
    for name, inputs in case.calls.items():
        for argument, given in zip(case.function(name).body.args, inputs):
            array = np.asarray(given)
            if array.ndim or not any(map(has_combiner, argument.users)):
                for plainer in _plainer(array):
                    yield partial(_set_input, name, argument.index, plainer)
    for op in editable_ops(case):
        data = constant_of(op.result) if _is_free_constant(op) else None
        if data is not None and is_inexact(data.dtype):
            splat = splat_of(op.result)
            for plainer in _plainer(np.asarray(data if splat is None else splat)):
                yield partial(_update, op, "value", constant_attribute(plainer, op.result.type))


def _plainer(array: np.ndarray) -> Iterator[np.ndarray]:
    """Only those before the one that it already is."""
    for simplify in _PLAINEST_FIRST if array.dtype not in (object, bool) else ():
        plainer = np.asarray(simplify(array))
        if plainer.tobytes() == array.tobytes():
            return
        yield plainer


def _set_input(name: str, position: int, array: np.ndarray, draft: Draft) -> None:
    draft.calls[name][position] = array
