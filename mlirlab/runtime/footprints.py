"""What an op can tell the access map: which operands it reads and writes, and which of their elements."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.ir import READS, WRITES, Array, MemRefType, Op, Value
from mlirlab.ir.fields import MANY, MIXED
from mlirlab.ir.traits import USES_RUN
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


class Footprint(NamedTuple):
    """The elements of one array that one run of an op touched.

    `indices` has an entry for each axis. Ranges and numbers make a box. Arrays hold an index for each lane, and are
    broadcast against each other and against `mask`. None is the whole array.
    """

    array: Value
    indices: Sequence[Index | range] | None = None
    mask: Array | None = None  # set in the lanes that take part
    crosses_rows: bool = False  # an index past the end of a row means the next row, as an address does
    is_exact: bool = True  # if not, it touched only some of these, and cannot say which
    buffer: Array | None = None  # if `array` is a pointer argument: the flat buffer that it points to


class OperandValues:
    """What the operands of an op hold as it starts to run. `given[op.mask]` is an array or a number."""

    def __init__(self, run: Run, op: Op, arguments: Sequence[RuntimeValue]) -> None:
        """`arguments` are those of the op's evaluator."""
        self.run = run
        self.active = np.asarray(run.active)
        """The lanes that really run, as under a `vector.mask`."""
        first = 1 if op.has(USES_RUN) else 0
        self.arguments: Sequence[RuntimeValue] = data_of(tuple(arguments[first : first + len(op.schema.operands)]))
        """One for each operand field."""
        self.held: dict[Value, RuntimeValue] = {}
        for field, argument in zip(op.schema.operands, self.arguments):
            items = argument if field.arity in (MANY, MIXED) and isinstance(argument, tuple) else (argument,)
            named = getattr(op, field.name) if field.arity == MIXED else op.operands[field.span(op)]
            for value, item in zip(named, items):
                if isinstance(value, Value):
                    self.held[value] = item

    def __getitem__(self, operand: Value) -> Array:
        return np.asarray(self.held[operand])

    def shape(self, operand: Value) -> tuple[int, ...]:
        held = self.held[operand]
        return held.shape if isinstance(held, MemRef | np.ndarray) else ()

    def indices(self, items: Iterable[Value | int]) -> list[Index]:
        """Each as an int, or as an array if it differs from lane to lane."""
        arrays = (self[item] if isinstance(item, Value) else np.asarray(item) for item in items)
        return [array if array.ndim else int(array) for array in arrays]

    def box(
        self, offsets: Sequence[Value | int], sizes: Sequence[Value | int], strides: Sequence[Value | int] = ()
    ) -> list[range]:
        """The indices of a slice. Without `strides`, they are all 1."""
        steps = [int(step) or 1 for step in self.indices(strides or [1] * len(sizes))]
        starts, counts = map(int, self.indices(offsets)), map(int, self.indices(sizes))
        return [range(start, start + count * step, step) for start, count, step in zip(starts, counts, steps)]


class MemoryAccess(Op):
    """Reads or writes elements of memrefs, tensors or what pointers point to. A tensor's destination counts as written.

    Unless it says otherwise, it does to the whole of each memref operand what its READS and WRITES traits say.
    """

    def read_operands(self) -> Sequence[Value]:
        return self._memrefs() if self.own_effects() & READS else ()

    def written_operands(self) -> Sequence[Value]:
        return self._memrefs() if self.own_effects() & WRITES else ()

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        """Where it touches one of those operands. Pointers give a footprint in each argument that they point into."""
        return [Footprint(operand)]

    def _memrefs(self) -> list[Value]:
        return [operand for operand in self.operands if isinstance(operand.type, MemRefType)]


class TouchesNoElement(MemoryAccess):
    """Has an effect on a buffer, such as freeing it, but on none of its elements."""

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return []


class ViewLike(Op):
    """Its result is a part of its first operand, or all of it, perhaps in another shape.

    A memref that is a `window` on its source has no need of this: at run time it knows where in the buffer it lies.
    """

    def viewed_box(self, given: OperandValues) -> Sequence[range] | None:
        """The indices of that part, whose elements the result has in row-major order. None is the whole."""
        return None

    def is_read_only(self) -> bool:
        """Whether an op that has the result as its destination must work on a copy."""
        return False
