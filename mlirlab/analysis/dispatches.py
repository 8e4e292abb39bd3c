"""Decides which ops share a dispatch.

A dispatch is one kernel, whose workgroups each compute one tile of its root op. Another op may join if it can work
on that same tile: a consumer of the root's result, or a producer whose elements are each read once. Ops that cost
nothing, such as fills and slices, belong to no group: each dispatch that needs one gets a copy.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mlirlab.analysis.dependences import is_elementwise
from mlirlab.dialects import cf, linalg, scf, tensor
from mlirlab.ir import CONSTANT, Block, DenseElements, Op, ScalarType, TensorType, Value

Axes = tuple[Any, ...]
"""For each dimension of a tensor, the one of the root's result that it is tiled with, or None."""

_COMPUTING_DIALECTS = {"arith", "chlo", "complex", "iree_linalg_ext", "linalg", "math", "stablehlo", "tm_tensor"}
_RESHAPES = (tensor.Cast, tensor.CollapseShape, tensor.ExpandShape)
_COPIES = (tensor.Concat, tensor.InsertSlice, tensor.Pad)
_TENSOR_KERNELS = (*_COPIES, tensor.Bitcast, tensor.ExtractSlice, tensor.Gather, tensor.Generate, tensor.Scatter)
_ON_THE_HOST = {f"stablehlo.{name}" for name in "case get_dimension_size get_tuple_element if reshape while".split()}


@dataclass(eq=False)
class Group:
    """The ops of one dispatch. It will stand where the last of them does."""

    root: Op
    ops: set[Op] = field(default_factory=set)


def is_kernel(op: Op) -> bool:
    return computes_tensors(op) and not why_no_kernel(op)


def computes_tensors(op: Op) -> bool:
    """Whether the op makes tensors, and is more than a constant, a change of shape or control flow."""
    if not op.results or not all(isinstance(result.type, TensorType) for result in op.results):
        return False
    if isinstance(op, scf.For):  # one that works element by element, as a lowered scatter does
        inside = list(op.body.walk())
        return any(isinstance(inner, tensor.Insert) for inner in inside) and not any(map(computes_tensors, inside))
    computes = op.name.partition(".")[0] in _COMPUTING_DIALECTS or isinstance(op, _TENSOR_KERNELS)
    return computes and op.name not in _ON_THE_HOST and not op.has(CONSTANT)


def why_no_kernel(op: Op) -> str | None:
    if any(inner.own_effects() and not isinstance(inner, cf.Assert) for inner in op.walk()):
        return op.refusal() or "it touches memory or has side effects, which must stay in order on the host"
    return op.refusal()


def is_copied(op: Op) -> bool:
    """Whether each dispatch that uses the op should repeat it, instead of being handed its result."""
    if op.has(CONSTANT):
        value = getattr(op, "value", None)
        return isinstance(op.result.type, ScalarType) or (isinstance(value, DenseElements) and value.splat is not None)
    if isinstance(op, _RESHAPES):
        source = op.operands[0].owner
        return isinstance(source, Op) and not isinstance(source, _RESHAPES) and is_copied(source)
    return isinstance(op, tensor.Empty | tensor.ExtractSlice) or (isinstance(op, linalg.Fill) and is_kernel(op))


def group_ops(block: Block) -> list[Group]:
    """The dispatches for the ops directly in `block`, last first."""
    position = {op: place for place, op in enumerate(block.ops)}
    kernels = {op: None for op in position if is_kernel(op) and not is_copied(op)}
    group_of: dict[Op, Group] = {}
    for op in kernels:
        if op not in group_of and not is_elementwise(op) and not isinstance(op, _COPIES):
            group = Group(op, {op})
            _add_consumers(group, position, lambda user: user in kernels and user not in group_of)
            group_of.update(dict.fromkeys(group.ops, group))
    for op in reversed(kernels):
        if op not in group_of:
            group_of[op] = _group_of_users(op, group_of) or Group(op)
            group_of[op].ops.add(op)
    return list(dict.fromkeys(group_of[op] for op in reversed(kernels)))


def _add_consumers(group: Group, position: dict[Op, int], is_free: Callable[[Op], bool]) -> None:
    """Only the earliest outside user may join: the group moves down to it, and must not pass any other."""
    root = group.root
    if not isinstance(root, linalg.Structured):
        return
    axes: dict[Value, Axes] = {result: map.plain_dims for result, map in zip(root.results, root.output_maps)}
    user: Any = root
    waiting: set[Any] = set()
    while True:
        waiting.update(root.block.ancestor_of(other) for result in user.results for other in result.users)
        waiting -= {user, None}
        user = min(waiting, key=position.__getitem__, default=None)
        if not is_free(user):
            return
        if isinstance(user, tensor.InsertSlice) and user.dest not in axes:
            group.ops.add(user)  # the tiles are stored straight into the window
            return
        loops = _tiled_loops(user, axes) if is_elementwise(user) and user.loop_count <= root.loop_count else None
        if loops is None:
            return
        group.ops.add(user)
        for result, map in zip(user.results, user.output_maps):
            axes[result] = tuple(loops.get(loop) for loop in map.plain_dims)


def _tiled_loops(consumer: linalg.Structured, axes: dict[Value, Axes]) -> dict[Any, Any] | None:
    """The root's loop for each of the consumer's, or None if some iteration would need another tile."""
    if not axes.keys().isdisjoint(consumer.body.captured()):
        return None
    pairs: set[tuple[Any, Any]] = set()
    for operand, map in zip(consumer.operands, consumer.maps):
        if operand in axes:
            if not map.is_projected_permutation:
                return None
            pairs.update(pair for pair in zip(map.plain_dims, axes[operand]) if pair[1] is not None)
    loops = dict(pairs)
    return loops if len(set(loops.values())) == len(pairs) else None


def _group_of_users(producer: Op, group_of: dict[Op, Group]) -> Group | None:
    """The one group that holds all its users, if they read each element just once."""
    uses = [(result, user) for result in producer.results for user in result.users]
    groups = {group_of.get(user) for _, user in uses}
    if len(groups) == 1 and is_elementwise(producer) and all(_reads_once(user, result) for result, user in uses):
        return groups.pop()
    return None


def _reads_once(user: Op, value: Value) -> bool:
    if isinstance(user, linalg.Structured):
        positions = (k for k, operand in enumerate(user.operands) if operand is value)
        return all(k >= len(user.inputs) or user.maps[k].is_permutation for k in positions)
    return isinstance(user, (*_COPIES, linalg.Pack))
