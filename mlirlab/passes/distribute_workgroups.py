"""Distribution: the tiles of a kernel are dealt out to workgroups."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from mlirlab.dialects import affine, flow, hal, linalg, scf, tensor
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.dims import dims_of_each
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.families.workgroups import IdQuery
from mlirlab.dialects.iree_tensor_ext import DispatchTensorLoad, DispatchTensorStore, DispatchTensorType
from mlirlab.ir import DYNAMIC, WRITES, Block, Function, Op, Region, TensorType, Value, index, shape_of
from mlirlab.ir.affine import ceil_div, symbol
from mlirlab.passes.canonicalize.sizes import resolve_dim
from mlirlab.passes.common.edits import replace_contents
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.tile.fusion import fuse_producers
from mlirlab.passes.tile.legality import plan_tiling, require_options
from mlirlab.passes.tile.loops import tile_span
from mlirlab.passes.tile.tiles import Cutter
from mlirlab.rewrite import Builder, Decline, Journal, Window, apply_patterns, replace
from mlirlab.runtime.interfaces import FetchesBinding

AXES = "xyz"
Kernel = flow.DispatchWorkgroups | Function
Access = DispatchTensorLoad | DispatchTensorStore


class Share(NamedTuple):
    """What one axis of the grid divides."""

    target: Value[DispatchTensorType]
    axis: int
    tile_size: int


@compiler_pass("distribute-workgroups")
def distribute_workgroups(module: ModuleOp, journal: Journal, sizes: tuple[int, ...]) -> None:
    """Tiles the parallel loops of each dispatch, and deals the tiles out: a workgroup starts at the tile with its
    id, and strides by the workgroup count. The answer is the same for any count."""
    require_options(sizes)
    everything = list(module.walk())
    launches: dict[Op, list[flow.Launching]] = {}
    for op in everything:
        if isinstance(op, flow.DispatchRegion):
            journal.remark(op, "a region is no kernel yet: convert it to flow.dispatch.workgroups first")
        elif isinstance(op, flow.Launching) and op.kernel:
            launches.setdefault(op.kernel.parent_op, []).append(op)
    kernels = dict.fromkeys(_kernel_around(op) for op in everything if isinstance(op, DispatchTensorStore))
    if not kernels:
        journal.remark(module, "it holds no dispatch that stores a result")
    for kernel in filter(None, kernels):
        backup, notes = kernel.body.clone(), Journal()
        try:
            shares = _distribute(kernel, sizes, notes)
        except Decline as reason:
            journal.remark(kernel, f"it is not distributed: {reason}")
            replace_contents(kernel.body, backup)
            continue
        journal.match(kernel, "distribute", "Each workgroup takes every so many tiles.")
        journal.matches += notes.matches
        journal.remarks += notes.remarks
        if kernel in launches:
            _count_workgroups(launches[kernel], shares)


def _kernel_around(op: Op) -> Kernel | None:
    return next((outer for outer in op.ancestors() if isinstance(outer, Kernel)), None)


def _distribute(kernel: Kernel, sizes: Sequence[int], journal: Journal) -> list[Share]:
    ops = list(kernel.body.walk())
    if any(isinstance(op, IdQuery) for op in ops):
        raise Decline("it reads workgroup ids already")
    by_root: dict[linalg.Structured, list[DispatchTensorStore]] = {}
    for op in ops:
        if op.own_effects() & WRITES and not isinstance(op, FetchesBinding):
            if not isinstance(op, DispatchTensorStore) or op.block is not kernel.body.entry:
                raise Decline(f"every workgroup would repeat its {op.name}")
            by_root.setdefault(_root_of(op), []).append(op)
    targets = [_storage(store.target) for stores in by_root.values() for store in stores]
    if len(set(targets)) < len(targets):
        raise Decline("it stores to one tensor twice")
    shares = [_distribute_root(kernel, root, stores, sizes, journal) for root, stores in reversed(by_root.items())]
    apply_patterns(kernel, [resolve_dim])  # so that no tensor is loaded whole only to be asked its size
    _require_no_race(kernel)
    return shares[0]


def _root_of(store: DispatchTensorStore) -> linalg.Structured:
    """The op whose tiles it will store."""
    root = store.value.defining_op
    if isinstance(root, linalg.Softmax):
        replace(root, [root.decompose(Builder.before(root))])
        root = store.value.defining_op
    if not isinstance(root, linalg.Structured):
        raise Decline(f"what it stores comes from {root.name if root else 'outside'}, which has no tiles")
    if not _writes_everything(root, store.value):
        raise Decline(f"the tiles of its {root.name} do not cover all that it stores")
    return root


def _writes_everything(op: linalg.Structured, result: Value) -> bool:
    indices = op.output_maps[result.index].results
    loops = [index.dim for index, size in zip(indices, shape_of(result.type)) if index.terms or size != 1]
    return None not in loops and len(set(loops)) == len(loops)


def _distribute_root(
    kernel: Kernel, root: linalg.Structured, stores: list[DispatchTensorStore], sizes: Sequence[int], journal: Journal
) -> list[Share]:
    parallel = [0 if loop in root.carried_loops else size for loop, size in enumerate(sizes)]
    plan = plan_tiling(root, parallel)
    for remark in plan.remarks:
        journal.remark(root, remark)
    if not plan.sizes:
        raise Decline(f"these sizes cut no parallel loop of its {root.name}")
    steps, before = list(plan.sizes.values()), Builder.before(stores[-1])
    extents = [root.loop_size(before, loop) for loop in plan.sizes]
    # An update in place must not be repeated by workgroups along the axes that the tiles do not use.
    idle = max(len(AXES) - len(steps), 0) if any(store.target.type.access == "readwrite" for store in stores) else 0
    builders = list(_strided_loops(kernel, before, [1] * idle + steps, [1] * idle + extents))[idle:]
    loops = {
        loop: tile_span(build, build.block.args[0], step, extent)
        for loop, build, step, extent in zip(plan.sizes, builders, steps, extents)
    }
    cutter, inside = Cutter(builders), builders[-1]
    tile = cutter.tile(root, loops, inside)
    first, first_dims = stores[0].target, root.output_maps[stores[0].value.index].plain_dims
    kept = stores[0].kept(stores[0].value.type)
    for store in stores:
        window = cutter.window(root, len(root.inputs) + store.value.index, loops)
        part = _narrowed(inside, store, store.value, window)
        inside.op(DispatchTensorStore, tile.results[store.value.index], store.target, store.target_dims, *part)
        store.erase()
    for producer, reason in fuse_producers(cutter, root.parent_block, [root], journal).items():
        journal.remark(producer, f"every workgroup computes all of it: {reason}")
    for cut, window in cutter.windows.items():
        if cut.block and isinstance(load := cut.operands[0].owner, DispatchTensorLoad):
            build = Builder.before(cut)
            part = _narrowed(build, load, load.result, window)
            replace(cut, [build(DispatchTensorLoad, load.source, load.source_dims, *part, type=cut.result.type)])
    shares = [Share(first, kept[first_dims.index(loop)], step) for loop, step in reversed(plan.sizes.items())]
    return shares[: len(AXES)]


def _strided_loops(
    kernel: Kernel, build: Builder, steps: Sequence[int], extents: Sequence[tensor.Size]
) -> Iterator[Builder]:
    """A builder for the body of each loop. The innermost goes along x; those beyond z are not shared out."""
    takes_bindings = not kernel.body.args
    id_query = hal.InterfaceWorkgroupID if takes_bindings else flow.DispatchWorkgroupID
    count_query = hal.InterfaceWorkgroupCount if takes_bindings else flow.DispatchWorkgroupCount

    def scaled(query: type[Op], what: str, axis: int, step: int) -> tensor.Size:
        value = build(query, dimension=axis)
        value.name = f"workgroup_{what}_{AXES[axis]}"
        return affine.apply(build, symbol(0) * step, [value])

    def bounds_along(axis: int, step: int, extent: tensor.Size) -> list[Value]:
        first = scaled(id_query, "id", axis, step) if axis < len(AXES) else 0
        stride = scaled(count_query, "count", axis, step) if axis < len(AXES) else step
        return [tensor.size_value(build, size) for size in (first, extent, stride)]

    bounds = list(map(bounds_along, reversed(range(len(steps))), steps, extents))
    for depth, triple in enumerate(bounds):
        body = Block([index])
        loop = build.op(scf.For, *triple, (), body=Region([body]))
        if depth:
            yield build.at(build.block, loop)
        build = build.at(body, build.at(body).op(scf.Yield, ()))
    yield build


def _narrowed(build: Builder, access: Access, whole: Value[TensorType], window: Window) -> list[Sequence[tensor.Size]]:
    """The offsets, sizes and strides with which a load or a store reaches just this part of its tensor."""
    offsets, sizes, kept = list(access.offsets), list(access.sizes), access.kept(whole.type)
    for axis, size in zip(kept, whole.type.shape):
        sizes[axis] = sizes[axis] if size == DYNAMIC else size
    for axis, span in ((kept[axis], span) for axis, span in window.items()):
        operands = [offsets[axis], span.offset, access.strides[axis]]
        offsets[axis], sizes[axis] = affine.apply(build, symbol(0) + symbol(1) * symbol(2), operands), span.size
    return [offsets, sizes, access.strides]


def _storage(target: Value) -> Hashable:
    """Equal for two names of one dispatch tensor, as when a binding is fetched twice."""
    target = flow.storage_of(target)
    return (target.owner.signature(), *target.owner.operands) if isinstance(target.owner, Op) else target


def _require_no_race(kernel: Kernel) -> None:
    """A workgroup may read what the kernel overwrites only in the tile that it is about to store itself."""
    ops = list(kernel.body.walk())
    stores = {_storage(op.target): op for op in ops if isinstance(op, DispatchTensorStore)}
    for load in ops:
        if isinstance(load, DispatchTensorLoad) and load.source.type.access == "readwrite":
            store = stores.get(_storage(load.source), load)
            if _place(load) != _place(store):
                raise Decline(f"one workgroup would read elements of {load.source} that another writes")


def _place(access: Access) -> Hashable:
    return access.block, tuple(access.offsets), tuple(access.sizes), tuple(access.strides)


def _count_workgroups(launches: list[flow.Launching], shares: list[Share]) -> None:
    """Ask for a workgroup per tile. The dynamic sizes that this takes join the workload."""
    if any(flow.storage_of(share.target).defining_op for share in shares):
        shares = []  # the size of a binding is out of the host's reach, but any count is right
    dynamic = [share for share in shares if share.target.type.shape[share.axis] == DYNAMIC]
    first_new = len(launches[0].workload)
    for launch in launches:
        build = Builder.before(launch)
        sizes = [tensor.size_value(build, _size_on_the_host(launch, share)) for share in dynamic]
        launch.update(workload=[*launch.workload, *sizes])

    def count(build: Builder, *workload: Value) -> list[Value]:
        counts: list[tensor.Size] = [1] * len(AXES)
        for position, share in enumerate(shares):
            if share in dynamic:
                size = workload[first_new + dynamic.index(share)]
                counts[position] = affine.maximum(build, [symbol(0).ceildiv(share.tile_size), 1], [size])
            else:
                counts[position] = ceil_div(share.target.type.shape[share.axis], share.tile_size)
        return [tensor.size_value(build, item) for item in counts]

    for region in dict.fromkeys(launch.count_region for launch in launches):
        if region:
            build = Builder.before(region.parent_op)
            replace_contents(region, build.region([index] * (first_new + len(dynamic)), count, flow.Return))


def _size_on_the_host(launch: flow.Launching, share: Share) -> tensor.Size:
    values = [*launch.arguments, *launch.results]
    dims = dims_of_each([value.type for value in values], [*launch.argument_dims, *launch.result_dims])
    shared = launch.bound[flow.storage_of(share.target).index]
    return filled_in(shape_of(shared.type), dims[values.index(shared)])[share.axis]
