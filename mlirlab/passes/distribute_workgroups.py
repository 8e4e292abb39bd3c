"""Distribution: the tiles of a kernel are dealt out to workgroups."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlirlab.dialects import affine, flow, linalg, scf, tensor
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.dims import dims_of_each
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.families.workgroups import IdQuery
from mlirlab.dialects.iree_tensor_ext import DispatchTensorLoad, DispatchTensorStore
from mlirlab.ir import DYNAMIC, WRITES, Block, Function, Op, Region, Value, index
from mlirlab.ir.affine import ceil_div, symbol
from mlirlab.passes.canonicalize.sizes import resolve_dim
from mlirlab.passes.common.edits import replace_contents
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.tile.fusion import fuse_producers
from mlirlab.passes.tile.legality import plan_tiling, require_options
from mlirlab.passes.tile.loops import tile_span
from mlirlab.passes.tile.tiles import Cutter
from mlirlab.rewrite import Builder, Decline, Journal, Window, apply_patterns, replace

AXES = "xyz"
Share = tuple[Value, int, int]
"""What one axis of the grid divides: a dispatch tensor, one of its dimensions, and the tile size."""


@compiler_pass("distribute-workgroups")
def distribute_workgroups(module: ModuleOp, journal: Journal, sizes: tuple[int, ...]) -> None:
    """Tiles the parallel loops of each dispatch, and deals the tiles out: a workgroup starts at the tile with its
    id, and strides by the workgroup count. The answer is the same for any count."""
    require_options(sizes)
    everything = list(module.walk())
    launches: dict[Any, list[Any]] = {}
    for op in everything:
        if isinstance(op, flow.DispatchRegion):
            journal.remark(op, "a region is no kernel yet: convert it to flow.dispatch.workgroups first")
        elif isinstance(op, flow.DispatchWorkgroups | flow.Dispatch) and op.kernel:
            launches.setdefault(op.kernel.parent, []).append(op)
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


def _kernel_around(op: Op) -> Any:
    return next((outer for outer in op.ancestors() if isinstance(outer, flow.DispatchWorkgroups | Function)), None)


def _distribute(kernel: Any, sizes: Sequence[int], journal: Journal) -> list[Share]:
    ops = list(kernel.body.walk())
    stores: list[Any] = [op for op in ops if op.own_effects() & WRITES and op.name != "hal.interface.binding.subspan"]
    if any(isinstance(op, IdQuery) for op in ops):
        raise Decline("it reads workgroup ids already")
    by_root: dict[Any, list[DispatchTensorStore]] = {}
    for store in stores:
        if not isinstance(store, DispatchTensorStore) or store.block is not kernel.body.entry:
            raise Decline(f"every workgroup would repeat its {store.name}")
        if isinstance(root := store.value.owner, linalg.Softmax):
            replace(root, [root.decompose(Builder.before(root))])
        if not isinstance(root := store.value.owner, linalg.Structured):
            raise Decline(f"what it stores comes from {getattr(root, 'name', 'outside')}, which has no tiles")
        if not _writes_everything(root, store.value):
            raise Decline(f"the tiles of its {root.name} do not cover all that it stores")
        by_root.setdefault(root, []).append(store)
    if len({_storage(store.target) for store in stores}) < len(stores):
        raise Decline("it stores to one tensor twice")
    shares = [_distribute_root(root, group, sizes, journal) for root, group in reversed(by_root.items())]
    apply_patterns(kernel, [resolve_dim])  # so that no tensor is loaded whole only to be asked its size
    _require_no_race(kernel)
    return shares[0]


def _writes_everything(op: linalg.Structured, result: Value) -> bool:
    indices = op.output_maps[result.index].results
    loops = [index.dim for index, size in zip(indices, result.type.shape) if index.terms or size != 1]
    return None not in loops and len(set(loops)) == len(loops)


def _distribute_root(root: linalg.Structured, stores: list[Any], sizes: Sequence[int], journal: Journal) -> list[Share]:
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
    builders = list(_strided_loops(before, [1] * idle + steps, [1] * idle + extents))[idle:]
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
        fields = _narrowed(inside, store, store.value, window)
        inside.op(DispatchTensorStore, tile.results[store.value.index], store.target, store.target_dims, **fields)
        store.erase()
    for producer, reason in fuse_producers(cutter, root.parent_block, [root], journal).items():
        journal.remark(producer, f"every workgroup computes all of it: {reason}")
    for cut, window in cutter.windows.items():
        if cut.block and isinstance(load := cut.operands[0].owner, DispatchTensorLoad):
            build = Builder.before(cut)
            fields = _narrowed(build, load, load.result, window)
            replace(cut, [build(DispatchTensorLoad, load.source, load.source_dims, type=cut.result.type, **fields)])
    return [(first, kept[first_dims.index(loop)], step) for loop, step in reversed(plan.sizes.items())][: len(AXES)]


def _strided_loops(build: Builder, steps: Sequence[int], extents: Sequence[Any]) -> Iterator[Builder]:
    """A builder for the body of each loop. The innermost goes along x; those beyond z are not shared out."""
    kernel = _kernel_around(build.anchor)  # type: ignore[arg-type]
    prefix = "flow.dispatch" if kernel.body.args else "hal.interface"  # a HAL kernel takes bindings, not arguments

    def scaled(query: str, axis: int, step: int) -> Any:
        if axis >= len(AXES):
            return step if query == "count" else 0
        value = build(f"{prefix}.workgroup.{query}", dimension=axis)
        value.name = f"workgroup_{query}_{AXES[axis]}"
        return affine.apply(build, symbol(0) * step, [value])

    bounds = [
        [tensor.size_value(build, item) for item in (scaled("id", axis, step), extent, scaled("count", axis, step))]
        for axis, step, extent in zip(reversed(range(len(steps))), steps, extents)
    ]
    for depth, triple in enumerate(bounds):
        body = Block([index])
        loop = build.op(scf.For, *triple, (), body=Region([body]))
        if depth:
            yield build.at(build.block, loop)
        build = build.at(body, build.at(body).op(scf.Yield, ()))
    yield build


def _narrowed(build: Builder, access: Any, whole: Value, window: Window) -> dict[str, Any]:
    """The offsets, sizes and strides with which a load or a store reaches just this part of its tensor."""
    offsets, sizes, kept = list(access.offsets), list(access.sizes), access.kept(whole.type)
    for axis, size in zip(kept, whole.type.shape):
        sizes[axis] = sizes[axis] if size == DYNAMIC else size
    for axis, span in ((kept[axis], span) for axis, span in window.items()):
        operands = [offsets[axis], span.offset, access.strides[axis]]
        offsets[axis], sizes[axis] = affine.apply(build, symbol(0) + symbol(1) * symbol(2), operands), span.size
    return {"offsets": offsets, "sizes": sizes, "strides": access.strides}


def _storage(target: Value) -> Any:
    while isinstance(target.owner, flow.DispatchTieShape):
        target = target.owner.operand
    return (target.owner.signature(), *target.owner.operands) if isinstance(target.owner, Op) else target


def _require_no_race(kernel: Any) -> None:
    """A workgroup may read what the kernel overwrites only in the tile that it is about to store itself."""
    ops = list(kernel.body.walk())
    stores = {_storage(op.target): op for op in ops if isinstance(op, DispatchTensorStore)}
    for load in ops:
        if isinstance(load, DispatchTensorLoad) and load.source.type.access == "readwrite":
            store = stores.get(_storage(load.source), load)
            if any(getattr(load, part) != getattr(store, part) for part in ("block", "offsets", "sizes", "strides")):
                raise Decline(f"one workgroup would read elements of {load.source} that another writes")


def _count_workgroups(launches: list[Any], shares: list[Share]) -> None:
    """Ask for a workgroup per tile. The dynamic sizes that this takes join the workload."""
    shares = [(_storage(target), axis, step) for target, axis, step in shares]
    shares = shares if isinstance(shares[0][0], Value) else []  # any count is right, if the sizes are out of reach
    dynamic = [(target, axis, step) for target, axis, step in shares if target.type.shape[axis] == DYNAMIC]
    first_new = len(launches[0].workload)
    for launch in launches:
        build = Builder.before(launch)
        dims = [*launch.argument_dims, *launch.result_dims]
        values = [*launch.arguments, *launch.results]
        dims_of = dict(zip(values, dims_of_each([value.type for value in values], dims)))
        bound = [(launch.bound[target.index], axis) for target, axis, _ in dynamic]
        sizes = [tensor.size_value(build, filled_in(value.type.shape, dims_of[value])[axis]) for value, axis in bound]
        launch.update(workload=[*launch.workload, *sizes])

    def count(build: Builder, *workload: Value) -> list[Value]:
        counts: list[Any] = [1] * len(AXES)
        for position, (target, axis, step) in enumerate(shares):
            if shares[position] in dynamic:
                size = workload[first_new + dynamic.index(shares[position])]
                counts[position] = affine.maximum(build, [symbol(0).ceildiv(step), 1], [size])
            else:
                counts[position] = ceil_div(target.type.shape[axis], step)
        return [tensor.size_value(build, item) for item in counts]

    for owner in {getattr(launch, "export", launch) for launch in launches}:
        region = Builder.before(owner).region([index] * (first_new + len(dynamic)), count, flow.Return)
        replace_contents(owner.regions[-1], region)
