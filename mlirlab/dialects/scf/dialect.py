"""The scf dialect's name, and the terminator that most of its ops share."""

from collections.abc import Callable, Sequence

from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.ir import PASSES_POISON, PURE, Dialect, Value
from mlirlab.runtime.interfaces import UpdatesInPlace

scf = Dialect("scf")
CONTROL = PURE | PASSES_POISON


@scf.op("yield")
class Yield(Yielding, UpdatesInPlace):
    """Hands values back to the op around it: to a loop's next iteration, or as results."""

    example = """
        %one = scf.execute_region -> i32 {
          %c1 = arith.constant 1 : i32
          scf.yield %c1 : i32
        }
    """

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        """A loop that updates a tensor in place needs an array of its own for each iteration."""
        loop = self.parent
        return loop.updated_in_place(is_overwritten) if isinstance(loop, CarryingLoop) else ()
