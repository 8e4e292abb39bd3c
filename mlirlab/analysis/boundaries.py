"""Why two dispatches are two.

The IR does not record that. So a copy of the function has its dispatches dissolved into plain tensor ops again, and
the rules of dispatches.py are asked about those. This works on any text, whether or not it is outlined.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.analysis.dispatches import RESHAPES, Group, group_ops, why_apart
from mlirlab.dialects import flow, tensor
from mlirlab.dialects.families.workgroups import IdQuery
from mlirlab.dialects.iree_tensor_ext import (
    DispatchTensorLoad,
    DispatchTensorStore,
    DispatchTensorType,
    DispatchWorkgroupCountFromSlice,
    DispatchWorkloadOrdinal,
)
from mlirlab.ir import Function, Op, Region, TensorType, Type, Value, index, rewriter
from mlirlab.ir.types import types_agree
from mlirlab.ir.values import Copies
from mlirlab.rewrite import Builder


class Crossing(NamedTuple):
    """An op of a kernel uses a value that an earlier dispatch has computed. Two dispatches may share one kernel."""

    dispatch: Op
    op: Op
    value: Value


@dataclass
class Boundaries:
    reasons: dict[Crossing, str] = field(default_factory=dict)
    follows_the_rules: bool = True  # whether `form-dispatch-regions` could have made these dispatches
    is_complete: bool = True  # whether every kernel could be dissolved; a tiled or missing one cannot


def explain_boundaries(function: Function) -> Boundaries:
    return _Explanation(function).boundaries


class _Explanation:
    def __init__(self, function: Function) -> None:
        self.boundaries = Boundaries()
        self.group_of: dict[Op, Group] = {}
        self.dispatch_of: dict[Op, Op] = {}
        self.uses: dict[Crossing, tuple[Value, Op]] = {}  # the same value and op, in the copy
        copy = function.clone()
        for dispatch, twin in list(zip(_dispatches_in(function), _dispatches_in(copy))):
            if dispatch.kernel and _is_plain(dispatch.kernel):
                self._record(dispatch, _Dissolution(dispatch.kernel, twin))
            else:
                self.boundaries.is_complete = False
        self.position = {op: place for place, op in enumerate(copy.walk())}
        self.relays = self._relays()
        for crossing, (value, user) in self.uses.items():
            if reason := self._reason(value, user):
                self.boundaries.reasons[crossing] = reason

    def _record(self, dispatch: flow.Dispatching, dissolved: "_Dissolution") -> None:
        members = list(dissolved.ops.values())
        groups = group_ops(members)
        if len(groups) > 1 or not _has_our_form(dispatch):
            self.boundaries.follows_the_rules = False
        self.group_of.update((op, group) for group in groups for op in group.ops)
        self.dispatch_of.update(dict.fromkeys(members, dispatch))
        for original, op in dissolved.ops.items():
            for value in (operand for inner in original.walk() for operand in inner.operands):
                self.uses[Crossing(dispatch, original, value)] = dissolved.values.get(value, value), op

    def _relays(self) -> set[Op]:
        """The ops of the host that pass on what a dispatch has computed."""
        relays: set[Op] = set()
        for op in self.position:
            makers = (operand.defining_op for operand in op.operands if operand.type != index)
            if op not in self.dispatch_of and any(maker in self.dispatch_of or maker in relays for maker in makers):
                relays.add(op)
        return {op for op in relays if not op.regions and not isinstance(op, flow.Dispatching)}

    def _reason(self, value: Value, user: Op) -> str | None:
        producer = value.defining_op
        if producer is None or value.type == index or self.dispatch_of.get(producer) is self.dispatch_of[user]:
            return None
        if producer in self.relays:
            if isinstance(producer, (*RESHAPES, flow.TensorReshape)):
                return "a reshape stands between them, and tiles are not followed through a reshape"
            return f"{producer.name} stands between them, and stays on the host"
        if producer not in self.dispatch_of:
            return None
        if producer.block is not user.block:
            return "the consumer is in another block, and control flow stays on the host"
        reason = why_apart(value, user, self.group_of, self.position)
        if reason is None:
            self.boundaries.follows_the_rules = False
        return reason


def _dispatches_in(function: Function) -> Iterator[flow.Dispatching]:
    """Each comes before those that use its results, unless blocks are out of order."""
    for op in function.walk():
        if isinstance(op, flow.Dispatching) and not any(
            isinstance(outer, flow.Dispatching) for outer in op.ancestors()
        ):
            yield op


def _has_our_form(dispatch: flow.Dispatching) -> bool:
    """Whether `form-dispatch-regions` writes a dispatch like this. IREE gives no workload, or numbers its entries."""
    count = dispatch.count_region if isinstance(dispatch, flow.Launching) else None
    if not (count and dispatch.kernel and dispatch.workload):
        return False
    has_ordinals = any(isinstance(op, DispatchWorkloadOrdinal) for op in dispatch.kernel.walk())
    return not has_ordinals and any(isinstance(op, DispatchWorkgroupCountFromSlice) for op in count.walk())


def _is_plain(kernel: Region) -> bool:
    """Whether it loads, computes and stores once, as a kernel does until it is tiled."""
    for op in kernel.walk():
        is_access = isinstance(op, DispatchTensorLoad | DispatchTensorStore)
        if isinstance(op, IdQuery) or (is_access and op.block is not kernel.entry):
            return False
    return len(kernel.blocks) == 1


class _Dissolution:
    """Puts the ops of a kernel in the place of a dispatch, with slices for its partial loads and stores."""

    def __init__(self, kernel: Region, dispatch: flow.Dispatching) -> None:
        self.build = Builder.before(dispatch)
        self.ops: dict[Op, Op] = {}  # from the kernel's to their copies
        self.values: Copies = {}  # likewise; an argument of the kernel stands for the tensor that it holds
        self.stored: dict[Value, Value] = {}
        if isinstance(dispatch, flow.DispatchRegion):
            self.values.update(zip(kernel.captured(), dispatch.body.captured()))
        elif isinstance(dispatch, flow.Launching):
            self._bind(kernel, dispatch)
        for op in kernel.entry.ops[:-1]:
            self._copy(op)
        if isinstance(dispatch, flow.Launching):
            arguments = [kernel.args[place] for place in dispatch.result_places]
            results = [self.stored.get(argument, self.values[argument]) for argument in arguments]
        else:
            results = [self.values[value] for value in kernel.yielded]
        rewriter.replace(dispatch, [self._as(new, old.type) for new, old in zip(results, dispatch.results)])

    def _bind(self, kernel: Region, dispatch: flow.Launching) -> None:
        for argument, value in zip(kernel.args, dispatch.bound):
            if value.owner is dispatch:  # a result, which holds nothing yet
                value = self.build(flow.TensorEmpty, (), type=value.type)
            if isinstance(argument.type, DispatchTensorType):
                value = self._as(value, argument.type.tensor)
            self.values[argument] = value

    def _copy(self, op: Op) -> None:
        if isinstance(op, flow.DispatchTieShape):
            self.values[op.result] = self.values[op.operand]
        elif isinstance(op, DispatchTensorLoad):
            self.values[op.result] = self._load(op)
        elif isinstance(op, DispatchTensorStore):
            self.stored[flow.storage_of(op.target)] = self._store(op)
        else:
            self.ops[op] = self.build.clone(op, self.values)

    def _load(self, load: DispatchTensorLoad) -> Value:
        source = self.values[load.source]
        if load.is_whole:
            return self._as(source, load.result.type)
        self.ops[load] = self.build.op(tensor.ExtractSlice, source, *self._window(load), type=load.result.type)
        return self.ops[load].result

    def _store(self, store: DispatchTensorStore) -> Value:
        value = self.values[store.value]
        if store.is_whole:
            return value
        self.ops[store] = self.build.op(tensor.InsertSlice, value, self.values[store.target], *self._window(store))
        return self.ops[store].result

    def _window(self, access: DispatchTensorLoad | DispatchTensorStore) -> list[list[Value | int]]:
        parts = access.offsets, access.sizes, access.strides
        return [[self.values[item] if isinstance(item, Value) else item for item in part] for part in parts]

    def _as(self, value: Value, type: Type) -> Value:
        """IREE lets a kernel see a tensor in another shape than the host does."""
        if isinstance(type, TensorType) and not types_agree(value.type, type):
            return self.build(flow.TensorReshape, value, (), (), type=type)
        return value
