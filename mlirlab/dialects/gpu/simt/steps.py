"""Chooses how each op runs for the threads of a kernel."""

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects import affine, linalg, memref, scf, vector
from mlirlab.dialects.families.subscripts import LoadOrStore
from mlirlab.dialects.gpu.simt import accesses, alone, buffers, control, vectors
from mlirlab.dialects.gpu.simt.frames import DeviceOp, Step, by_template
from mlirlab.dialects.gpu.simt.memory import WORKGROUP, space_of
from mlirlab.ir import CallLike, MemRefType, Op, ScalarType, Value


def step_of(op: Op) -> Step:
    if reason := op.refusal():
        raise CannotRun(f"{op.spelling or op.name}: {reason}", op.location)
    if isinstance(op, DeviceOp):
        return op.step()
    if step := _control_step(op) or vectors.rearranging(op):
        return step
    if step := _memory_step(op):
        return by_template(op, step)
    return alone.one_by_one(op) if op.regions or op.own_effects() else alone.computation(op)


def _control_step(op: Op) -> Step | None:
    match op:
        case scf.If() | affine.If():
            return control.conditional(op)
        case scf.IndexSwitch():
            return control.switch(op)
        case scf.For() | affine.For():
            return control.counted_loop(op)
        case scf.While():
            return control.while_loop(op)
        case scf.ExecuteRegion() | memref.AllocaScope():
            return lambda frame: control.run_region(frame, op.regions[0])
        case CallLike() if not op.target.is_external:
            return control.call(op)
    return None


def _memory_step(op: Op) -> Step | None:
    match op:
        case LoadOrStore():
            return accesses.element_access(op)
        case vector.Load() | vector.Store() | affine.VectorLoad() | affine.VectorStore():
            return accesses.vector_access(op)
        case vector.TransferRead() | vector.TransferWrite() if op.mask is None and _holds_scalars(op.base):
            return accesses.transfer(op)
        case memref.AtomicRMW() | memref.GenericAtomicRMW():
            return accesses.atomic(op)
        case memref.Copy():
            return accesses.copy(op)
        case linalg.Structured() if op.runs_point_by_point and all(map(_is_or_holds_scalars, op.operands)):
            return accesses.structured(op)
        case memref.Alloc() | memref.Alloca():
            return buffers.allocation(op)
        case memref.Dealloc():
            return lambda frame: ()  # what a kernel allocates lasts until it ends
        case memref.GetGlobal() if space_of(op.result.type) == WORKGROUP:
            return buffers.workgroup_global(op)
        case memref.SubView():
            return buffers.subview(op)
        case memref.Cast() | memref.MemorySpaceCast() | memref.Dim():
            return buffers.wherever_it_lies(op)
        case memref.CollapseShape() | memref.ExpandShape() | memref.Transpose():
            return buffers.wherever_it_lies(op)
    return None


def _holds_scalars(value: Value) -> bool:
    return isinstance(value.type, MemRefType) and isinstance(value.type.element, ScalarType)


def _is_or_holds_scalars(value: Value) -> bool:
    return isinstance(value.type, ScalarType) or _holds_scalars(value)
