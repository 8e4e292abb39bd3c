"""Which ops may stay once a conversion is done."""

from collections.abc import Callable, Iterable, Mapping
from types import ModuleType

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Dialect, Op

Ops = type[Op] | Dialect | ModuleType | str
"""A class or an interface; or a dialect, which may be given by its name or by its Python module."""
Rule = Callable[[Op], bool]


class ConversionTarget:
    """What is said of an op's class goes before what is said of its bases, and that before its dialect.

    `legal_if` has a test for the ops whose legality depends on more than their name, such as on their types.
    """

    def __init__(
        self, legal: Iterable[Ops] = (), illegal: Iterable[Ops] = (), legal_if: Mapping[Ops, Rule] | None = None
    ) -> None:
        self._rules: dict[type | str, Rule] = {}
        for ops in legal:
            self._rules[_key(ops)] = lambda op: True
        for ops in illegal:
            self._rules[_key(ops)] = lambda op: False
        for ops, rule in (legal_if or {}).items():
            self._rules[_key(ops)] = rule

    def is_legal(self, op: Op) -> bool | None:
        """None if nothing was said of it. What is said of `Op` itself holds for all the rest."""
        classes = [cls for cls in type(op).__mro__ if cls is not Op]
        for key in (*classes, op.name.partition(".")[0], Op):
            if key in self._rules:
                return bool(self._rules[key](op))
        return None


def _key(ops: Ops) -> type | str:
    if isinstance(ops, Dialect):
        return ops.name
    if isinstance(ops, ModuleType):
        return ops.__name__.rpartition(".")[2]
    if isinstance(ops, str) and "." in ops:
        raise MLIRError(f"{ops} is not the name of a dialect", hint="for one op, give its class")
    if not isinstance(ops, str | type):
        raise MLIRError(f"expected an op's class or a dialect, found {ops!r}")
    return ops
