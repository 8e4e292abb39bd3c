"""What is known at one place of a program while it is outlined: the loops around it, its integers and its arrays."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count

import numpy as np

from mlirlab.analysis.cost.arrays import Placed
from mlirlab.analysis.cost.formulas import Counter, Number, formula, is_guessed, summed, value_of
from mlirlab.analysis.cost.integers import Integers
from mlirlab.analysis.cost.tree import BUFFER_BYTES, Loop, Touch
from mlirlab.analysis.work import element_bytes, is_array
from mlirlab.ir import DYNAMIC, Op, ShapedType, Value, VectorType, element_of, shape_of


class NeedsRun(Exception):
    """What the program does cannot be told from its text and its sizes."""

    def __init__(self, op: Op, reason: str) -> None:
        super().__init__(reason)
        self.op, self.reason = op, reason


class Scope:
    def __init__(self) -> None:
        self.loops = [Loop(1)]  # the first is the whole call
        self.integers = Integers(self.counters)
        self.arrays: dict[Value, Placed] = {}
        self.globals: dict[Op, Placed] = {}
        self.guessing: dict[Op, float] = {}  # for an op whose addresses depend on data, how many accesses do
        self._starts = count(0, BUFFER_BYTES)

    @contextmanager
    def loop(self, op: Op, trips: Number) -> Iterator[Loop]:
        if is_guessed(trips):
            raise NeedsRun(op, "how often it runs depends on the data")
        loop = Loop(formula(np.maximum, trips, 0))
        self.loops.append(loop)
        yield loop
        self.loops.pop()
        if loop.body:
            self.loops[-1].body.append(loop)

    @contextmanager
    def nest(self, op: Op, lengths: Sequence[Number]) -> Iterator[list[Number]]:
        """Gives an index for each length. A length of 1 needs no loop."""
        with ExitStack() as stack:
            yield [0 if length == 1 else stack.enter_context(self.loop(op, length)).counter for length in lengths]

    def total(self, each: Number) -> int:
        """The sum over all the times that the run gets here."""
        for loop in reversed(self.loops[1:]):
            each = summed(loop.counter, loop.trips, each)
        return int(value_of(each, {}))

    def touch(self, op: Op, array: Placed, indices: Sequence[Number]) -> Number:
        address = array.address(indices)
        if is_guessed(address):
            self.guessing[op] = self.guessing.get(op, 0) + self.total(1)
        self.loops[-1].body.append(Touch(address))
        return address

    def doubt(self, op: Op) -> None:
        """Any number of accesses may lie elsewhere than we take them to."""
        self.guessing[op] = math.inf

    def sweep(self, op: Op, array: Placed) -> None:
        """Touch each element, in row-major order."""
        with self.nest(op, array.sizes) as indices:
            self.touch(op, array, indices)

    def array(self, op: Op, value: Value) -> Placed:
        if value not in self.arrays:
            raise NeedsRun(op, "only a run can tell where its operands lie")
        return self.arrays[value]

    def sizes(self, op: Op, value: Value) -> Sequence[Number]:
        return self.array(op, value).sizes if is_array(value) else shape_of(value.type)

    def place(self, op: Op, value: Value, placed: Placed) -> None:
        """A size that the type states is simpler than a formula for it."""
        type = value.type_as(ShapedType)
        stated = type.shape if type.ranked else [DYNAMIC] * len(placed.sizes)
        sizes = [size if known == DYNAMIC else known for known, size in zip(stated, placed.sizes)]
        if any(map(is_guessed, sizes)):
            raise NeedsRun(op, "its size depends on the data")
        self.arrays[value] = placed._replace(sizes=sizes)

    def allocate(self, op: Op, value: Value, sizes: Sequence[Number] | None = None) -> None:
        """A buffer of its own, which is the same on each trip of the loops around it."""
        type = value.type_as(ShapedType)
        if isinstance(element_of(type), VectorType) or (sizes is None and (not type.ranked or DYNAMIC in type.shape)):
            raise NeedsRun(op, f"only a run can tell how its {type} is laid out")
        self.place(
            op, value, Placed.whole(next(self._starts), type.shape if sizes is None else sizes, element_bytes(value))
        )

    def pass_on(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        self.integers.pass_on(sources, targets)
        self.arrays |= {new: self.arrays[old] for old, new in zip(sources, targets) if old in self.arrays}

    def counters(self) -> list[Counter]:
        return [loop.counter for loop in self.loops[1:]]
