"""What an op can do about its text, where a format string is not enough."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from mlirlab.ir import Op

if TYPE_CHECKING:
    from mlirlab.syntax.parser import Parser
    from mlirlab.syntax.printer import Printer
    from mlirlab.syntax.state import OpState


class CustomSyntax(Op):
    """Reads or prints its custom form in Python. What it does not override follows its format string."""

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        parser.follow_formats(cls, state)

    def print(self, printer: Printer) -> None:
        printer.follow_format(self)


class ShortName(Op):
    """Is printed without its dialect in some places, as `return` is."""

    @abstractmethod
    def printed_name(self) -> str: ...


def printed_name(op: Op) -> str:
    return op.printed_name() if isinstance(op, ShortName) else op.name


class Upgradable(Op):
    """Has had other forms, which differ by more than their names and their format strings."""

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Bring what was read from an older spelling into today's shape."""

    def superseded(self) -> Op:
        """Where several of today's ops do what this old one did: put them in its place, and return the last."""
        return self
