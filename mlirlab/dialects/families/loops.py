"""What `scf.for` and `affine.for` share: values carried from one iteration to the next."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, SupportsInt

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.batching import batching_of
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.ir import (
    PASSES_POISON,
    PURE,
    Carried,
    Edge,
    Evaluator,
    KnownValues,
    LoopLike,
    Operands,
    Region,
    RegionBranch,
    Results,
    Type,
    Value,
)
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.interfaces import BatchedLoop, RunsOnLanes, UpdatesInPlace
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import OpState, Parser, Printer

Counter = Callable[[int], RuntimeValue]
"""Makes a value of an induction variable's type."""
_CHUNK = 4096
_EXACT_IN_ARANGE = 2**53  # `np.arange` works out its length in floats


def checked_range(lower: SupportsInt, upper: SupportsInt, step: SupportsInt) -> range:
    lower, upper, step = int(lower), int(upper), int(step)
    if step <= 0 and lower < upper:
        raise MLIRError(f"the step must be positive, but it is {step}")
    return range(lower, upper, max(step, 1))


def _counting(positions: range, counter: Counter) -> Iterable[RuntimeValue]:
    """NumPy hands out the elements of an array faster than it makes scalars."""
    if counter is not np.int64 or abs(positions.stop) + abs(positions.start) + positions.step > _EXACT_IN_ARANGE:
        return map(counter, positions)
    parts = (positions[start : start + _CHUNK] for start in range(0, len(positions), _CHUNK))
    return chain.from_iterable(np.arange(part.start, part.stop, part.step, dtype=np.int64) for part in parts)


def steps(lower: SupportsInt, upper: SupportsInt, step: SupportsInt, counter: Counter) -> Iterable[RuntimeValue]:
    """The values of an induction variable."""
    return map(counter, checked_range(lower, upper, step))


class CarryingLoop(LoopLike, RegionBranch, UpdatesInPlace, RunsOnLanes, BatchedLoop, Bufferizable):
    """The body takes the induction variable, then the carried values. Subclasses put bounds in `operand_order`."""

    traits = PURE | PASSES_POISON
    implicit_terminator = True
    inits: Operands
    outputs: Results
    body: Region

    @property
    def induction_variable(self) -> Value:
        return self.body.args[0]

    @property
    def iter_args(self) -> list[Value]:
        return self.body.args[1:]

    def carried(self) -> list[Carried]:
        return list(map(Carried, self.inits, self.iter_args, self.results))

    def edges(self) -> list[Edge]:
        body, yielded = self.body, self.body.yielded
        return [
            Edge(None, body, self.inits, self.iter_args),
            Edge(None, None, self.inits, self.results),
            Edge(body, body, yielded, self.iter_args),
            Edge(body, None, yielded, self.results),
        ]

    def can_take(self, edge: Edge, known: KnownValues) -> bool:
        trips = self.trip_count(known)
        if trips is None:
            return True
        if edge.source is None:
            return trips == 0 if edge.target is None else trips > 0
        return edge.target is None or trips > 1

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def verify_body(self, induction_type: Type) -> None:
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, [induction_type, *self.infer()], "the arguments of the body")
        require_yields(self.body, self.infer())

    @staticmethod
    def parse_iter_args(parser: Parser, state: OpState) -> list[Value]:
        """`iter_args(%a = %x) -> (f32)`, if it is there."""
        arguments: list[Value] = []
        state.types = []
        if parser.accept("iter_args"):
            arguments, state.fields["inits"] = parser.assignments()
            parser.expect("->")
            state.types = parser.result_types()
            parser.check_types(state.fields["inits"], state.types)
            for argument, type in zip(arguments, state.types):
                argument.type = type
        return arguments

    def print_iter_args(self, printer: Printer) -> None:
        if self.inits:
            printer.words(
                f"iter_args{printer.assignments(self.iter_args, self.inits)} -> ({printer.types(self.inits)})"
            )

    def trips(self) -> Callable[..., range]:
        """The function from the values of its bounds to those of its induction variable."""
        raise NotImplementedError

    def counter(self) -> Counter:
        return np.int64

    def semantics(self) -> Evaluator:
        trips, counter = self.trips(), self.counter()

        def loop(*arguments: Any) -> Sequence[RuntimeValue]:  # each kind of loop has its own bounds
            *bounds, carried, body = arguments
            positions = _counting(trips(*bounds), counter)
            if len(carried) == 1:  # a plain call is far quicker than one with *
                for position in positions:
                    carried = body(position, carried[0])
            else:
                for position in positions:
                    carried = body(position, *carried)
            return carried

        return loop

    def batched(self) -> tuple[Evaluator, Sequence[Value]] | None:
        batching = None if self.results else batching_of(self.body, self.induction_variable)
        if batching is None:
            return None
        trips, scalar_loop = self.trips(), self.semantics()

        def loop(run: Run, memrefs: Sequence[MemRef], *arguments: Any) -> object:
            *bounds, _, body = arguments
            return () if batching.try_run(run, memrefs, trips(*bounds), body) else scalar_loop(*arguments)

        return loop, batching.buffers

    def updated_in_place(self, is_overwritten: Callable[[Value], bool]) -> list[int]:
        return [position for position, argument in enumerate(self.iter_args) if is_overwritten(argument)]

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        first = len(self.operands) - len(self.inits)
        return [first + position for position in self.updated_in_place(is_overwritten)]

    def owns(self, value: Value, is_overwritten: Callable[[Value], bool]) -> bool:
        return is_overwritten(self.iter_args[value.index] if value.owner is self else value)

    def runs_on_lanes(self, varies: Callable[[Value], bool]) -> bool:
        return not any(map(varies, self.operands[: len(self.operands) - len(self.inits)]))
