"""Making memrefs in a kernel, and views of them."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from mlirlab.dialects import memref
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.gpu.simt.alone import evaluating
from mlirlab.dialects.gpu.simt.frames import Frame, Step
from mlirlab.dialects.gpu.simt.memory import PRIVATE, WORKGROUP, replicated, space_of
from mlirlab.dialects.gpu.simt.values import Held, PerThread, Views, bare, held_by, placed, spread
from mlirlab.dialects.memref.layouts import allocate
from mlirlab.ir import Op, Value
from mlirlab.runtime.memory import MemRef


def workgroup_memory(frame: Frame, key: Hashable, model: Callable[[], MemRef]) -> MemRef:
    """It is set aside when a kernel starts, so an op gets the same memory each time that it runs."""
    shared = frame.threads.batch.shared
    if key not in shared:
        shared[key] = replicated(model(), WORKGROUP, frame.threads)
    return shared[key]


def _by_value(values: Sequence[Value], step: Step) -> Step:
    """For a step that needs each of these scalars to be the same for all threads."""

    def for_each_value(frame: Frame) -> Sequence[Held]:
        keys = [held.array for held in frame.each(values) if isinstance(held, PerThread)]
        return frame.split(np.stack(keys, axis=1), lambda part, rows: step(part)) if keys else step(frame)

    return for_each_value


def allocation(op: memref.Alloc | memref.Alloca) -> Step:
    """Each thread gets a buffer of its own, unless the type says that it is in workgroup memory."""
    type = op.result.type

    def step(frame: Frame) -> Sequence[Held]:
        numbers = [int(spread(held, len(frame))[0]) for held in frame.each(op.operands)]

        def model() -> MemRef:
            return allocate(type, filled_in(type.shape, numbers[: len(op.sizes)]), numbers[len(op.sizes) :])

        if space_of(type) == WORKGROUP:
            return [workgroup_memory(frame, (op, *numbers), model)]
        return [replicated(model(), PRIVATE, frame.threads)]

    return _by_value(op.operands, step)


def workgroup_global(op: memref.GetGlobal) -> Step:
    type, variable = op.result.type, op.target
    return lambda frame: [workgroup_memory(frame, variable, lambda: allocate(type, type.shape))]


def _moved(view: Held, shift: np.ndarray | int) -> Held:
    if not isinstance(view, MemRef) or np.ndim(shift) == 0:
        return view
    return Views([view], np.zeros(np.size(shift), np.int64), np.asarray(shift))


def subview(op: memref.SubView) -> Step:
    """Threads mostly differ only in their offsets, and then one view stands for them all."""
    evaluate = evaluating(op)
    axes = [axis for axis, offset in enumerate(op.offsets) if isinstance(offset, Value)]

    def step(frame: Frame) -> Sequence[Held]:
        source, *others = frame.each(op.operands)
        template, shift = placed(source)
        numbers = [held_by(held, 0) for held in others]
        for position, (axis, offset) in enumerate(zip(axes, others)):
            if isinstance(offset, PerThread):
                numbers[position] = 0
                shift = shift + bare(offset) * template.strides[axis]
        (view,) = evaluate(frame.execution.run, [template, *numbers])
        return [_moved(view, shift)]

    return _by_value(op.operands[1 + len(axes) :], step)


def wherever_it_lies(op: Op) -> Step:
    """For an op on a memref that does not care about its offset, such as a change of shape."""
    evaluate = evaluating(op)

    def step(frame: Frame) -> Sequence[Held]:
        source, *others = frame.each(op.operands)
        template, shift = placed(source)
        first = template.window(placed(held_by(source, 0)).memref.offset, template.shape, template.strides)
        (result,) = evaluate(frame.execution.run, [first, *(held_by(held, 0) for held in others)])
        return [_moved(result, shift - (first.offset - template.offset))]

    return _by_value(op.operands[1:], step)
