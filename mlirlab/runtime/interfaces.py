"""What an op can tell the runtime, beyond its `semantics`. All of it is optional, and most of it is for speed."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mlirlab.ir import Array, Block, DestinationStyle, Evaluator, Op, Type, Value
from mlirlab.ir.natural_loops import NaturalLoop

ValueTest = Callable[[Value], bool]


class UpdatesInPlace(Op):
    """Its evaluator writes to some of the tensors that it is given, so it gets copies unless nobody could tell.

    `is_overwritten` says whether a value ends its life in such an op; see ownership.py.
    """

    @abstractmethod
    def overwritten(self, is_overwritten: ValueTest) -> Sequence[int]:
        """The positions of the operands that its evaluator needs for itself."""

    def owns(self, value: Value, is_overwritten: ValueTest) -> bool:
        """Whether this result or region argument is an array that nothing else refers to."""
        return False


class UpdatesDestination(DestinationStyle, UpdatesInPlace):
    """Its evaluator overwrites part of the destination, and returns it."""

    destination_field = "dest"

    def overwritten(self, is_overwritten: ValueTest) -> Sequence[int]:
        return self.destination_positions()

    def owns(self, value: Value, is_overwritten: ValueTest) -> bool:
        return value.owner is self


def overwritten_by(op: Op, is_overwritten: ValueTest) -> Sequence[int]:
    return op.overwritten(is_overwritten) if isinstance(op, UpdatesInPlace) else ()


class RunsOnLanes(Op):
    """An op with regions that may be able to run many iterations of a loop around it at once; see lanes.py."""

    @abstractmethod
    def runs_on_lanes(self, varies: ValueTest) -> bool:
        """Whether it can, given which values differ from lane to lane."""


class BatchedLoop(Op):
    """A loop that may be able to run many of its own iterations at once."""

    @abstractmethod
    def batched(self) -> tuple[Evaluator, Sequence[Value]] | None:
        """An evaluator that takes the run, a tuple of these values, and then what the plain one takes."""


class MayHeadLoop(Op):
    """A branch that may be able to run many iterations at once of the loop whose header it ends."""

    @abstractmethod
    def loop_runner(self, loops: Mapping[Block, NaturalLoop]) -> tuple[Evaluator, Sequence[Value]] | None:
        """From the run, the header's one argument and these values, to the argument with which the loop goes on."""


class InterpretsRegions(Op):
    """Runs its regions in a way of its own. For each, its evaluator gets what `region.captured()` holds, as a tuple."""


class MasksPoison(Op):
    """An elementwise op whose result need not be poison wherever an operand is, such as a select."""

    @abstractmethod
    def poisoned_lanes(self, values: Sequence[Array], masks: Sequence[Array]) -> Array:
        """Where the result is poison, given where each operand is."""


class UndefinedCase(NamedTuple):
    reason: str  # such as "it shifts an i32 by 32 or more"
    applies: Callable[..., Array | bool]  # from the operands to the elements of the result that are undefined


class PartlyDefined(Op):
    """An elementwise op whose result MLIR leaves undefined for some operands; see undefined.py."""

    @abstractmethod
    def undefined_cases(self) -> Sequence[UndefinedCase]:
        """Empty if its flags and constant operands rule them all out."""


def undefined_cases(op: Op) -> Sequence[UndefinedCase]:
    return op.undefined_cases() if isinstance(op, PartlyDefined) else ()


class MakesEmpty(Op):
    """Its result has no defined contents. The evaluator gets them from `run.undefined.contents`."""


class AllocatesUnwritten(Op):
    """Makes a buffer that nothing has written yet, and passes it to `run.undefined.allocated`."""


class MovesElements(Op):
    """Only copies its operands' elements into its result, as a slice does, so it may be given undefined ones."""


class TakesTensorsOfVectors(Op):
    """Knows that such a tensor is an array with the vector's axes last. Other ops would take those for its own."""


class ClaimsSizes(Op):
    """Knows better than `infer` does whether its results' shapes must be checked when it runs."""

    @abstractmethod
    def claims_sizes(self) -> bool:
        """Whether a result's type may state a size that its operands' types leave open."""


class ImportsArgument(Op):
    """Gives an untyped argument of its function, such as a buffer view, the type that Python must pass for it."""

    @abstractmethod
    def imported_type(self, argument: Value) -> Type | None:
        """None if that is not the value which it imports."""


class FetchesBinding(Op):
    """Fetches a buffer that its kernel does not take as an argument. Python passes one more argument for each."""

    @abstractmethod
    def binding_key(self) -> tuple[int, int]:
        """Those arguments come in the order of these keys."""

    @abstractmethod
    def binding_type(self) -> Type:
        """What Python must pass."""
