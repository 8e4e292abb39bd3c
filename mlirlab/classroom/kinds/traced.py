"""Exercises whose answer is NumPy code, which is graded by the IR that it traces to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlirlab.api.frontends import from_numpy
from mlirlab.api.module import Module, definition_of, ir_of
from mlirlab.classroom.behaviour import SEED, Behaviour, Reference
from mlirlab.classroom.findings import Finding, Listing
from mlirlab.classroom.inputs import Inputs
from mlirlab.classroom.kinds.common import not_an_answer, unwrapped
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.rules import Rule
from mlirlab.classroom.slips import raised
from mlirlab.diagnostics import plural
from mlirlab.ir.types import scalar_of
from mlirlab.rewrite import erase_dead_ops
from mlirlab.runtime.nesting import nested_results

_TRACES = "Can be traced"
_AGREES = "Gives the right answers"


@dataclass(eq=False, repr=False, kw_only=True)
class WriteNumPy(PythonExercise[Callable[..., object]]):
    """The answer is a function of arrays. It is traced for each of `inputs`, and that IR must agree with `reference`.

    `rules` see the IR for the largest input, after the passes in `then`.
    """

    reference: Reference
    inputs: Inputs
    tolerance: float = 1e-4
    rules: Sequence[Rule] = ()
    then: str = ""

    def accept(self, answer: object) -> Callable[..., object]:
        if not callable(answer):
            raise not_an_answer(answer, f"the function `{self.answer_name}` itself")
        return answer

    def check(self, answer: Callable[..., object]) -> Iterator[Finding]:
        groups = self._calls_by_shape()
        yield Finding(_TRACES, None)
        modules = []
        for arguments, *_ in groups:
            try:
                modules.append(from_numpy(answer, *arguments))
            except (Exception, SystemExit) as error:
                failure = raised(_TRACES, error)
                yield replace(failure, detail=f"given {_shapes(arguments)}, {failure.detail}")
                return
        yield Finding(_TRACES, True, listings=(Listing("its IR", unwrapped(modules[-1])),))
        for module, calls in zip(modules, groups):
            for finding in self._compare(module, calls):
                if not finding.passed:
                    yield finding
                if finding.passed is False:
                    return
        yield Finding(_AGREES, True, f"on {plural(sum(map(len, groups)), 'input')}")
        live = ir_of(modules[-1]).clone()
        erase_dead_ops(live)
        transformed = Module(live).apply(self.then)
        for rule in self.rules:
            yield from rule.check(transformed)

    def _calls_by_shape(self) -> list[list[list[np.ndarray]]]:
        """Calls with the same shapes and dtypes share a trace. The smallest come first."""
        groups: dict[tuple[object, ...], list[list[np.ndarray]]] = {}
        for arguments in self.inputs(np.random.default_rng(SEED)):
            arrays = list(map(np.asarray, arguments))
            groups.setdefault(tuple((array.shape, array.dtype) for array in arrays), []).append(arrays)
        if not groups:
            raise ValueError("its inputs are empty, so every answer would pass")
        return sorted(groups.values(), key=lambda calls: sum(array.size for array in calls[0]))

    def _compare(self, module: Module, calls: list[list[np.ndarray]]) -> Iterator[Finding]:
        # The comparison converts the reference's results to the answer's types, so those must be right first.
        wanted = self.reference(*calls[0])
        expected = tuple(map(_dtype_name, wanted)) if isinstance(wanted, tuple) else _dtype_name(wanted)
        main = definition_of(module["main"])
        found = nested_results(main, [scalar_of(type).dtype.name for type in main.function_type.results])
        if found != expected:
            detail = f"it returns {found}, not {expected}".replace("'", "")
            yield Finding(_AGREES, False, detail, listings=(Listing("its IR", unwrapped(module)),))
            return
        behaviour = Behaviour(inputs=lambda rng: calls, tolerance=self.tolerance)
        yield from behaviour.compare(module["main"], self.reference, _AGREES)


def _dtype_name(result: object) -> str:
    return np.asarray(result).dtype.name


def _shapes(arguments: Sequence[np.ndarray]) -> str:
    return " and ".join(f"`{array.dtype}{list(array.shape)}`" for array in arguments)
