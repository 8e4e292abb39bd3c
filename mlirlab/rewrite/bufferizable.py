"""The interface of ops that have a form on memrefs. `one-shot-bufferize` leaves all others on tensors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from mlirlab.ir import DestinationStyle, Op, Type, Value, reads_contents
from mlirlab.rewrite.builder import Builder


class BufferBuilder(Builder, ABC):
    """What `bufferize` is given as `build`. The op still has its tensors as operands."""

    destinations: Sequence[Value]
    """The memrefs to write: those of its destinations, or copies where the old contents are still needed."""

    @abstractmethod
    def buffer(self, tensor: Value) -> Value:
        """The memref that holds an operand. It may have any strides, and must not be written."""

    @abstractmethod
    def row_major(self, tensor: Value) -> Value:
        """The same with no gaps between its elements, which may take a copy."""

    @abstractmethod
    def allocate(self, like: Type, dynamic_sizes: Sequence[Value] = ()) -> Value:
        """A new memref for a tensor of this type."""

    @abstractmethod
    def copy_of(self, tensor: Value, why: str) -> Value:
        """A new memref with an operand's contents. The user is told why."""


class Bufferizable(Op):
    """Its other interfaces say where its tensor results lie.

    DestinationStyle        in its destinations, which it overwrites
    ViewLike                in the buffer of its first operand
    RegionBranch, CallLike  wherever its regions, or its callee, leave them; only its types change
    none of these           in new buffers
    """

    def bufferize(self, build: BufferBuilder) -> Value | Sequence[Value] | None:
        """Build the same on memrefs, and return what replaces each result: for a tensor, its memref.

        None says that the op itself takes memrefs too. It then stays, less the results that lie in its destinations.
        """
        return None

    def written_positions(self) -> Sequence[int]:
        """For each result, the position of the operand that it overwrites; or none at all."""
        return self.destination_positions() if isinstance(self, DestinationStyle) and self.results else ()

    def reads_position(self, position: int) -> bool:
        """Whether it needs the contents of that operand, and not just its shape."""
        return reads_contents(self, self.operands[position])

    def reads_in_step(self, read: int, written: int) -> bool:
        """Whether these operands may be one buffer, as each element is read only just before it is written."""
        return False
