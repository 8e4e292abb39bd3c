"""What is known of an op's result without running the program."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from mlirlab.ir.arrays import Array
from mlirlab.ir.interfaces.control import KnownValues
from mlirlab.ir.operation import Op
from mlirlab.ir.types import ScalarType
from mlirlab.ir.values import Value


class Foldable(Op):
    """May turn out to give a value that exists already, as `x * 1` gives `x`.

    A pure op whose operands are all constants needs no interface to be folded: it is run.
    """

    @abstractmethod
    def fold(self, splat_of: KnownValues) -> Value | None:
        """What its one result equals. `splat_of` gives the number that all of a constant's elements are."""


class ConditionallySpeculatable(Op):
    """May fail, but only on operands that a constant can rule out, as a division fails only by zero."""

    @abstractmethod
    def is_speculatable(self, known: KnownValues) -> bool:
        """Whether it is sure not to fail, and so may be run where the program would not have run it."""


class HasFormula(Op):
    """Can be written as mathematics where a graph shows the body of a loop nest."""

    formula: ClassVar[str | None] = None  # such as "{} + {}"; with none it is written as a call


class Captioned(Op):
    """Chooses what a graph says under its name, because some of its operands are settings rather than data."""

    @abstractmethod
    def caption(self) -> list[str]:
        """A line for each setting that is worth showing."""

    @abstractmethod
    def data_operands(self) -> list[Value]:
        """Those that the caption does not stand for."""


class Monoid(NamedTuple):
    kind: str  # as in `vector.kind`: "add", "mul", "maxsi", ...
    neutral: Callable[[ScalarType], Array]  # the element of that type which changes nothing
    rounds: bool = False  # so the order of combining shows in the result


class Combiner(Op):
    """A binary op that, if it has a monoid, can combine the elements of a reduction."""

    monoid: ClassVar[Monoid | None] = None


def monoid_of(op: object) -> Monoid | None:
    """Takes the owner of any value."""
    return op.monoid if isinstance(op, Combiner) else None
