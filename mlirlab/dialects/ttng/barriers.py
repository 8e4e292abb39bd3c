"""Barriers in shared memory, on which a program waits for the tensor memory accelerator."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.tt.batch import agreed
from mlirlab.dialects.tt.dialect import TakesBatches, kernel_example
from mlirlab.dialects.ttg.dialect import MemDescType, shared
from mlirlab.dialects.ttg.memory import Allocation, MemDesc, ProgramState, Transfer
from mlirlab.dialects.ttng.dialect import ttng
from mlirlab.ir import USES_RUN, WRITES, Array, Evaluator, Int32, IntegerType, Operand, Operands, OptionalOperand
from mlirlab.runtime.run import Run

_BARRIER, _BLOCK = shared("1xi64"), shared("1x4xf32")
AWAITED_COPY = kernel_example(
    f"""
    %true = arith.constant true
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %buffer = ttg.local_alloc : () -> {_BLOCK}
    %barrier = ttg.local_alloc : () -> {_BARRIER}
    ttng.init_barrier %barrier, 2 : {_BARRIER}
    ttng.barrier_expect %barrier, 16, %true : {_BARRIER}
    ttng.async_tma_copy_global_to_local %array[%c1, %c0] %buffer, %barrier, %true
        : !tt.tensordesc<1x4xf32>, {_BARRIER} -> {_BLOCK}
    ttng.arrive_barrier %barrier, 1 : {_BARRIER}
    ttng.wait_barrier %barrier, %c0 : {_BARRIER}
    ttng.inval_barrier %barrier : {_BARRIER}
    %row = ttg.local_load %buffer : {_BLOCK} -> tensor<1x4xf32>
    """,
    "%array: !tt.tensordesc<1x4xf32>",
)


@dataclass
class Barrier:
    """A phase ends when `count` arrivals have come, and so have all the bytes that they announced."""

    count: int
    phase: int = 0
    arrivals: int = 0
    bytes_due: int = 0
    in_this_phase: list[Transfer] = field(default_factory=list)
    in_ended_phases: list[Transfer] = field(default_factory=list)

    def arrive(self, count: int, bytes_announced: int = 0) -> None:
        self.arrivals += count
        self.bytes_due += bytes_announced
        self._end_phase_if_complete()

    def deliver(self, transfer: Transfer, byte_count: int) -> None:
        self.in_this_phase.append(transfer)
        self.bytes_due -= byte_count
        self._end_phase_if_complete()

    def _end_phase_if_complete(self) -> None:
        if self.arrivals == self.count and self.bytes_due == 0:
            self.in_ended_phases += self.in_this_phase
            self.phase, self.arrivals, self.in_this_phase = self.phase + 1, 0, []

    def wait(self, parity: int) -> None:
        if self.phase % 2 == parity % 2:
            progress = f"{self.arrivals} of {plural(self.count, 'arrival')}, and {self.bytes_due} bytes due"
            raise MLIRError(f"it would wait forever: phase {self.phase} of the barrier has {progress}")
        while self.in_ended_phases:
            self.in_ended_phases.pop().finish()


class _Barriers(ProgramState):
    def __init__(self) -> None:
        self.by_place: dict[tuple[Allocation, int], Barrier] = {}


def _place(memory: MemDesc) -> tuple[Allocation, int]:
    return memory.live(), int(memory.cells.flat[0])


def barrier_in(run: Run, memory: MemDesc) -> Barrier:
    barrier = _Barriers.of(run).by_place.get(_place(memory))
    if barrier is None:
        raise MLIRError("this barrier is not initialized", hint="ttng.init_barrier must come first")
    return barrier


def is_enabled(predicate: Array | None) -> bool:
    return predicate is None or bool(agreed(predicate))


class OnBarrier(TakesBatches):
    traits = WRITES | USES_RUN
    example = AWAITED_COPY
    barrier: Operand[MemDescType]


@ttng.op("init_barrier")
class InitBarrier(OnBarrier):
    """Makes a barrier in this shared memory. Each of its phases needs `count` arrivals."""

    syntax = "$barrier, $count attr-dict : ShortMemDescType($barrier)"
    count: Int32

    def semantics(self) -> Evaluator:
        def initialize(run: Run, memory: MemDesc) -> None:
            _Barriers.of(run).by_place[_place(memory)] = Barrier(self.count)

        return initialize


@ttng.op("inval_barrier")
class InvalBarrier(OnBarrier):
    """Ends the life of a barrier, so that its memory may be used for something else."""

    syntax = "$barrier attr-dict : ShortMemDescType($barrier)"

    def semantics(self) -> Evaluator:
        def invalidate(run: Run, memory: MemDesc) -> None:
            _Barriers.of(run).by_place.pop(_place(memory), None)

        return invalidate


@ttng.op("barrier_expect")
class BarrierExpect(OnBarrier):
    """If the predicate holds: arrives, and announces that copies will deliver `size` bytes in this phase."""

    syntax = "$barrier, $size attr-dict, $predicate : ShortMemDescType($barrier)"
    predicate: Operand[IntegerType]
    size: Int32

    def semantics(self) -> Evaluator:
        def expect(run: Run, memory: MemDesc, predicate: Array) -> None:
            if is_enabled(predicate):
                barrier_in(run, memory).arrive(1, self.size)

        return expect


@ttng.op("arrive_barrier")
class ArriveBarrier(OnBarrier):
    """Arrives `count` times, unless the predicate is false."""

    syntax = "$barrier, $count{? , $predicate ?} attr-dict : type($barrier)"
    predicate: OptionalOperand[IntegerType]
    count: Int32

    def semantics(self) -> Evaluator:
        def arrive(run: Run, memory: MemDesc, predicate: Array | None) -> None:
            if is_enabled(predicate):
                barrier_in(run, memory).arrive(self.count)

        return arrive


@ttng.op("wait_barrier")
class WaitBarrier(OnBarrier):
    """Waits for the end of the phase with this parity. A wait that could never end is an error."""

    syntax = (
        "$barrier, $phase{? , $predicate ?} {? deps $dependencies ?} attr-dict"
        " : ShortMemDescType($barrier){? , type($dependencies) ?}"
    )
    phase: Operand[IntegerType]
    predicate: OptionalOperand[IntegerType]
    dependencies: Operands[MemDescType]

    def semantics(self) -> Evaluator:
        def wait(run: Run, memory: MemDesc, phase: Array, predicate: Array | None, _: Sequence[MemDesc]) -> None:
            if is_enabled(predicate):
                barrier_in(run, memory).wait(int(agreed(phase)))

        return wait


@ttng.op("fence_async_shared")
class FenceAsyncShared(Synchronization):
    """Makes the threads' writes to shared memory visible to the asynchronous units."""

    example = "ttng.fence_async_shared {bCluster = false}"
