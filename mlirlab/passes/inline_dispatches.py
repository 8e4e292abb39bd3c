"""Puts the ops of each kernel back where it is launched, so that the passes for plain tensors can go on from there."""

from collections.abc import Sequence

from mlirlab.dialects import arith, flow, scf, tensor
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.dims import UNTIED, dims_of_each
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.families.workgroups import WORKGROUP_SIZE, CountQuery, IdQuery, WorkgroupQuery
from mlirlab.dialects.iree_tensor_ext import (
    CountPlaceholder,
    DispatchTensorLoad,
    DispatchTensorStore,
    DispatchTensorType,
)
from mlirlab.dialects.linalg.building import filled
from mlirlab.ir import Block, Op, Type, Value
from mlirlab.ir.symbols import referenced_names
from mlirlab.ir.types import types_agree
from mlirlab.ir.values import Copies
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, pattern

Contents = dict[Value, Value]
"""For each dispatch tensor of a kernel, the tensor that it holds at some point."""


@compiler_pass("inline-dispatches", whole_module=True)
def inline_dispatches(module: ModuleOp, journal: Journal) -> None:
    """Replaces each dispatch by the ops of its kernel, in a loop over its workgroups if it has several."""
    expand(module, [inline_region, inline_kernel, splat_by_filling], journal)
    mentioned = {
        name for op in module.body.entry if not isinstance(op, flow.Executable) for name in referenced_names(op)
    }
    for op in module.body.entry.ops:
        if isinstance(op, flow.Executable) and op.sym_name not in mentioned:
            op.erase()


@pattern
def inline_region(op: flow.DispatchRegion, build: Builder) -> Sequence[Value]:
    if len(op.body.blocks) > 1:
        raise Decline("its body has several blocks")
    return build.inline(op.body, [])


@pattern
def inline_kernel(op: flow.Launching, build: Builder) -> Sequence[Value]:
    """A load becomes a slice of what its dispatch tensor holds, and a store makes that hold a new tensor."""
    if op.kernel is None or len(op.kernel.blocks) != 1:
        raise Decline("its kernel is not one block in this module")
    kernel = op.kernel.entry
    dims = dims_of_each([result.type for result in op.results], op.result_dims)
    untied = [(result, sizes) for result, sizes, tie in zip(op.results, dims, op.ties) if tie == UNTIED]
    given = [*op.arguments, *(build(tensor.Empty, sizes, type=result.type) for result, sizes in untied)]
    copies: Copies = dict(zip(kernel.args, given))
    storage = {argument: argument.type for argument in kernel.args if isinstance(argument.type, DispatchTensorType)}
    contents = {argument: _cast(build, given[argument.index], type.tensor) for argument, type in storage.items()}
    written = [argument for argument, type in storage.items() if type.access != "readonly"]
    counts = _workgroup_counts(op, kernel, build)

    def workgroup(inside: Builder, ids: list[Value], carried: Sequence[Value]) -> list[Value]:
        held = contents | dict(zip(written, carried))
        _Workgroup(copies, ids, counts).copy(kernel, inside, held)
        return [held[argument] for argument in written]

    finals = loop_nest(build, [(0, count, 1) for count in counts], workgroup, [contents[each] for each in written])
    contents.update(zip(written, finals))
    places = zip(op.result_places, op.results)
    return [_cast(build, contents[kernel.args[place]], result.type) for place, result in places]


@pattern
def splat_by_filling(op: flow.TensorSplat, build: Builder) -> Value:
    value, *dims = op.operands
    return filled(build, filled_in(op.result.type.shape, dims), value)


def _cast(build: Builder, value: Value, type: Type) -> Value:
    if not types_agree(value.type, type):
        raise Decline(f"its kernel sees a {value.type} as a {type}")
    return value if value.type == type else build(tensor.Cast, value, type=type)


def _workgroup_counts(op: flow.Launching, kernel: Block, build: Builder) -> list[Value]:
    """Empty for a kernel that never asks where it is in the grid, since that runs once."""
    if not any(isinstance(inner, WorkgroupQuery) for outer in kernel for inner in outer.walk()):
        return []
    count = op.count_region
    if count is None or len(count.blocks) != 1 or any(isinstance(inner, CountPlaceholder) for inner in count.entry):
        raise Decline("it does not say how many workgroups it has")
    return build.inline(count, op.workload)


class _Workgroup:
    """Copies a kernel's ops for one point of the grid."""

    def __init__(self, copies: Copies, ids: Sequence[Value], counts: Sequence[Value]) -> None:
        self._copies, self._ids, self._counts = copies, ids, counts

    def copy(self, block: Block, build: Builder, contents: Contents) -> None:
        for op in block.ops[:-1]:
            if isinstance(op, WorkgroupQuery):
                self._copies[op.result] = self._answer(op, build)
            elif isinstance(op, DispatchTensorLoad):
                self._copies[op.result] = self._loaded(op, build, contents[flow.storage_of(op.source)])
            elif isinstance(op, DispatchTensorStore):
                target = flow.storage_of(op.target)
                contents[target] = self._stored(op, build, contents[target])
            elif isinstance(op, scf.For) and _needs_the_dispatch(op):
                self._copy_loop(op, build, contents)
            elif not isinstance(op, flow.DispatchTieShape):
                if _needs_the_dispatch(op):
                    raise Decline(f"its kernel uses a dispatch tensor or the grid in a {op.name}")
                build.clone(op, self._copies)

    def _answer(self, query: WorkgroupQuery, build: Builder) -> Value:
        if isinstance(query, IdQuery):
            return self._ids[query.dimension]
        if isinstance(query, CountQuery):
            return self._counts[query.dimension]
        return arith.constant(build, WORKGROUP_SIZE)

    def _loaded(self, load: DispatchTensorLoad, build: Builder, whole: Value) -> Value:
        if load.is_whole and (load.source_dims or load.result.type.is_static) and load.result.type == whole.type:
            return whole
        return build(tensor.ExtractSlice, whole, *self._window(load), type=load.result.type)

    def _stored(self, store: DispatchTensorStore, build: Builder, whole: Value) -> Value:
        (value,) = self._copied([store.value])
        if store.is_whole and (store.target_dims or store.value.type.is_static) and value.type == whole.type:
            return value
        return build(tensor.InsertSlice, value, whole, *self._window(store))

    def _window(self, access: DispatchTensorLoad | DispatchTensorStore) -> list[list[tensor.Size]]:
        parts = (access.offsets, access.sizes, access.strides)
        return [[self._copied([item])[0] if isinstance(item, Value) else item for item in part] for part in parts]

    def _copied(self, values: Sequence[Value]) -> list[Value]:
        return [self._copies.get(value, value) for value in values]

    def _copy_loop(self, loop: scf.For, build: Builder, contents: Contents) -> None:
        """What it stores to is carried around it, after the values that it carries already."""
        stores = (op for op in loop.walk() if isinstance(op, DispatchTensorStore))
        written, count = list(dict.fromkeys(flow.storage_of(store.target) for store in stores)), len(loop.inits)

        def trip(inside: Builder, *arguments: Value) -> list[Value]:
            self._copies.update(zip(loop.body.args, arguments))
            held = contents | dict(zip(written, arguments[1 + count :]))
            self.copy(loop.body.entry, inside, held)
            return [*self._copied(loop.body.yielded), *(held[each] for each in written)]

        inits = [*self._copied(loop.inits), *(contents[each] for each in written)]
        body = build.region([loop.lower.type, *(init.type for init in inits)], trip, scf.Yield)
        bounds = self._copied([loop.lower, loop.upper, loop.step])
        results = build.op(scf.For, *bounds, inits, body=body, unsignedCmp=loop.unsignedCmp).results
        self._copies.update(zip(loop.results, results))
        contents.update(zip(written, results[count:]))


def _needs_the_dispatch(op: Op) -> bool:
    return any(
        isinstance(inner, WorkgroupQuery) or any(isinstance(each.type, DispatchTensorType) for each in inner.operands)
        for inner in op.walk()
    )
