"""Which ops will work on memrefs, and what they do with their buffers. The analysis and the rewriting both ask here."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import TypeGuard

from mlirlab.dialects import arith, bufferization, memref, scf, tensor, vector
from mlirlab.ir import (
    NEVER_RETURNS,
    TERMINATOR,
    Block,
    BranchLike,
    CallLike,
    Function,
    Op,
    Region,
    RegionBranch,
    ScalarType,
    TensorType,
    Type,
    Value,
    exits_of,
    i1,
    reads_contents,
)
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.types import UNKNOWN
from mlirlab.rewrite import Bufferizable

BORDERS = (bufferization.ToTensor, bufferization.ToBuffer)


class Role(Enum):
    BUFFERIZED = auto()  # it will work on memrefs
    HANDOVER = auto()  # a branch or a return: whoever gets its operands may write to them
    YIELD = auto()  # is dealt with by the op around it
    FOREIGN = auto()  # has no form on memrefs


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def is_plain(type: Type) -> TypeGuard[TensorType]:
    """Whether it is a tensor that a memref can hold: not one of pointers, nor one with an encoding."""
    return isinstance(type, TensorType) and isinstance(type.element, ScalarType) and type.encoding is None


def has_only_plain_tensors(op: Op) -> bool:
    types = [value.type for value in (*op.operands, *op.results)]
    return all(is_plain(type) if isinstance(type, TensorType) else type is not UNKNOWN for type in types)


def tensor_positions(values: Sequence[Value]) -> list[int]:
    return [position for position, value in enumerate(values) if is_plain(value.type)]


class Roles:
    def __init__(self, functions: set[Function], takes_row_major: bool = False, borders: bool = False) -> None:
        """`functions` are those that are to take and return memrefs. With `borders`, to_tensor and to_buffer go."""
        self.takes_row_major, self._borders = takes_row_major, borders
        self.functions = {op for op in functions if _has_plain_signature(op)}
        self._known: dict[Op, Role] = {}

    def __getitem__(self, op: Op) -> Role:
        """It is remembered, since the op's types will change."""
        if op not in self._known:
            self._known[op] = self._terminator_role(op) if op.has(TERMINATOR) else self._role(op)
        return self._known[op]

    def _terminator_role(self, op: Op) -> Role:
        if op.successors:
            return Role.HANDOVER if has_plain_branches(op.parent_block.parent_region) else Role.FOREIGN
        parent = op.parent
        if parent in self.functions:
            return Role.FOREIGN if op.has(NEVER_RETURNS) else Role.HANDOVER
        if parent and (is_choice(parent) or isinstance(parent, RegionBranch | scf.Forall)):
            return Role.YIELD if self[parent] is Role.BUFFERIZED else Role.FOREIGN
        return Role.FOREIGN

    def _role(self, op: Op) -> Role:
        takes_part = isinstance(op, Bufferizable) or (self._borders and isinstance(op, BORDERS))
        if not takes_part or isinstance(op, Function) or not has_only_plain_tensors(op):
            return Role.FOREIGN
        match op:
            case tensor.ParallelInsertSlice():
                is_bufferized = self[op.parent_op] is Role.YIELD
            case CallLike():
                is_bufferized = bool(self.functions) and op.target in self.functions
            case arith.Select():
                is_bufferized = op.condition.type == i1
            case _:
                is_bufferized = True
        return Role.BUFFERIZED if is_bufferized else Role.FOREIGN


def _has_plain_signature(function: Function) -> bool:
    types = (*function.function_type.inputs, *function.function_type.results)
    return all(is_plain(type) for type in types if isinstance(type, TensorType))


def has_plain_branches(region: Region) -> bool:
    return all(isinstance(block.last, BranchLike) for block in region.blocks if block.successors)


def blocks_in_order(region: Region) -> list[Block]:
    """Definitions come before their uses."""
    if len(region.blocks) < 2:
        return region.blocks
    return list(dict.fromkeys([*reverse_postorder(region), *region.blocks]))


def is_choice(op: Op) -> bool:
    """Whether each result is one of several tensors, chosen at run time, and no region of it runs after another."""
    if isinstance(op, RegionBranch):
        entries = [edge for edge in op.edges() if edge.target is not None]
        takes_tensors = any(map(is_tensor, op.operands))
        return not takes_tensors and all(edge.source is None for edge in entries)
    return isinstance(op, arith.Select | memref.AllocaScope | vector.Mask)


def exits(op: Op) -> list[Op]:
    """The terminators through which control leaves its regions."""
    return [end for region in op.regions for end in exits_of(region)]


def alternatives(op: Op) -> list[Sequence[Value]]:
    """For a choice: each list of values that may become its results."""
    return [[op.if_true], [op.if_false]] if isinstance(op, arith.Select) else [end.operands for end in exits(op)]


def reads(op: Op, position: int) -> bool:
    """Whether the op needs the contents of an operand, and not just its shape."""
    return op.reads_position(position) if isinstance(op, Bufferizable) else reads_contents(op, op.operands[position])
