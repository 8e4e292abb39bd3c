"""A pattern is a function that is shown an op and returns what should replace it."""

from collections.abc import Callable, Sequence
from inspect import signature
from types import ModuleType
from typing import Any, NamedTuple, get_args

from mlirlab.diagnostics import MLIRError
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import CONSTANT
from mlirlab.ir.values import Value
from mlirlab.rewrite.builder import Builder

Replacement = Value | Sequence[Value] | Op | None


class Decline(Exception):
    """Raise this to leave the op as it is, with a remark that says why."""


class Pattern(NamedTuple):
    name: str
    doc: str
    roots: tuple[type[Op], ...]
    rewrite: Callable[[Any, Builder], Replacement]


def pattern(rewrite: Callable[[Any, Builder], Replacement]) -> Pattern:
    """Declare `rewrite(op, build)`. The annotation of `op` says which ops it is shown.

    It returns None if it does not apply; what it built by then is erased. Otherwise it returns the values that
    replace the op's results, or an op whose results do, or the op itself after changing it in place.
    """
    first = next(iter(signature(rewrite, eval_str=True).parameters.values()))
    roots = (Op,) if first.annotation in (first.empty, Any) else get_args(first.annotation) or (first.annotation,)
    return Pattern(rewrite.__name__, (rewrite.__doc__ or "").strip().partition("\n")[0], roots, rewrite)


def patterns_in(*modules: ModuleType) -> list[Pattern]:
    """All that these Python modules define, in the order in which they stand."""
    return [found for module in modules for found in vars(module).values() if isinstance(found, Pattern)]


def is_constant(value: Value) -> bool:
    return isinstance(value.owner, Op) and value.owner.has(CONSTANT)


def constant_of(value: Value | int) -> Any:
    """The number or array that a constant op gives this value, or None."""
    if not isinstance(value, Value):
        return value
    if not is_constant(value) or value.owner.refusal():
        return None
    try:
        return value.owner.semantics()()
    except MLIRError:  # its data was elided
        return None
