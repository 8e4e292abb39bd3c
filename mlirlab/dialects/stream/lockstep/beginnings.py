"""The ops that a kernel's arrays come from: its bindings and constants, empty tensors, and buffers on the stack."""

from typing import cast

from mlirlab.dialects import bufferization, hal, llvm, memref
from mlirlab.dialects.families.executables import CountHint
from mlirlab.dialects.families.lockstep.lanes import Lanes
from mlirlab.dialects.families.lockstep.planning import plain_evaluator
from mlirlab.dialects.families.workgroups import WorkgroupQuery
from mlirlab.ir import Array, Evaluator, Op, Region, ScalarType, element_of, index
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.interfaces import MakesEmpty
from mlirlab.runtime.memory import MemRef


def is_given(op: Op) -> bool:
    """Whether it fetches what the kernel is given, or a constant."""
    is_constant = isinstance(op, bufferization.ToBuffer) and op.read_only
    return is_constant or isinstance(
        op, WorkgroupQuery | CountHint | hal.InterfaceBindingSubspan | hal.InterfaceConstantLoad
    )


def on_lanes(op: Op, kernel: Region) -> Evaluator | None:
    if isinstance(op, MakesEmpty) and all(value.type == index for value in op.operands):
        return _once(op)
    if isinstance(op, memref.Alloca | llvm.Alloca) and op.parent_block is kernel.entry:  # so it runs only once
        element = element_of(op.result.type)
        return _scratch_maker(op) if isinstance(element, ScalarType) and not element.dtype.hasobject else None
    return None


def _once(op: Op) -> Evaluator:
    """For all lanes, which must agree on the sizes."""
    plain = plain_evaluator(op)
    return lambda lanes, *sizes: plain(lanes, *map(lanes.common, sizes))


def _scratch_maker(op: Op) -> Evaluator:
    allocate = _once(op)

    def alloca(lanes: Lanes, *sizes: Array) -> object:
        made = allocate(lanes, *sizes)
        buffer = made if isinstance(made, MemRef) else lanes.run.state(AddressSpace).locate(cast(int, made))[0]
        lanes.add_scratch(buffer)
        return made

    return alloca
