"""Exercises whose answer builds the ops of a gradient. Those are run, and compared with finite differences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlirlab.api.module import Module, entry_of, ir_of
from mlirlab.classroom.behaviour import SEED, Behaviour
from mlirlab.classroom.findings import Finding, Listing
from mlirlab.classroom.kinds.common import not_an_answer, unwrapped
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.slips import raised
from mlirlab.diagnostics import plural
from mlirlab.ir import Function, Value, verify
from mlirlab.rewrite import Builder

Answer = Callable[..., object]
_STEP = 1e-6


@dataclass
class Case:
    """A function of f64 tensors, and where to differentiate it. `wanted` has positions among its arguments.

    Where it has a kink, `exact(g)` gives the gradients in place of finite differences.
    """

    module: Module
    arguments: Sequence[np.ndarray]
    wanted: Sequence[int]
    exact: Callable[[np.ndarray], list[np.ndarray]] | None = None

    @cached_property
    def g(self) -> np.ndarray:
        """The adjoint of the result. Its elements all differ, so one that lands in a wrong place shows."""
        shape = np.shape(entry_of(self.module)(*self.arguments))
        return np.random.default_rng(SEED).permutation(int(np.prod(shape))).reshape(shape) + 2.0

    @cached_property
    def gradients(self) -> list[np.ndarray]:
        return self.exact(self.g) if self.exact else list(map(self._finite_differences, self.wanted))

    def _finite_differences(self, position: int) -> np.ndarray:
        function, slopes = entry_of(self.module), np.zeros(np.shape(self.arguments[position]))
        for index in np.ndindex(slopes.shape):
            ends = []
            for step in (_STEP, -_STEP):
                nudged = list(map(np.array, self.arguments))
                nudged[position][index] += step
                ends.append(function(*nudged))
            slopes[index] = np.sum(self.g * (ends[0] - ends[1])) / (2 * _STEP)
        return slopes.round(7)  # the digits beyond are noise, which the feedback would show


class WrongGradient(Exception):
    """Its message tells the student why."""


def call_rule(rule: Answer, function: Function, g: Value, wanted: list[Value], build: Builder) -> object:
    """For a function whose last op takes its arguments."""
    return rule(function.body.entry.ops[-2], g, build)


@dataclass(eq=False, repr=False, kw_only=True)
class WriteGradient(PythonExercise[Answer]):
    """`call(answer, function, g, wanted, build)` has the answer build a gradient for each wanted argument.

    `trials` gives, for each requirement, a function that lists its cases from the smallest.
    """

    trials: Mapping[str, Callable[[], Sequence[Case]]]
    call: Callable[[Answer, Function, Value, list[Value], Builder], object] = call_rule

    def accept(self, answer: object) -> Answer:
        if not callable(answer):
            raise not_an_answer(answer, f"the function `{self.answer_name}` itself")
        return answer

    def check(self, answer: Answer) -> Iterator[Finding]:
        for requirement, cases in self.trials.items():
            yield Finding(requirement, None)
            failures = (self._failure(requirement, answer, case) for case in cases())
            passed = Finding(requirement, True, f"in {plural(len(cases()), 'function')}")
            yield next(filter(None, failures), passed)

    def _failure(self, requirement: str, answer: Answer, case: Case) -> Finding | None:
        try:
            built = self._differentiated(answer, case)
        except (Exception, SystemExit) as error:
            is_worded = isinstance(error, WrongGradient)
            failure = Finding(requirement, False, str(error)) if is_worded else raised(requirement, error)
            return replace(failure, listings=(Listing("the function", unwrapped(case.module)),))
        expected = case.gradients[0] if len(case.wanted) == 1 else case.gradients
        behaviour = Behaviour(inputs=lambda rng: [[*case.arguments, case.g]], tolerance=1e-5)
        *_, verdict = behaviour.compare(entry_of(built), lambda *_: expected, requirement)
        if verdict.passed:
            return None
        return replace(verdict, listings=(Listing("with your ops, returning your gradients", unwrapped(built)),))

    def _differentiated(self, answer: Answer, case: Case) -> Module:
        """The function with one more argument, `%g`, and the answer's gradients as its results."""
        root = ir_of(case.module).clone()
        [function] = (op for op in root.walk() if isinstance(op, Function))
        end, signature = function.body.entry.terminator, function.function_type
        function.change_signature([*signature.inputs, *signature.results])
        *arguments, g = function.body.args
        g.name = "g"
        wanted = [arguments[position] for position in case.wanted]
        build = Builder(end.parent_block, end)  # with no location, as an error is in the answer and not in the case
        gradients = _checked(self.call(answer, function, g, list(wanted), build), wanted)
        end.update(values=gradients)
        function.change_signature(results=[value.type for value in gradients])
        verify(root)
        return Module(root)


def _checked(returned: object, wanted: Sequence[Value]) -> list[Value]:
    gradients = list(returned) if isinstance(returned, list | tuple) else []
    if len(gradients) != len(wanted) or not all(isinstance(each, Value) for each in gradients):
        raise WrongGradient(f"it returns `{returned!r:.80}`, and not a list with a value for each of `{wanted}`")
    for value, gradient in zip(wanted, gradients):
        if gradient.type != value.type:
            raise WrongGradient(f"`{value}` is a `{value.type}`, but your gradient for it is a `{gradient.type}`")
    return gradients
