"""Ops whose results take the place of some of their operands."""

from abc import abstractmethod
from typing import ClassVar

from mlirlab.ir.operation import Op
from mlirlab.ir.values import Value


class DestinationStyle(Op):
    """Each result is an operand with new contents, and so has its shape. On buffers, that operand is written."""

    destination_field: ClassVar[str] = "inits"

    def destination_positions(self) -> range:
        """Among its operands."""
        span = self.schema.fields[self.destination_field].span(self)
        return range(span.start, span.stop)

    def destination_of(self, result: Value) -> Value:
        return self.operands[self.destination_positions()[result.index]]


class MayIgnoreContents(Op):
    """May want only the shape of an operand, or overwrite all of it."""

    @abstractmethod
    def ignores_contents(self, value: Value) -> bool:
        """Whether the elements of this operand can have no bearing on any result."""


def reads_contents(op: Op, operand: Value) -> bool:
    return not (isinstance(op, MayIgnoreContents) and op.ignores_contents(operand))
