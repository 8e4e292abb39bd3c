"""Decides which ops share a dispatch, and says why two do not.

A dispatch is one kernel, whose workgroups each compute one tile of its root op. Another op may join if it can work
on that same tile: a consumer of the root's result, or a producer whose elements are each read once. Ops that cost
nothing, such as fills and slices, belong to no group: each dispatch that needs one gets a copy.

Each rule is a function that returns its objection, or None. `group_ops` obeys them, and `why_apart` quotes them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mlirlab.analysis.dependences import is_elementwise
from mlirlab.analysis.folding import splat_of
from mlirlab.dialects import cf, linalg, tensor
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.ir import (
    CONSTANT,
    STAYS_ON_HOST,
    CallLike,
    LoopLike,
    Op,
    RegionBranch,
    ScalarType,
    TensorType,
    Value,
)
from mlirlab.runtime.interfaces import MakesEmpty

Axes = tuple[int | None, ...]
"""For each dimension of a tensor, the loop of the root that it is tiled with, or None."""

RESHAPES = (tensor.Cast, tensor.CollapseShape, tensor.ExpandShape)
_COPIES = (tensor.Concat, tensor.InsertSlice, tensor.Pad)
_BOOKKEEPING = (*RESHAPES, tensor.Reshape, tensor.FromElements, tensor.Insert, tensor.Splat, MakesEmpty)


@dataclass(eq=False)
class Group:
    """The ops of one dispatch. It will stand where the last of them does."""

    root: Op
    ops: set[Op] = field(default_factory=set)
    consumers: list[Op] = field(default_factory=list)  # those of its ops that follow the root
    axes: dict[Value, Axes] = field(default_factory=dict)  # for the results of the root and its consumers


def is_kernel(op: Op) -> bool:
    return computes_tensors(op) and not why_no_kernel(op)


def computes_tensors(op: Op) -> bool:
    """Whether the op makes tensors, and is more than a constant, a change of shape or control flow."""
    if not op.results or not all(isinstance(result.type, TensorType) for result in op.results):
        return False
    if isinstance(op, CarryingLoop):  # one that works element by element, as a lowered scatter does
        inside = list(op.body.walk())
        return any(isinstance(inner, tensor.Insert) for inner in inside) and not any(map(computes_tensors, inside))
    return not op.has(CONSTANT | STAYS_ON_HOST) and not isinstance(
        op, (*_BOOKKEEPING, CallLike, LoopLike, RegionBranch)
    )


def why_no_kernel(op: Op) -> str | None:
    if any(inner.own_effects() and not isinstance(inner, cf.Assert) for inner in op.walk()):
        return op.refusal() or "it touches memory or has side effects, which must stay in order on the host"
    return op.refusal()


def is_copied(op: Op) -> bool:
    """Whether each dispatch that uses the op should repeat it, instead of being handed its result."""
    if op.has(CONSTANT):
        return isinstance(op.result.type, ScalarType) or splat_of(op.result) is not None
    if isinstance(op, RESHAPES):
        source = op.operands[0].defining_op
        return source is not None and not isinstance(source, RESHAPES) and is_copied(source)
    return isinstance(op, tensor.Empty | tensor.ExtractSlice) or (isinstance(op, linalg.Fill) and is_kernel(op))


def _is_root(op: Op) -> bool:
    """Whether it must set the tiles of its dispatch, since it cannot work on those of another op."""
    return not is_elementwise(op) and not isinstance(op, _COPIES)


# Forming the groups.


def group_ops(ops: Sequence[Op]) -> list[Group]:
    """The dispatches for a run of ops in one block, last first. Roots take consumers, and then producers follow."""
    position = {op: place for place, op in enumerate(ops)}
    kernels = {op: None for op in ops if is_kernel(op) and not is_copied(op)}
    group_of: dict[Op, Group] = {}
    for op in kernels:
        if op not in group_of and _is_root(op):
            group = Group(op, {op})
            _add_consumers(group, position, lambda user: user in kernels and user not in group_of)
            group_of.update(dict.fromkeys(group.ops, group))
    for op in reversed(kernels):
        if op not in group_of:
            group_of[op] = _group_of_users(op, group_of) or Group(op)
            group_of[op].ops.add(op)
    return list(dict.fromkeys(group_of[op] for op in reversed(kernels)))


def _add_consumers(group: Group, position: Mapping[Op, int], is_free: Callable[[Op], bool]) -> None:
    """Only the earliest outside user may join: the group moves down to it, and must not pass any other."""
    root = group.root
    if not isinstance(root, linalg.Structured):
        return
    group.axes.update((result, map.plain_dims) for result, map in zip(root.results, root.output_maps))
    waiting = _users_beside(root) & position.keys()
    while waiting:
        user = min(waiting, key=position.__getitem__)
        if not is_free(user) or _why_no_consumer(user, group):
            return
        group.ops.add(user)
        group.consumers.append(user)
        if isinstance(user, linalg.Structured):
            loops = dict(_paired_loops(user, group.axes))
            for result, map in zip(user.results, user.output_maps):
                group.axes[result] = tuple(loops.get(loop) for loop in map.plain_dims)
        waiting.remove(user)
        waiting |= _users_beside(user) & position.keys()


def _users_beside(op: Op) -> set[Op]:
    """The ops of its block that use its results, or hold an op that does."""
    holders = (op.parent_block.ancestor_of(user) for result in op.results for user in result.users)
    return {holder for holder in holders if holder}


def _group_of_users(producer: Op, group_of: Mapping[Op, Group]) -> Group | None:
    """The one group that holds all its users, if none of them objects."""
    uses = [(result, user) for result in producer.results for user in result.users]
    groups = {group_of.get(user) for _, user in uses}
    if len(groups) != 1 or not is_elementwise(producer) or any(_why_no_producer(*use) for use in uses):
        return None
    return groups.pop()


# The rules.

_COMPUTED_INDICES = "the consumer's body reads it at indices that it computes, which may lie in any tile"


def _why_no_consumer(user: Op, group: Group) -> str | None:
    """Why it cannot go on working with each tile that the group's root has finished."""
    root = group.root
    if not isinstance(root, linalg.Structured):
        return f"{root.name} is not a linalg loop nest, so it has no tiles to share"
    if _is_root(user):
        reduces = isinstance(user, linalg.Structured) and user.carried_loops
        what = "the consumer is a reduction" if reduces else f"{user.name} is not an elementwise linalg op"
        return f"{what}, so it is a root, and the dispatch before it has a root already"
    if group.consumers and isinstance(group.consumers[-1], tensor.InsertSlice):
        return "the dispatch before it ends by storing its tiles into a slice, and nothing can follow that"
    if isinstance(user, tensor.InsertSlice) and user.dest not in group.axes:
        return None  # the tiles are stored straight into the window
    if not isinstance(user, linalg.Structured):
        return f"{user.name} copies the whole tensor, and does not work tile by tile"
    if user.loop_count > root.loop_count:
        return "the consumer has more loops than the root before it, so it does not fit the root's tiles"
    if not group.axes.keys().isdisjoint(user.body.captured()):
        return _COMPUTED_INDICES
    if not _stays_in_its_tile(user, group.axes):
        return "the consumer's indexing maps reach beyond one tile of the root before it"
    return None


def _stays_in_its_tile(consumer: linalg.Structured, axes: Mapping[Value, Axes]) -> bool:
    maps = [map for operand, map in zip(consumer.operands, consumer.maps) if operand in axes]
    if not all(map.is_projected_permutation for map in maps):
        return False
    pairs = _paired_loops(consumer, axes)
    return len({own for own, _ in pairs}) == len({of_root for _, of_root in pairs}) == len(pairs)


def _paired_loops(consumer: linalg.Structured, axes: Mapping[Value, Axes]) -> set[tuple[int | None, int]]:
    """Each loop of the consumer, with a loop of the root that goes along the same dimension of some tensor."""
    return {
        (own, of_root)
        for operand, map in zip(consumer.operands, consumer.maps)
        for own, of_root in zip(map.plain_dims, axes.get(operand, ()))
        if of_root is not None
    }


def _why_no_producer(value: Value, user: Op) -> str | None:
    """Why the elementwise op that makes `value` cannot be computed where `user` reads it."""
    if value not in user.operands:
        return _COMPUTED_INDICES
    if isinstance(user, (*_COPIES, linalg.Pack)):
        return None
    if not isinstance(user, linalg.Structured):
        return f"{user.name} is not a linalg loop nest, so it needs the whole tensor"
    for operand, map in zip(user.inputs, user.maps):
        if operand is value and not map.is_permutation:
            used = {loop for result in map.results for loop in result.dims}
            if any(extent != 1 for loop, extent in enumerate(user.extents) if loop not in used):
                return "the consumer reads each element many times, and would recompute it each time"
            return "the consumer's indexing map is not a permutation, so it might recompute or skip elements"
    return None


# Explaining the groups.


def why_apart(value: Value, user: Op, group_of: Mapping[Op, Group], position: Mapping[Op, int]) -> str | None:
    """The rule that keeps `user` from the group that makes `value`, in one block. None if no rule does."""
    producer = value.defining_op
    if isinstance(user, tensor.ExtractSlice):
        return "only a slice of it is read, and nothing fuses through a slice"
    if is_copied(user):
        return f"it is read through {user.name}, and only a direct consumer can join"
    if producer is None or producer not in group_of or user not in group_of:
        return None
    before, after = group_of[producer], group_of[user]
    if isinstance(producer, _COPIES):
        return f"{producer.name} is not a linalg loop nest, so it has no tiles to share"
    if producer is not before.root and producer not in before.consumers:
        return None
    if not _is_root(before.root):
        return _why_no_producer(value, user) or _why_stored_anyway(producer, after)
    if reason := _why_no_consumer(user, before):
        return reason
    if user in after.consumers:
        return "the consumer has joined another root, and a dispatch has only one"
    others = {other for op in before.ops for other in _users_beside(op)} - before.ops - {user}
    if any(_may_have_come_first(other, user, group_of, position) for other in others):
        return "an op that cannot join needs a result of that dispatch first"
    return None


def _why_stored_anyway(producer: Op, group: Group) -> str | None:
    if not _users_beside(producer) <= group.ops:
        return "its result is needed elsewhere too, and a producer joins only a dispatch that has all its users"
    if _group_of_users(producer, dict.fromkeys(group.ops, group)) is None:
        return "another op of that dispatch needs the whole result, or reads its elements more than once"
    return None


def _may_have_come_first(op: Op, user: Op, group_of: Mapping[Op, Group], position: Mapping[Op, int]) -> bool:
    """Forming a dispatch moves its ops down to the last of them, so their old places are no longer known."""
    has_moved = op in group_of and any(position[other] > position[op] for other in group_of[op].ops)
    return position[op] < position[user] or has_moved or is_copied(op)
