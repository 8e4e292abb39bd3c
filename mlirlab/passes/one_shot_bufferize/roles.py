"""What each op does with the buffers of its tensors. The analysis and the rewriting both ask here."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

from mlirlab.dialects import arith, bufferization, cf, func, linalg, memref, scf, tensor, vector
from mlirlab.dialects.families.conditionals import Conditional
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.ir import (
    DYNAMIC,
    NEVER_RETURNS,
    TERMINATOR,
    Block,
    Op,
    Region,
    ScalarType,
    TensorType,
    Value,
    i1,
    reads_contents,
)
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.types import UNKNOWN


class Role(Enum):
    NEW = auto()  # its results are new buffers
    VIEW = auto()  # its result lies in the buffer of its first operand
    READ = auto()  # it has no tensor result
    WRITE = auto()  # each result is one of its destinations, overwritten
    CHOICE = auto()  # each result is one of several tensors, chosen at run time
    FOR = auto()
    WHILE = auto()
    FORALL = auto()
    SHARED_WRITE = auto()  # writes to an output of scf.forall
    HANDOVER = auto()  # a branch or a return: whoever gets its operands may write to them
    YIELD = auto()  # is dealt with by the op around it
    FOREIGN = auto()  # has no form on buffers


_ROLES: list[tuple[Any, Role]] = [
    (tensor.Empty | bufferization.AllocTensor, Role.NEW),
    (tensor.ExtractSlice | tensor.Cast | tensor.ExpandShape | tensor.CollapseShape | tensor.Reshape, Role.VIEW),
    (tensor.Extract | tensor.Dim | tensor.Rank | vector.TransferRead | vector.Gather, Role.READ),
    (bufferization.DeallocTensor, Role.READ),
    (linalg.Structured | linalg.Softmax | tensor.Insert | tensor.InsertSlice | vector.TransferWrite, Role.WRITE),
    (bufferization.MaterializeInDestination, Role.WRITE),
    (Conditional | scf.IndexSwitch | scf.ExecuteRegion | memref.AllocaScope | vector.Mask, Role.CHOICE),
    (CarryingLoop, Role.FOR),
    (scf.While, Role.WHILE),
    (scf.Forall, Role.FORALL),
]
_BRANCHES = (cf.Branch, cf.CondBranch, cf.Switch)


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def is_plain(type: Any) -> bool:
    """Whether it is a tensor that a memref can hold: not one of pointers, nor one with an encoding."""
    return isinstance(type, TensorType) and isinstance(type.element, ScalarType) and type.encoding is None


def has_only_plain_tensors(op: Op) -> bool:
    types = [value.type for value in (*op.operands, *op.results)]
    return all(is_plain(type) if isinstance(type, TensorType) else type is not UNKNOWN for type in types)


def tensor_positions(values: Sequence[Value]) -> list[int]:
    return [position for position, value in enumerate(values) if is_plain(value.type)]


class Roles:
    def __init__(self, functions: set[Op]) -> None:
        """`functions` are those that are to take and return memrefs."""
        self.functions = {op for op in functions if _has_plain_signature(op)}
        self._known: dict[Op, Role] = {}

    def __getitem__(self, op: Op) -> Role:
        if op not in self._known:
            self._known[op] = self._role(op)
        return self._known[op]

    def _role(self, op: Op) -> Role:
        if isinstance(op, _BRANCHES):
            return Role.HANDOVER if has_plain_branches(op.block.region) else Role.FOREIGN
        if isinstance(op, func.Return) and op.parent in self.functions:
            return Role.HANDOVER
        if op.has(TERMINATOR):
            return Role.FOREIGN if op.successors or not op.parent or self[op.parent] not in _YIELDED_TO else Role.YIELD
        if isinstance(op, tensor.ParallelInsertSlice):
            return Role.SHARED_WRITE if self[op.parent] is Role.YIELD else Role.FOREIGN
        if not has_only_plain_tensors(op):
            return Role.FOREIGN
        if isinstance(op, func.Call):
            return Role.NEW if self.functions and op.target in self.functions else Role.FOREIGN
        if isinstance(op, arith.Select):
            return Role.CHOICE if op.condition.type == i1 else Role.FOREIGN
        return next((role for classes, role in _ROLES if isinstance(op, classes)), Role.FOREIGN)


_YIELDED_TO = (Role.CHOICE, Role.FOR, Role.WHILE, Role.FORALL)


def _has_plain_signature(function: Any) -> bool:
    types = (*function.function_type.inputs, *function.function_type.results)
    return all(is_plain(type) for type in types if isinstance(type, TensorType))


def has_plain_branches(region: Region) -> bool:
    return all(isinstance(block.last, _BRANCHES) for block in region.blocks if block.successors)


def blocks_in_order(region: Region) -> list[Block]:
    """Definitions come before their uses."""
    if len(region.blocks) < 2:
        return region.blocks
    return list(dict.fromkeys([*reverse_postorder(region), *region.blocks]))


def exits(op: Op) -> list[Op]:
    """The terminators that give the op its results."""
    ends = (block.last for region in op.regions for block in region.blocks)
    return [end for end in ends if not end.successors and not end.has(NEVER_RETURNS)]


def alternatives(op: Op) -> list[Sequence[Value]]:
    """For a choice: each list of values that may become its results."""
    return [[op.if_true], [op.if_false]] if isinstance(op, arith.Select) else [end.operands for end in exits(op)]


def destinations(op: Op) -> list[int]:
    """The position of the operand that each result overwrites."""
    field = next(op.schema.fields[name] for name in ("inits", "dest", "base") if name in op.schema.fields)
    return list(range(len(op.operands))[field.span(op)]) if op.results else []


def reads(op: Op, position: int) -> bool:
    """Whether the op needs the contents of an operand, and not just its shape."""
    if isinstance(op, linalg.Structured):
        if op.reads(position) or position < len(op.inputs):
            return op.reads(position)
        loops = op.maps[position].plain_dims
        may_not_run = any(size in (0, DYNAMIC) for loop, size in enumerate(op.extents) if loop not in loops)
        return may_not_run or not op.maps[position].is_projected_permutation
    return reads_contents(op, op.operands[position])
