"""Ops as they were once written. Each is read as one of today's ops, so nothing after the parser knows of it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from mlirlab.ir.operation import Op
from mlirlab.syntax.state import OpState

if TYPE_CHECKING:
    from mlirlab.syntax.parser import Parser

_modules: list[str] = []


class OldForm:
    """An op that has only changed its name, to `today`. Subclasses are for those that have changed more."""

    def __init__(self, today: str) -> None:
        self.today = today

    def parse(self, parser: Parser, state: OpState, cls: type[Op]) -> None:
        """Read the custom form into the fields of `cls`, which is the class of today's op."""
        parser.custom_form(cls, state)

    def upgrade(self, state: OpState) -> str:
        """Bring what was read, in either form, into today's shape. Returns the name of the op to make of it."""
        return self.today


def provide_old_forms(module: str) -> None:
    """Say that `module` has a table OLD_FORMS, by old name. It is imported when the first text is parsed."""
    _modules.append(module)
    old_forms.cache_clear()


@cache
def old_forms() -> Mapping[str, OldForm]:
    return {name: form for module in _modules for name, form in import_module(module).OLD_FORMS.items()}
