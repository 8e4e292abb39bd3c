"""Bodies that NumPy can run better than one reduction step at a time: plain reductions, and contractions."""

import math
from collections.abc import Sequence

import numpy as np

from mlirlab.ir import monoid_of, scalar_of
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import ELEMENTWISE, USES_RUN
from mlirlab.ir.types import FloatType, element_of
from mlirlab.ir.values import Region, Value
from mlirlab.runtime.evaluators import array_function_of
from mlirlab.runtime.interfaces import undefined_cases
from mlirlab.runtime.numerics import ArrayFunction

_ROUNDING_UFUNCS = {"add": np.add, "mul": np.multiply}
_EXACT_IN_F64 = 2**53


class Reduction:
    """Folds many terms into an accumulator with one op, to exactly the answer of doing so in order."""

    def __init__(self, combiner: Op) -> None:
        monoid = monoid_of(combiner)
        if monoid is None:
            raise combiner.error("it cannot combine the elements of a reduction")
        self.neutral = monoid.neutral(scalar_of(combiner.result.type))
        self.combine = array_function_of(combiner)
        self.ufunc = _ROUNDING_UFUNCS[monoid.kind] if monoid.rounds else None

    def __call__(self, start: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """`start` has length 1 along the axes to reduce."""
        reduced = [axis for axis, size in enumerate(start.shape) if size == 1]
        kept = [axis for axis in range(terms.ndim) if axis not in reduced]
        rows = np.concatenate([start.reshape(-1, 1), terms.transpose(kept + reduced).reshape(start.size, -1)], axis=1)
        if self.ufunc:  # `reduce` would add in pairs, and round differently
            return self.ufunc.accumulate(rows, axis=1, dtype=rows.dtype)[:, -1].reshape(start.shape)
        while rows.shape[1] > 1:
            half = (rows.shape[1] + 1) // 2
            pairs = rows.shape[1] - half
            rows[:, :pairs] = self.combine(rows[:, :pairs], rows[:, half:])
            rows = rows[:, :half]
        return rows.reshape(start.shape)


def combiner_of(accumulator: Value, yielded: Value) -> Op | None:
    """The monoid op, if `yielded` is `accumulator` combined with a term and neither has another use."""
    op = yielded.defining_op
    is_lone_use = op is not None and accumulator.users == {op: 1} and yielded.use_count == 1
    return op if is_lone_use and monoid_of(op) else None


def match_reductions(body: Region, input_count: int) -> list[Reduction] | None:
    combiners = list(map(combiner_of, body.args[input_count:], body.yielded))
    elements = [element_of(value.type) for value in body.yielded]
    if any(op and undefined_cases(op) for op in combiners):  # only its own steps tell whether a sum overflows
        return None
    # The narrowest floats lack the infinities and the -0.0 that serve as neutral values.
    if None in combiners or any(isinstance(element, FloatType) and element.width < 16 for element in elements):
        return None
    return [Reduction(combiner) for combiner in combiners if combiner]


class Contraction:
    """`out += f(a) * g(b)`, through `matmul`. Each factor is an operand's position and the casts applied to it."""

    def __init__(self, *factors: tuple[int, list[ArrayFunction]]) -> None:
        self.factors = factors

    def __call__(self, views: Sequence[np.ndarray], extents: Sequence[int]) -> np.ndarray:
        """The sum of the products, spread like the output."""
        lhs, rhs = (_applied(casts, views[position]) for position, casts in self.factors)
        loops = range(len(extents))
        summed = [loop for loop in loops if views[-1].shape[loop] == 1 and extents[loop] > 1]
        lhs, rhs = (_stretched(factor, summed, extents) for factor in (lhs, rhs))
        summed.sort(key=lambda loop: -abs((lhs if lhs.size > rhs.size else rhs).strides[loop]))
        rows = [loop for loop in loops if lhs.shape[loop] > rhs.shape[loop]]
        columns = [loop for loop in loops if lhs.shape[loop] < rhs.shape[loop]]
        if rows and columns and abs(views[-1].strides[rows[-1]]) < abs(views[-1].strides[columns[-1]]):
            lhs, rhs, rows, columns = rhs, lhs, columns, rows  # so that the product lies in memory as the output does
        batch = [loop for loop in loops if loop not in summed + rows + columns]
        product = matmul(_stacked(lhs, batch, rows, summed), _stacked(rhs, batch, summed, columns))
        order = batch + rows + columns + summed
        shape = [1 if loop in summed else max(lhs.shape[loop], rhs.shape[loop]) for loop in order]
        return product.reshape(shape).transpose([order.index(loop) for loop in loops])


def _applied(casts: list[ArrayFunction], view: np.ndarray) -> np.ndarray:
    for cast in casts:
        view = cast(view)
    return view


def _stretched(factor: np.ndarray, loops: list[int], extents: Sequence[int]) -> np.ndarray:
    shape = tuple(extents[loop] if loop in loops else size for loop, size in enumerate(factor.shape))
    return factor if shape == factor.shape else np.broadcast_to(factor, shape)


def _stacked(factor: np.ndarray, *groups: list[int]) -> np.ndarray:
    """A stack of matrices, with one axis for each group of loops. The other loops have length 1."""
    listed = [loop for group in groups for loop in group]
    ordered = factor.transpose(listed + [loop for loop in range(factor.ndim) if loop not in listed])
    stack = ordered.reshape([math.prod(factor.shape[loop] for loop in group) for group in groups])
    return stack if stack.itemsize in stack.strides[1:] and 0 not in stack.strides[1:] else np.ascontiguousarray(stack)


def matmul(lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
    """`lhs @ rhs`. NumPy has no BLAS for integers, so they go through f64 where that is exact."""
    if lhs.dtype.kind in "iu" and lhs.size and rhs.size:
        largest = math.prod(max(-int(factor.min()), int(factor.max())) for factor in (lhs, rhs))
        if largest * lhs.shape[-1] < _EXACT_IN_F64:
            return (lhs.astype(np.float64) @ rhs.astype(np.float64)).astype(np.int64).astype(lhs.dtype)
    return lhs @ rhs


def match_contraction(body: Region, input_count: int) -> Contraction | None:
    """For a body that `match_reductions` accepts."""
    add = body.yielded[0].defining_op if len(body.yielded) == 1 else None
    if add is None or not _combines_by(add, "add"):
        return None
    multiply = next(operand for operand in add.operands if operand is not body.args[-1]).defining_op
    if multiply is None or not _combines_by(multiply, "mul"):
        return None
    element = scalar_of(add.result.type)
    # f16 and bf16 round at every step, which BLAS would not do.
    is_blas_type = element.width in ((32, 64) if isinstance(element, FloatType) else (8, 16, 32, 64, 128))
    if not is_blas_type or element.dtype == object:
        return None
    if any(map(undefined_cases, body.walk())):  # matmul would skip their checks
        return None
    factors = [_factor(operand, body.args[:input_count]) for operand in multiply.operands]
    return Contraction(*filter(None, factors)) if all(factors) else None


def _combines_by(op: Op, kind: str) -> bool:
    monoid = monoid_of(op)
    return monoid is not None and monoid.kind == kind


def _factor(value: Value, inputs: list[Value]) -> tuple[int, list[ArrayFunction]] | None:
    casts: list[ArrayFunction] = []
    while value not in inputs:
        op = value.defining_op
        if op is None or len(op.operands) != 1 or not op.schema.has_one_result:
            return None
        if not op.has(ELEMENTWISE) or op.has(USES_RUN):
            return None
        casts.insert(0, array_function_of(op))
        value = op.operands[0]
    return value.index, casts
