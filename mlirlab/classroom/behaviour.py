"""Runs an answer beside its reference, from the smallest input up, and stops at the first that tells them apart."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mlirlab.api.module import ModuleFunction, definition_of
from mlirlab.classroom.findings import Difference, Finding, Labelled
from mlirlab.classroom.inputs import FEWEST_CALLS, Inputs, sample, spelled_for_sample
from mlirlab.diagnostics import MLIRError, MLIRWarning, plural
from mlirlab.ir import ScalarType, ShapedType, Type, element_of
from mlirlab.logs.tolerance import is_inexact
from mlirlab.runtime.arguments import as_array, is_buffer, passed_element
from mlirlab.runtime.launch import Parameter, parameters

Reference = Callable[..., object]
"""Takes a call's arguments, writes to its buffers, and returns None, one result or a tuple of them."""

SEED = 0


@dataclass(eq=False, repr=False, kw_only=True)
class Behaviour:
    """How an answer is run and compared.

    Without `inputs`, they are sampled from the signature, with `extremes` and `wide` as in `sample`. `grid` gives a
    kernel's grid from its arguments. `tolerance` is relative and absolute; at 0, even the sign of a zero must agree.
    """

    inputs: Inputs | None = None
    extremes: bool = False
    wide: bool = False
    grid: Callable[..., Sequence[int]] | None = None
    tolerance: float = 1e-4

    def compare(
        self, function: ModuleFunction, reference: Reference, requirement: str, few_from: int | None = None
    ) -> Iterator[Finding]:
        """With a seed as `few_from`, each kind of sampled input is drawn only once."""
        declared = parameters(definition_of(function))
        results = definition_of(function).function_type.results
        original = reference if isinstance(reference, ModuleFunction) else function
        calls = self.calls(tuple(parameter.type for parameter in parameters(definition_of(original))), few_from)
        for arguments in calls:
            shown = [_labelled(one.name, argument, one.type) for one, argument in zip(declared, arguments)]
            grid = None
            if self.grid:
                grid = tuple(map(int, self.grid(*arguments)))
                shown.append(Labelled("grid", np.asarray(str(grid)), ""))
            finding = Finding(requirement, None, inputs=tuple(shown))
            if isinstance(reference, ModuleFunction):
                expected = _outputs(partial(reference, grid=grid), arguments, declared, results)
            else:
                expected = _outputs(reference, arguments, declared, results, rounds=True)
            yield finding
            try:
                # One warning is of a read out of bounds whose value happened to be unused.
                with warnings.catch_warnings(action="error", category=MLIRWarning):
                    actual = _outputs(partial(function, grid=grid), arguments, declared, results)
            except (MLIRError, MLIRWarning) as error:
                detail = "it fails when run" if isinstance(error, MLIRError) else "it is not safe to run"
                yield replace(finding, passed=False, detail=detail, error=error)
                return
            for difference in map(self._difference, expected, actual):
                if difference:
                    yield replace(finding, passed=False, detail=_describe(difference), difference=difference)
                    return
        yield Finding(requirement, True, f"on {plural(len(calls), 'input')}")

    def calls(self, types: tuple[Type, ...], few_from: int | None) -> list[list[ArrayLike]]:
        """The arguments of every call, from the simplest."""
        inputs = self.inputs or sample(
            *map(spelled_for_sample, types),
            extremes=self.extremes,
            wide=self.wide,
            calls=FEWEST_CALLS if few_from is None else 1,
        )
        rng = np.random.default_rng(SEED if few_from is None else few_from)
        calls = [list(map(_converted, arguments, types)) for arguments in inputs(rng)]
        if not calls:
            raise ValueError("its inputs are empty, so every answer would pass")
        distinct = {_contents(arguments): arguments for arguments in calls}
        return sorted(distinct.values(), key=_complexity)

    def _difference(self, expected: Labelled, actual: Labelled) -> Difference | None:
        want, got = expected.value, actual.value
        if want.shape != got.shape:
            return Difference(expected, actual, None)
        if want.dtype == got.dtype and want.tobytes() == got.tobytes():
            return None
        if is_inexact(got.dtype):
            widest = complex if got.dtype.kind == "c" else float
            with np.errstate(all="ignore"):
                want, got = want.astype(widest), got.astype(widest)
                wrong = ~np.isclose(got, want, self.tolerance, self.tolerance, equal_nan=True)
            if self.tolerance == 0:
                wrong |= (want == 0) & (np.signbit(want.real) != np.signbit(got.real))
        else:
            wrong = want != got
        return Difference(expected, actual, np.asarray(wrong)) if wrong.any() else None


def _outputs(
    call: Reference,
    arguments: list[ArrayLike],
    declared: Sequence[Parameter],
    results: Sequence[Type],
    rounds: bool = False,
) -> list[Labelled]:
    """The results, and then every buffer as the call left it: one that should only be read must be unchanged."""
    arguments = deepcopy(arguments)

    def result_labelled(label: str, result: object, type: Type) -> Labelled:
        return _labelled(label, _rounded(result, type) if rounds else np.asarray(result), type)

    outputs = []
    with np.errstate(all="ignore"):
        returned = call(*arguments)
        if len(results) == 1:
            outputs.append(result_labelled("the result", returned, results[0]))
        elif results:
            if not isinstance(returned, Sequence | np.ndarray) or len(returned) != len(results):
                raise ValueError(f"the reference must return {len(results)} results")
            for position, (result, type) in enumerate(zip(returned, results)):
                outputs.append(result_labelled(f"result {position}", result, type))
    for parameter, argument in zip(declared, arguments):
        if is_buffer(parameter.type):
            outputs.append(_labelled(f"{parameter.name} after the call", argument, parameter.type))
    return outputs


def _rounded(result: object, type: Type) -> np.ndarray:
    """A reference in Python may compute in wider types than the function returns."""
    element = element_of(type)
    return np.asarray(result).astype(element.dtype) if isinstance(element, ScalarType) else np.asarray(result)


def _converted(value: ArrayLike, type: Type) -> ArrayLike:
    element = passed_element(type)
    if not isinstance(element, ScalarType):
        return value
    array = np.array(as_array(value, element))
    return array if is_buffer(type) or isinstance(type, ShapedType) else array[()]


def _labelled(label: str, value: ArrayLike, type: Type) -> Labelled:
    array = np.asarray(value)
    if isinstance(type, ShapedType) and type.rank is not None:
        type = type.with_shape(array.shape)
    return Labelled(label, array, str(type))


def _contents(arguments: Sequence[ArrayLike]) -> tuple[tuple[tuple[int, ...], bytes], ...]:
    return tuple((array.shape, array.tobytes()) for array in map(np.asarray, arguments))


def _complexity(arguments: Sequence[ArrayLike]) -> tuple[int, bool, bool, float]:
    """Fewer elements come first, then finite ones, whole ones and small ones."""
    numbers = np.abs(np.concatenate([np.zeros(0), *(np.ravel(argument).real.astype(float) for argument in arguments)]))
    finite = numbers[np.isfinite(numbers)]
    is_awkward = bool(np.any(finite % 1) or np.any(finite > 1000))
    return numbers.size, finite.size < numbers.size, is_awkward, sum(finite.tolist())


def _describe(difference: Difference) -> str:
    expected, actual, wrong = difference
    if wrong is None:
        return f"{actual.label} has shape {list(actual.value.shape)}, not {list(expected.value.shape)}"
    index = tuple(map(int, np.argwhere(wrong)[0]))
    values = f"is {actual.value[index]!s}, not {expected.value[index]!s}"
    if not index:
        return f"{actual.label} {values}"
    first = f"in {actual.label}, element {list(index)} {values}"
    return f"{first} ({wrong.sum()} of {wrong.size} differ)" if wrong.size > 1 else first
