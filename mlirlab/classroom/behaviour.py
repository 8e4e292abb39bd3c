"""Runs an answer beside its reference, from the smallest input up, and stops at the first that tells them apart."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlirlab.api.module import ModuleFunction
from mlirlab.classroom.findings import Difference, Finding, Labelled
from mlirlab.classroom.inputs import Inputs, sample_signature
from mlirlab.diagnostics import MLIRError, MLIRWarning, plural
from mlirlab.ir import ScalarType, Type
from mlirlab.ir.types import ShapedType, element_of
from mlirlab.logs.tolerance import is_inexact
from mlirlab.runtime.arguments import as_array, is_buffer, passed_element
from mlirlab.runtime.launch import parameters

SEED = 0


@dataclass(eq=False, repr=False, kw_only=True)
class Behaviour:
    """How an answer is run and compared.

    Without `inputs`, they are sampled from the signature, with `extremes` if that is set. `grid` gives a kernel's
    grid from its arguments. `tolerance` is relative and absolute; at 0, even the sign of a zero must agree.
    """

    inputs: Inputs | None = None
    extremes: bool = False
    grid: Callable[..., Sequence[int]] | None = None
    tolerance: float = 1e-4

    def _compare(self, function: ModuleFunction, reference: Callable[..., Any], requirement: str) -> Iterator[Finding]:
        declared = parameters(function._function)
        calls = self._calls(reference if isinstance(reference, ModuleFunction) else function)
        for arguments in calls:
            shown = [_labelled(p.name, argument, p.type) for p, argument in zip(declared, arguments)]
            launch = {"grid": tuple(map(int, self.grid(*arguments)))} if self.grid else {}
            shown += [Labelled("grid", str(grid), "") for grid in launch.values()]
            finding = Finding(requirement, None, inputs=tuple(shown))
            expected = _outputs(reference, function, arguments, launch if isinstance(reference, ModuleFunction) else {})
            yield finding
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter(
                        "error", MLIRWarning
                    )  # such as a read out of bounds, which happened to be unused
                    actual = _outputs(function, function, arguments, launch)
            except (MLIRError, MLIRWarning) as error:
                detail = "it fails when run" if isinstance(error, MLIRError) else "it is not safe to run"
                yield replace(finding, passed=False, detail=detail, error=error)
                return
            if difference := next(filter(None, map(self._difference, expected, actual)), None):
                yield replace(finding, passed=False, detail=_describe(difference), difference=difference)
                return
        yield Finding(requirement, True, f"on {plural(len(calls), 'input')}")

    def _calls(self, function: ModuleFunction) -> list[list[Any]]:
        types = [parameter.type for parameter in parameters(function._function)]
        inputs = self.inputs or sample_signature(types, self.extremes)
        calls = [list(map(_converted, arguments, types)) for arguments in inputs(np.random.default_rng(SEED))]
        if not calls:
            raise ValueError("its inputs are empty, so every answer would pass")
        return sorted(calls, key=_complexity)

    def _difference(self, expected: Labelled, actual: Labelled) -> Difference | None:
        want, got = np.asarray(expected.value), np.asarray(actual.value)
        if want.shape != got.shape:
            return Difference(expected, actual, None)
        if not is_inexact(got.dtype):
            wrong = want != got
        else:
            want, got = (array.astype(complex if array.dtype.kind == "c" else float) for array in (want, got))
            wrong = ~np.isclose(got, want, self.tolerance, self.tolerance, equal_nan=True)
            if self.tolerance == 0:
                wrong |= (want == 0) & (np.signbit(want.real) != np.signbit(got.real))
        return Difference(expected, actual, np.asarray(wrong)) if wrong.any() else None


def _outputs(
    call: Callable[..., Any], function: ModuleFunction, arguments: list[Any], launch: dict[str, Any]
) -> list[Labelled]:
    """The results, and then every buffer as the call left it: one that should only be read must be unchanged."""
    arguments, types = deepcopy(arguments), function._function.function_type.results
    with np.errstate(all="ignore"):
        returned = call(*arguments, **launch)
        results = zip(returned if len(types) > 1 else (returned,) * len(types), types, strict=True)
        outputs = [
            _labelled(f"result {k}" if len(types) > 1 else "the result", _rounded(result, type, call), type)
            for k, (result, type) in enumerate(results)
        ]
    for parameter, argument in zip(parameters(function._function), arguments):
        if is_buffer(parameter.type):
            outputs.append(_labelled(f"{parameter.name} after the call", argument, parameter.type))
    return outputs


def _rounded(result: Any, type: Type, call: Callable[..., Any]) -> np.ndarray:
    """A reference in Python may compute in wider types than the function returns."""
    is_python = not isinstance(call, ModuleFunction)
    return np.asarray(result).astype(element_of(type).dtype) if is_python else np.asarray(result)


def _converted(value: Any, type: Type) -> Any:
    element = passed_element(type)
    if not isinstance(element, ScalarType):
        return value
    array = np.array(as_array(value, element))
    return array if is_buffer(type) or isinstance(type, ShapedType) else array[()]


def _labelled(label: str, value: Any, type: Type) -> Labelled:
    if isinstance(type, ShapedType) and type.rank == np.ndim(value):
        type = type.with_shape(np.shape(value))
    return Labelled(label, value, str(type))


def _complexity(arguments: Sequence[Any]) -> tuple[int, bool, bool, float]:
    """Fewer elements come first, then finite ones, whole ones and small ones."""
    numbers = np.abs(np.concatenate([np.zeros(0), *(np.ravel(argument).real.astype(float) for argument in arguments)]))
    finite = numbers[np.isfinite(numbers)]
    return numbers.size, finite.size < numbers.size, bool(np.any(finite % 1)), float(finite.sum())


def _describe(difference: Difference) -> str:
    expected, actual, wrong = difference
    if wrong is None:
        return f"{actual.label} has shape {list(np.shape(actual.value))}, not {list(np.shape(expected.value))}"
    index = tuple(map(int, np.argwhere(wrong)[0]))
    values = f"is {actual.value[index]!s}, not {expected.value[index]!s}"
    if not index:
        return f"{actual.label} {values}"
    return f"in {actual.label}, element {list(index)} {values}" + f" ({wrong.sum()} of {wrong.size} differ)" * (
        wrong.size > 1
    )
