"""The integers of a program, as formulas of its loops' counters. What comes from data is a guess."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from mlirlab.analysis.cost.formulas import Counter, Number, counters_of, formula, guess, is_guessed
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import (
    CONSTANT,
    ELEMENTWISE,
    LANEWISE,
    USES_RUN,
    AffineMap,
    Array,
    IndexType,
    IntegerType,
    Op,
    TensorType,
    Type,
    Value,
    element_of,
    scalar_of,
)
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.run import Run, evaluate
from mlirlab.runtime.values import results_of

_SMALL = 16  # elements. StableHLO and TOSA keep counters and sizes in such tensors


def is_integer(type: Type) -> bool:
    return isinstance(type, IndexType) or (isinstance(type, IntegerType) and type.width <= 64)


def _is_small_tensor(type: Type) -> bool:
    return isinstance(type, TensorType) and type.is_static and type.size <= _SMALL and is_integer(element_of(type))


class Integers:
    """`counters` gives those of the loops around the op at hand."""

    def __init__(self, counters: Callable[[], list[Counter]]) -> None:
        self._counters = counters
        self._scalars: dict[Value, Number] = {}
        self._tensors: dict[Value, Array] = {}

    def __getitem__(self, item: Value | int) -> Number:
        if not isinstance(item, Value):
            return int(item)
        return self._scalars[item] if item in self._scalars else guess(self._counters())

    def __setitem__(self, value: Value, number: Number) -> None:
        self._scalars[value] = number

    def of(self, items: Iterable[Value | int]) -> list[Number]:
        return [self[item] for item in items]

    def mapped(self, map: AffineMap, inputs: Sequence[Number]) -> list[Number]:
        """Each result depends only on the counters of the inputs that it mentions."""
        numbers: list[Number] = []
        for result in map.results:
            if result.is_linear:
                numbers.append(result.evaluate(inputs, inputs[map.dim_count :]))  # type: ignore[arg-type]
            else:
                used = [number if k in result.dims or k >= map.dim_count else 0 for k, number in enumerate(inputs)]
                numbers.append(formula(lambda *at, expr=result: expr.evaluate(at, at[map.dim_count :]), *used))
        return numbers

    def constant(self, value: Value) -> Array | None:
        """What it holds, if that is the same on all trips."""
        number = self._scalars.get(value)
        if isinstance(number, int):
            return np.asarray(number).astype(scalar_of(value.type).dtype)[()]
        return self._tensors.get(value)

    def set_constant(self, value: Value, held: Array) -> None:
        if is_integer(value.type):
            self._scalars[value] = int(np.asarray(held).astype(np.int64))
        elif _is_small_tensor(value.type):
            self._tensors[value] = held

    def pass_on(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        """All at once, since a loop may swap its values."""
        scalars = {new: self._scalars[old] for old, new in zip(sources, targets) if old in self._scalars}
        tensors = {new: self._tensors[old] for old, new in zip(sources, targets) if old in self._tensors}
        self.forget(targets)
        self._scalars |= scalars
        self._tensors |= tensors

    def forget(self, values: Iterable[Value]) -> None:
        for value in values:
            self._scalars.pop(value, None)
            self._tensors.pop(value, None)

    def load(self, value: Value, address: Number) -> None:
        if is_integer(value.type) and value not in self._scalars:
            self._scalars[value] = self._guess_from([address])

    def compute(self, op: Op) -> None:
        """Work out its results, if they are integers."""
        self.forget(op.results)
        types = [value.type for value in (*op.operands, *op.results)]
        if not op.results or not all(is_integer(type) or _is_small_tensor(type) for type in types):
            return
        if op.has(ELEMENTWISE | LANEWISE) and op.operands and all(map(is_integer, types)):
            operands = self.of(op.operands)
            for result in op.results:
                is_known = not any(map(is_guessed, operands))
                self[result] = formula(_on_lanes(op, result), *operands) if is_known else self._guess_from(operands)
        elif isinstance(op, MakesEmpty) and isinstance(types[-1], TensorType):
            self._tensors[op.results[0]] = np.zeros(types[-1].shape, types[-1].dtype)
        elif (op.operands or op.has(CONSTANT)) and not any(region.captured() for region in op.regions):
            self._fold(op)

    def _fold(self, op: Op) -> None:
        constants = [held for held in map(self.constant, op.operands) if held is not None]
        if len(constants) == len(op.operands) and op.own_effects() == 0:
            with suppress(MLIRError):
                for result, held in zip(op.results, evaluate(op, constants)):
                    self.set_constant(result, held)

    def _guess_from(self, numbers: Sequence[Number]) -> Number:
        used = frozenset[Counter]().union(*map(counters_of, numbers))
        return guess([counter for counter in self._counters() if counter in used])


def _on_lanes(op: Op, result: Value) -> Callable[..., object]:
    evaluator, pack = evaluator_of(op), argument_packer(op)
    dtypes = [scalar_of(operand.type).dtype for operand in op.operands]

    def compute(*values: np.ndarray) -> object:
        arguments = pack([value.astype(dtype, copy=False)[()] for value, dtype in zip(values, dtypes)])
        with np.errstate(all="ignore"):
            outcome = evaluator(Run(), *arguments) if op.has(USES_RUN) else evaluator(*arguments)
        return data_of(results_of(op, outcome)[result.index])

    return compute
