"""The iterations of an `scf.forall` become the blocks of a launch, or the threads of a block."""

import math
import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from mlirlab.dialects import affine, arith, gpu, scf
from mlirlab.dialects.gpu.simt.threads import MOST_THREADS
from mlirlab.dialects.tensor import Size
from mlirlab.ir import Attribute, Block, Op, Region, Value, index, rewriter
from mlirlab.ir.affine import dim
from mlirlab.passes.tile.loops import ceil_divided
from mlirlab.passes.transform import gpu_teamwork
from mlirlab.passes.transform.gpu_teamwork import as_value, only_if
from mlirlab.rewrite import Builder, Decline, integer_of

_MAPPING = re.compile(r"#gpu\.(block|thread|warp|warpgroup|lane)<\s*([xyz]|linear_dim_\d)\s*>")
_MEMORY = re.compile(r"#gpu\.memory_space<\s*(workgroup|private)\s*>")


class Mapping(NamedTuple):
    level: str  # such as "block"
    axes: list[int]  # for each loop
    is_linear: bool  # the loops count through the numbers of all blocks or threads, with axis 0 fastest


def promotion_space(mapping: Attribute) -> str:
    found = _MEMORY.fullmatch(str(mapping[0])) if isinstance(mapping, tuple) and len(mapping) == 1 else None
    if not found:
        raise Decline("its mapping must be [#gpu.memory_space<workgroup>], or the same with private")
    return found[1]


def mapping_of(loop: scf.Forall) -> Mapping | None:
    if not isinstance(loop.mapping, tuple) or not loop.mapping:
        return None
    found = [match for each in loop.mapping if (match := _MAPPING.fullmatch(str(each)))]
    if len(found) != len(loop.upper):
        raise Decline("each loop of an scf.forall needs a mapping such as #gpu.block<x> or #gpu.thread<y>")
    kinds = {(match[1], match[2] not in gpu.AXES) for match in found}
    axes = [gpu.AXES.index(match[2]) if match[2] in gpu.AXES else int(match[2][-1]) for match in found]
    if len(kinds) > 1 or len(set(axes)) < len(axes):
        raise Decline("the mappings of one scf.forall must be of one kind, and all different")
    if loop.inits:
        raise Decline("the iterations of its scf.forall share tensors: bufferize first")
    ((level, is_linear),) = kinds
    return Mapping(level, axes, is_linear)


def map_to_blocks(target: Op, grid: Sequence[int], makes_launch: bool) -> gpu.Launch:
    """With no `grid`, there is a block for each iteration. Each block has one thread, unless the launch had more."""
    if makes_launch == isinstance(target, gpu.Launch):
        raise Decline("it takes a gpu.launch, or else generate_gpu_launch and the op that holds the scf.forall")
    loops = [op for op in target.walk() if isinstance(op, scf.Forall)]
    outermost = [loop for loop in loops if not any(outer in loops for outer in loop.ancestors())]
    if len(outermost) != 1:
        raise Decline(f"it needs exactly one outermost scf.forall, but found {len(outermost)}")
    (loop,) = outermost
    mapping = mapping_of(loop)
    if mapping is None or mapping.level != "block":
        raise Decline("the outermost scf.forall must be mapped to blocks, as with mapping = [#gpu.block<x>]")
    counts = _static_counts(loop)
    if None in counts and (grid or mapping.is_linear or not makes_launch):
        raise Decline("the trip counts of its scf.forall must be static")
    if grid:
        _require_room(mapping, counts, grid, "blocks")
    if not makes_launch and any(gpu_teamwork.writes(op) for op in target.regions[0].walk() if not _is_in(op, loop)):
        raise Decline("the launch writes memory outside its scf.forall, which every block would then do")

    build = Builder.before(loop if makes_launch else target)
    sizes = list(grid) or _sizes_for(mapping, _counts(build, loop))
    fields = {f"grid_{axis}": as_value(build, size) for axis, size in zip(gpu.AXES, sizes)}
    launch = target if isinstance(target, gpu.Launch) else _launch_around(loop, build)
    launch.update(**fields)
    _distribute(loop, mapping, launch.body.args[:3], sizes, is_exact=not grid)
    gpu_teamwork.adopt_workgroup_buffers(launch)
    return launch


def map_to_threads(launch: gpu.Launch, block: Sequence[int], synchronizes: bool) -> None:
    if math.prod(block) > MOST_THREADS:
        raise Decline(f"a block has at most {MOST_THREADS} threads, but block_dims makes {math.prod(block)}")
    loops = {op: mapping for op in launch.walk() if isinstance(op, scf.Forall) and (mapping := mapping_of(op))}
    for loop, mapping in loops.items():
        if mapping.level != "thread":
            raise Decline(f"it maps loops to #gpu.thread, but found one for #gpu.{mapping.level}")
        if any(outer in loops for outer in loop.ancestors()):
            raise Decline("one scf.forall for threads cannot stand inside another")
        _require_room(mapping, _static_counts(loop), block, "threads")
    if math.prod(block) > 1 and gpu_teamwork.is_written_for_one_thread(launch):
        gpu_teamwork.share_out(launch, list(loops), block)
    build = Builder.before(launch)
    launch.update(**{f"block_{axis}": as_value(build, size) for axis, size in zip(gpu.AXES, block)})
    for loop, mapping in loops.items():
        if synchronizes:
            gpu_teamwork.barrier_after(loop)
        _distribute(loop, mapping, launch.body.args[3:6], block, is_exact=False)
    gpu_teamwork.adopt_workgroup_buffers(launch)


def _is_in(op: Op, loop: Op) -> bool:
    return op is loop or loop in op.ancestors()


def _static_counts(loop: scf.Forall) -> list[int | None]:
    counts: list[int | None] = []
    for bounds in zip(loop.lower, loop.upper, loop.step):
        lower, upper, step = map(integer_of, bounds)
        counts.append(None if lower is None or upper is None or not step else max(-((lower - upper) // step), 0))
    return counts


def _counts(build: Builder, loop: scf.Forall) -> list[Size]:
    lengths = (affine.maximum(build, [dim(0) - dim(1), 0], bounds) for bounds in zip(loop.upper, loop.lower))
    return [ceil_divided(build, length, step) for length, step in zip(lengths, loop.step)]


def _sizes_for(mapping: Mapping, counts: Sequence[Size]) -> list[Size]:
    if mapping.is_linear:
        return [math.prod(integer_of(count) or 0 for count in counts), 1, 1]
    by_axis = dict(zip(mapping.axes, counts))
    return [by_axis.get(axis, 1) for axis in range(3)]


def _require_room(mapping: Mapping, counts: Sequence[int | None], sizes: Sequence[int], noun: str) -> None:
    if mapping.is_linear and None in counts:
        raise Decline("a linear mapping needs static trip counts")
    needed = [integer_of(size) or 0 for size in _sizes_for(mapping, [count or 1 for count in counts])]
    available = [math.prod(sizes), 1, 1] if mapping.is_linear else sizes
    if any(count > size for count, size in zip(needed, available)):
        raise Decline(f"an scf.forall needs {needed} {noun} along x, y and z, but there are only {list(sizes)}")


def _launch_around(loop: scf.Forall, build: Builder) -> gpu.Launch:
    body = Region([Block([index] * 12)])
    build.at(body.entry).op(gpu.Terminator)
    launch = build.op(gpu.Launch, (), *[as_value(build, 1)] * 6, body=body, types=[])
    for argument, name in zip(body.args, "bx by bz tx ty tz gx gy gz sx sy sz".split()):
        argument.name = name
    rewriter.move_before(loop, body.entry.terminator)
    return launch


def _distribute(
    loop: scf.Forall, mapping: Mapping, ids: Sequence[Value], sizes: Sequence[Size], is_exact: bool
) -> None:
    """Each block or thread runs the iteration that has its id. Unless `is_exact`, some may have none."""
    build, counts = Builder.before(loop), _static_counts(loop)
    numbers: Sequence[Size]
    if mapping.is_linear:
        numbers, limits = _linear_ids(build, mapping, counts, ids, sizes)
    else:
        numbers = [ids[axis] for axis in mapping.axes]
        by_axis = dict(zip(mapping.axes, counts))
        limits = [(ids[axis], by_axis.get(axis, 1), sizes[axis]) for axis in range(3)]
    conditions = [
        build(arith.CmpI, as_value(build, number), as_value(build, count), predicate="ult")
        for number, count, size in limits
        if not is_exact and count is not None and count != size
    ]
    if conditions:
        build = only_if(build, reduce(lambda first, second: build(arith.AndI, first, second), conditions))
    positions = []
    for number, count, axis, lower, upper, step in zip(
        numbers, counts, mapping.axes, loop.lower, loop.upper, loop.step
    ):
        position = _plus(build, lower, _times(build, number, step))
        if count is None and not is_exact:  # there may be more iterations than threads, so each takes several
            stride = _times(build, sizes[axis], step)
            body = build.region([index], lambda inside, variable: None, scf.Yield)
            build.op(scf.For, *(as_value(build, bound) for bound in (position, upper, stride)), body=body)
            build, position = build.at(body.entry, body.entry.terminator), body.args[0]
        positions.append(as_value(build, position))
    loop.body.entry.terminator.erase()
    rewriter.inline_block(loop.body.entry, positions, build.block, build.anchor)
    loop.erase()


def _linear_ids(
    build: Builder, mapping: Mapping, counts: Sequence[int | None], ids: Sequence[Value], sizes: Sequence[Size]
) -> tuple[list[Size], list[tuple[Size, int | None, Size]]]:
    """For each loop its iteration, and then one limit: the number, how many are needed, and how many there are."""
    static = [integer_of(size) or 1 for size in sizes]
    number = gpu_teamwork.linear_id(build, ids, static)
    lengths = {axis: count or 1 for axis, count in zip(mapping.axes, counts)}
    strides = {axis: math.prod(length for other, length in lengths.items() if other < axis) for axis in lengths}
    numbers = [affine.apply(build, dim(0) // strides[axis] % lengths[axis], [number]) for axis in mapping.axes]
    return numbers, [(number, math.prod(count or 0 for count in counts), math.prod(static))]


def _times(build: Builder, number: Size, factor: Size) -> Size:
    if isinstance(factor, int):
        return affine.apply(build, dim(0) * factor, [number])
    return build(arith.MulI, as_value(build, number), factor)


def _plus(build: Builder, first: Size, second: Size) -> Size:
    return affine.apply(build, dim(0) + dim(1), [first, second])
