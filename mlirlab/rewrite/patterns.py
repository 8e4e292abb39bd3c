"""A pattern is a function that is shown an op and returns what should replace it."""

from collections.abc import Callable, Iterable, Sequence
from inspect import signature
from types import ModuleType
from typing import Any, NamedTuple, get_args

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Op, Value
from mlirlab.rewrite.builder import Builder

Replacement = Value | Sequence[Value] | Op | None
Rewrite = Callable[[Any, Any], Replacement]  # each takes a class of op, and of builder, of its own choosing


class Decline(Exception):
    """Raise this to leave the op as it is, with a remark that says why."""


class Pattern(NamedTuple):
    name: str
    doc: str
    roots: tuple[type[Op], ...]
    rewrite: Rewrite

    def attempt(self, op: Op, build: Builder) -> Sequence[Value] | Op | None:
        """The values that should replace the op, or the op if it was changed in place. None leaves nothing built."""
        try:
            outcome = self.rewrite(op, build)
        except Decline:
            build.undo()
            raise
        if outcome is None:
            build.undo()
            return None
        if outcome is op:
            return op
        if isinstance(outcome, Op):
            return outcome.results
        if isinstance(outcome, Value):
            return [outcome]
        if isinstance(outcome, list | tuple) and all(isinstance(value, Value) for value in outcome):
            return outcome
        raise self._not_values(op, outcome)

    def _not_values(self, op: Op, outcome: object) -> MLIRError:
        if isinstance(outcome, bool):
            hint = "return None where it does not apply, and otherwise the value that replaces the op's result"
        else:
            hint = "a number is not a value of the program: return arith.constant(build, number, op.result.type)"
        return op.error(f"the pattern {self.name} must return a value or None, but returned {outcome!r}", hint=hint)


class PatternSet:
    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._patterns = list(patterns)
        self._by_class: dict[type[Op], list[Pattern]] = {}
        for given in self._patterns:
            if not isinstance(given, Pattern):
                raise MLIRError(f"expected a pattern, found {given!r}", hint="put @pattern above the function")

    def shown(self, op: Op) -> list[Pattern]:
        """Those that are shown this op, in order."""
        cls = type(op)
        if cls not in self._by_class:
            self._by_class[cls] = [pattern for pattern in self._patterns if issubclass(cls, pattern.roots)]
        return self._by_class[cls]


def pattern(rewrite: Rewrite) -> Pattern:
    """Declare `rewrite(op, build)`. The annotation of `op` says which ops it is shown: a class, or an interface.

    It returns None if it does not apply; what it built by then is erased. Otherwise it returns the values that
    replace the op's results, or an op whose results do, or the op itself after changing it in place.
    """
    parameters = list(signature(rewrite, eval_str=True).parameters.values())
    if len(parameters) < 2:
        raise MLIRError(f"the pattern {rewrite.__name__} must take two parameters: (op, build)")
    annotation = parameters[0].annotation
    roots = (Op,) if annotation in (parameters[0].empty, Any) else get_args(annotation) or (annotation,)
    if not all(isinstance(root, type) and issubclass(root, Op) for root in roots):
        hint = "name an op's class, as in op: arith.MulI"
        raise MLIRError(f"the pattern {rewrite.__name__} cannot be shown {annotation!r}", hint=hint)
    return Pattern(rewrite.__name__, (rewrite.__doc__ or "").strip().partition("\n")[0], roots, rewrite)


def patterns_in(*modules: ModuleType) -> list[Pattern]:
    """All that these Python modules define, in the order in which they stand."""
    return [found for module in modules for found in vars(module).values() if isinstance(found, Pattern)]
