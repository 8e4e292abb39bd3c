"""Watches a run. It keeps a sample of each op's numbers, and all that each step made.

A step is an op that stands in no loop, body or kernel, and makes a tensor or changes a buffer: a linalg op, a loop
nest, a dispatch. Steps are what two programs still have in common after tiling, bufferization or lowering.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from mlirlab.dialects import stream
from mlirlab.dialects.hal.windows import Windows
from mlirlab.dialects.stream.dispatches import Dispatching
from mlirlab.dialects.stream.kernels import Kernel, Launch
from mlirlab.dialects.stream.memo import KernelMemo
from mlirlab.ir import (
    ELEMENTWISE,
    TERMINATOR,
    USES_RUN,
    WRITES,
    CallLike,
    Evaluator,
    FloatType,
    MemRefType,
    Op,
    ScalarType,
    TensorType,
    Value,
    element_of,
)
from mlirlab.logs.culprit.samples import Sample
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.run import Program, Run
from mlirlab.runtime.values import RuntimeValue, results_of
from mlirlab.runtime.watching import Stop, Watcher

MOST_OPS = 1_000_000
_MOST_STEPS, _MOST_BYTES, _SAMPLED_RUNS, _KEPT_RUNS = 5_000, 1 << 29, 512, 100_000
_GROUPS = (stream.AsyncExecute, stream.AsyncConcurrent, stream.CmdExecute, stream.CmdSerial, stream.CmdConcurrent)

Output = tuple[int, int]  # the number of a step, and a position among its outputs


@dataclass(eq=False)
class Step:
    number: int
    op: Op
    feeders: list["Step"]  # the steps that made what it read
    outputs: list[np.ndarray] = field(default_factory=list)


@dataclass
class Seen:
    """What is known of one op."""

    order: int  # of its first run
    operands: list[Sample]  # of an elementwise op
    result: Sample = field(default_factory=Sample)
    runs: int = 0


class Trace(Watcher):
    """The ops in `sampled` are sampled, and kernels that have none of them run at full speed.

    All results of `focus` are kept. `replacements` take the place of what steps make. If the program is a repaired
    copy, `originals` says under which op to note each of its own.
    """

    def __init__(
        self,
        sampled: Collection[Op],
        originals: Mapping[Op, Op],
        focus: Op | None = None,
        replacements: Mapping[Output, np.ndarray] | None = None,
    ) -> None:
        super().__init__(fast_paths=False)  # a fast path skips the body of a linalg op
        self.seen: dict[Op, Seen] = {}
        self.steps: list[Step] = []
        self.focused: list[list[np.ndarray]] = []  # the results of each run of `focus`
        self.kernels = _Kernels(self)
        self._sampled, self._originals, self._focus, self._replacements = sampled, originals, focus, replacements or {}
        self._op_count = self._bytes = 0
        self._is_in_step = False
        self._makers: dict[Value | int, Step] = {}  # by tensor, or by the id of a buffer
        self._wholes: dict[int, MemRef] = {}  # by the id of a buffer: the first view of it, which has its true shape
        self._touched: dict[int, bytes] = {}  # the buffers that the step has used, as it found them
        self._windows: list[np.ndarray] = []  # what the step's kernel could write

    def is_watching(self, kernel: Kernel) -> bool:
        return self._originals.get(kernel.function, kernel.function) in self._sampled

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        if op.has(TERMINATOR):
            return evaluator
        original = self._originals.get(op, op)
        if any(isinstance(operand.type, MemRefType) for operand in op.operands):
            evaluator = self._noting_buffers(evaluator)
        if isinstance(op, CallLike):
            evaluator = self._following_call(op, evaluator)
        elif _may_be_step(op):
            evaluator = self._as_step(op, original, evaluator)
        if original is self._focus and op.results:
            evaluator = self._keeping_results(op, evaluator)
        return self._sampling(op, original, evaluator)

    def _sampling(self, op: Op, original: Op, evaluator: Evaluator) -> Evaluator:
        most_runs = _SAMPLED_RUNS if original in self._sampled and self._focus is None else 0
        operand_count = len(op.operands) if op.has(ELEMENTWISE) and not op.has(USES_RUN) else 0

        def hook(*arguments: RuntimeValue) -> object:
            self._op_count += 1
            if self._op_count > MOST_OPS:
                raise Stop
            seen = self.seen.get(original)
            if seen is None:
                seen = self.seen[original] = Seen(len(self.seen), [Sample() for _ in range(operand_count)])
            seen.runs += 1
            outcome = evaluator(*arguments)
            if seen.runs <= most_runs and op.results:
                seen.result.add(data_of(results_of(op, outcome)[0]))
                for sample, argument in zip(seen.operands, arguments):
                    sample.add(data_of(argument))
            return outcome

        return hook

    def _keeping_results(self, op: Op, evaluator: Evaluator) -> Evaluator:
        def hook(*arguments: RuntimeValue) -> object:
            outcome = evaluator(*arguments)
            if len(self.focused) < _KEPT_RUNS:
                results = map(data_of, results_of(op, outcome))
                self.focused.append([self._kept(each) for each in results if isinstance(each, np.ndarray | np.generic)])
            return outcome

        return hook

    def _kept(self, array: np.ndarray | np.generic) -> np.ndarray:
        self._bytes += array.nbytes
        if self._bytes > _MOST_BYTES:
            raise Stop
        return np.array(array)

    # Steps.

    def _noting_buffers(self, evaluator: Evaluator) -> Evaluator:
        def hook(*arguments: RuntimeValue) -> object:
            for memref in _memrefs_among(arguments):
                key = id(memref.buffer)
                self._wholes.setdefault(key, memref)
                if self._is_in_step and key not in self._touched:
                    self._touched[key] = memref.buffer.tobytes()
            return evaluator(*arguments)

        return hook

    def _following_call(self, op: CallLike, evaluator: Evaluator) -> Evaluator:
        blocks = op.target.body.blocks
        if len(blocks) != 1:
            return evaluator

        def hook(*arguments: RuntimeValue) -> object:
            self._hand_over(op.arguments, blocks[0].args)
            outcome = evaluator(*arguments)
            self._hand_over(blocks[0].terminator.operands, op.results)
            return outcome

        return hook

    def _hand_over(self, givers: Sequence[Value], takers: Sequence[Value]) -> None:
        for giver, taker in zip(givers, takers):
            if giver in self._makers:
                self._makers[taker] = self._makers[giver]

    def _as_step(self, op: Op, original: Op, evaluator: Evaluator) -> Evaluator:
        used = [*op.operands, *(value for region in op.regions for value in region.captured())]

        def hook(*arguments: RuntimeValue) -> object:
            if self._is_in_step:
                return evaluator(*arguments)
            if len(self.steps) >= _MOST_STEPS:
                raise Stop
            self._is_in_step, self._touched, self._windows = True, {}, []
            results = list(results_of(op, evaluator(*arguments)))
            self._is_in_step = False
            feeders = [self._makers[key] for key in (*used, *self._touched) if key in self._makers]
            if isinstance(op, Dispatching):  # its buffers are ranges of bytes, which any earlier step may have written
                feeders = list(self.steps)
            self._finish(Step(len(self.steps), original, feeders), op, results)
            return results[0] if op.schema.has_one_result else results

        return hook

    def _finish(self, step: Step, op: Op, results: list[RuntimeValue]) -> None:
        self.steps.append(step)
        for value, held in zip(op.results, results):
            if _is_tensor(value) and isinstance(held, np.ndarray | np.generic):
                self._makers[value] = step
                results[value.index] = self._output(step, np.asarray(held))
        written = self._windows
        for key, old in self._touched.items() if not isinstance(op, Dispatching) else ():
            whole = self._wholes[key]
            if whole.buffer.tobytes() != old and whole.fits and not whole.allocation.freed_by:
                self._makers[key] = step
                written.append(whole.unlogged)
        for array in written:
            if (output := self._output(step, array)) is not array:
                array[...] = output

    def _output(self, step: Step, array: np.ndarray) -> np.ndarray:
        """Notes it, and gives what the run is to go on with."""
        replacement = self._replacements.get((step.number, len(step.outputs)))
        if replacement is not None:
            array = replacement.reshape(array.shape).astype(array.dtype)
        step.outputs.append(self._kept(array))
        return array

    def note_windows(self, windows: Sequence[np.ndarray]) -> None:
        self._windows += windows


class _Kernels(KernelMemo):
    """Stands where a check's memo does, to be handed each dispatch. It remembers nothing."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace, self._plain = trace, Program()

    def run(self, host: Run, kernel: Kernel, launch: Launch) -> bool:
        self._plain.on_block = host.program.on_block
        device = Run(self._trace if self._trace.is_watching(kernel) else self._plain)
        writable = [(binding, binding.copy()) for binding in launch.bindings if binding.flags.writeable]
        saw_unwritten = kernel.run(device, launch)
        windows = device.state(Windows).writable()
        self._trace.note_windows(windows or [part for pair in writable for part in _changed_floats(kernel, *pair)])
        return saw_unwritten


def _changed_floats(kernel: Kernel, binding: np.ndarray, old: np.ndarray) -> list[np.ndarray]:
    """A kernel of the llvm dialect does not say what its bindings hold, so they are read as what it computes on."""
    elements = (element_of(result.type) for op in kernel.function.walk() for result in op.results)
    floats = next((element for element in elements if isinstance(element, FloatType)), None)
    changed = np.flatnonzero(binding != old)
    if floats is None or not changed.size or binding.size % floats.dtype.itemsize:
        return []
    first, last = changed[[0, -1]] // floats.dtype.itemsize
    return [binding.view(floats.dtype)[first : last + 1]]


def _is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType) and isinstance(value.type.element, ScalarType)


def _may_be_step(op: Op) -> bool:
    """Among branches, loops have no op of their own."""
    if isinstance(op, (MakesEmpty, *_GROUPS)) or len(op.parent_block.parent_region.blocks) > 1:
        return False
    takes_buffers = bool(op.regions) or any(isinstance(operand.type, MemRefType) for operand in op.operands)
    writes = takes_buffers and bool(op.effects() & WRITES)
    return writes or isinstance(op, Dispatching) or any(map(_is_tensor, op.results))


def _memrefs_among(arguments: Sequence[RuntimeValue]) -> Iterator[MemRef]:
    for argument in arguments:
        if isinstance(argument, MemRef):
            yield argument
        elif isinstance(argument, tuple):
            yield from _memrefs_among(cast(Sequence[RuntimeValue], argument))
