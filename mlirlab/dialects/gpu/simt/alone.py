"""An op's own evaluator in a kernel: once for all threads, on arrays of them, or for one thread after another.

The last is slow, but lets a kernel hold any op that runs outside one.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import memref
from mlirlab.dialects.gpu.simt.accesses import Reference, elements_of, locate, per_thread
from mlirlab.dialects.gpu.simt.frames import DeviceOp, Frame, Step
from mlirlab.dialects.gpu.simt.memory import Kind, Touch, own_copy
from mlirlab.dialects.gpu.simt.values import Held, PerThread, bare, gathered, held_by, varies
from mlirlab.ir import ELEMENTWISE, LANEWISE, USES_RUN, Evaluator, MemRefType, Op, Region, ScalarType, Value, shape_of
from mlirlab.ir.fields import MANY
from mlirlab.ir.types import VectorType
from mlirlab.runtime.compile import CompiledRegion
from mlirlab.runtime.evaluators import argument_packer, evaluator_of
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues
from mlirlab.runtime.interfaces import overwritten_by, undefined_cases
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue, results_of

Evaluate = Callable[..., list[RuntimeValue]]
"""From the run, a value for each operand, and a function for each region, to the results."""


def evaluating(op: Op, evaluator: Evaluator | None = None) -> Evaluate:
    evaluate, pack, cases = evaluator or evaluator_of(op), argument_packer(op), undefined_cases(op)
    overwritten = overwritten_by(op, lambda value: False)

    def apply(run: Run, operands: Sequence[RuntimeValue], *bodies: object) -> list[RuntimeValue]:
        given = [np.array(value) if position in overwritten else value for position, value in enumerate(operands)]
        leading = [run] if op.has(USES_RUN) else []
        results = list(results_of(op, evaluate(*leading, *pack(given), *bodies)))
        for result in results:
            if isinstance(result, Poisoned):
                cause, mask = next(iter(result.masks.items()))
                raise cause.op.error(cause.message(mask))
        for case in cases:
            results[0] = run.undefined.checked(op, case, np.asarray(results[0])[()], *map(bare, operands))
        return results

    return apply


def computation(op: Op) -> Step:
    """For an op that has no effect and no region."""
    evaluate = evaluating(op)
    types = [value.type for value in (*op.operands, *op.results)]
    on_arrays = op.has(ELEMENTWISE) and all(isinstance(type, ScalarType | VectorType) for type in types)
    on_arrays |= op.has(LANEWISE) and all(isinstance(type, ScalarType) for type in types)
    shape = shape_of(types[-1]) if on_arrays else ()

    def as_array(operand: Value, held: Held) -> Held:
        if not isinstance(held, PerThread):
            return held
        return per_thread(held.array, shape) if isinstance(operand.type, ScalarType) else held.array

    def step(frame: Frame) -> Sequence[Held]:
        run, operands = frame.execution.run, frame.each(op.operands)
        if not any(map(varies, operands)):
            return evaluate(run, operands)
        if on_arrays:
            results = evaluate(run, list(map(as_array, op.operands, operands)))
            return [_for_all(bare(result), (len(frame), *shape)) for result in results]
        by_thread = (evaluate(run, [held_by(held, row) for held in operands]) for row in range(len(frame)))
        return [gathered(values) for values in zip(*by_thread)]

    return step


def _for_all(numbers: np.ndarray, shape: tuple[int, ...]) -> PerThread:
    """A result need not depend on the operands that vary."""
    return PerThread(numbers if numbers.shape == shape else np.broadcast_to(numbers, shape))


def one_by_one(op: Op) -> Step:
    """For any other op. What it and the ops inside it touch is known from their footprints."""

    def step(frame: Frame) -> Sequence[Held]:
        by_thread = map(_Thread(op, frame).run, range(len(frame)))
        return [gathered(values) for values in zip(*by_thread)]

    return step


class _Thread:
    """Runs an op for one thread of a frame at a time."""

    def __init__(self, op: Op, whole: Frame) -> None:
        self._op, self._whole, self._frame = op, whole, whole
        self._evaluate = evaluating(op, self._watched(op, evaluator_of(op)))
        self._regions = {region: self._compiled(region) for region in op.regions if region.blocks}

    def run(self, row: int) -> list[RuntimeValue]:
        op, run = self._op, self._whole.execution.run
        self._frame = Frame(self._whole.execution, self._whole.threads.take(np.array([row])))

        def own(values: Sequence[Value]) -> list[RuntimeValue]:
            return [held_by(held, row) for held in self._whole.each(values)]

        def body(region: Region) -> object:
            if not region.blocks:
                return None
            code, captured = self._regions[region]
            return partial(code.call, run, *own(captured))

        fields = [(field.arity, tuple(map(body, op.regions[field.span(op)]))) for field in op.schema.regions]
        return self._evaluate(run, own(op.operands), *(some if arity == MANY else some[0] for arity, some in fields))

    def _compiled(self, region: Region) -> tuple[CompiledRegion, list[Value]]:
        captured = region.captured()
        return CompiledRegion(region, self._watched, captured), captured

    def _watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        if isinstance(op, DeviceOp):
            return partial(self._on_device, op)
        if isinstance(op, MemoryAccess):
            return partial(self._access, op, evaluator)
        if any(isinstance(value.type, MemRefType) for value in op.operands) and op.own_effects():
            raise CannotRun(f"{op.name}: in a kernel, mlirlab cannot tell which elements it touches", op.location)
        return evaluator

    def _on_device(self, op: DeviceOp, *arguments: RuntimeValue) -> object:
        if op.own_effects() or op.operands:
            raise CannotRun(f"it cannot run inside {self._op.name}, which each thread runs by itself")
        (result,) = op.step()(self._frame)
        return held_by(result, 0)

    def _access(self, op: MemoryAccess, evaluator: Evaluator, *arguments: RuntimeValue) -> object:
        frame, races = self._frame, self._frame.execution.races
        given = OperandValues(frame.execution.run, op, arguments)
        frame.values.update(given.held)
        for touch in self._touches(op, op.read_operands(), given, Kind.READ):
            races.read(touch)
        written = self._touches(op, op.written_operands(), given, Kind.WRITE)
        contents = [elements_of(touch)[touch.positions] for touch in written]
        outcome = evaluator(*map(self._own_memory, arguments))
        for touch, before in zip(written, contents):
            after = elements_of(touch)[touch.positions]
            races.write(touch, after, before, after)
        return outcome

    def _own_memory(self, argument: RuntimeValue) -> RuntimeValue:
        if isinstance(argument, tuple):
            return tuple(map(self._own_memory, argument))
        return own_copy(argument, self._frame.threads) if isinstance(argument, MemRef) else argument

    def _touches(self, op: MemoryAccess, operands: Sequence[Value], given: OperandValues, kind: Kind) -> list[Touch]:
        buffers = [operand for operand in operands if isinstance(operand.type, MemRefType)]
        footprints = [footprint for operand in buffers for footprint in op.footprints(operand, given)]
        if not all(footprint.is_exact for footprint in footprints):
            raise MLIRError("in a kernel, mlirlab cannot tell which elements it touches")
        is_atomic = isinstance(op, memref.AtomicRMW | memref.GenericAtomicRMW)
        if is_atomic and kind == Kind.WRITE:
            return []
        references = (_reference(op, footprint, given) for footprint in footprints)
        return [locate(self._frame, reference, Kind.ATOMIC if is_atomic else kind) for reference in references]


def _reference(op: Op, footprint: Footprint, given: OperandValues) -> Reference:
    operand = footprint.array
    sizes = given.shape(operand) + shape_of(operand.type_as(MemRefType).element)
    named = list(footprint.indices or ())
    named += map(range, sizes[len(named) :])
    if any(isinstance(index, range) for index in named):
        indices = list(np.ix_(*(np.array(index, np.int64, ndmin=1) for index in named)))
    else:
        indices = [np.asarray(index) for index in named]
    mask = None if footprint.mask is None else np.asarray(footprint.mask)
    shape = np.broadcast_shapes(*(index.shape for index in indices), np.shape(True if mask is None else mask))
    return Reference(op, operand, indices, shape, mask, footprint.crosses_rows)
