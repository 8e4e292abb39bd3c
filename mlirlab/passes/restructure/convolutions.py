"""A convolution as a matmul, or as a convolution of one dimension less. dialects/linalg/sliding.py has the layouts."""

import math
from collections.abc import Sequence

from mlirlab.dialects import linalg, tensor
from mlirlab.dialects.linalg.sliding import Sliding
from mlirlab.ir import AffineExpr, AffineMap, Op, TensorType, Value, element_of, shape_of
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, Decline, replace

# For each convolution: the layouts of its patches, its filter and its output, with the loops that merge in groups.
_AS_MATMUL: dict[type[Op], tuple[str, str, str]] = {
    linalg.Conv2DNhwcHwcf: ("n hw HWc", "HWc f", "n hw f"),
    linalg.Conv2DNhwcFhwc: ("n hw HWc", "f HWc", "n hw f"),
    linalg.Conv2DNchwFchw: ("n cHW hw", "f cHW", "n f hw"),
}


def to_im2col(op: Op) -> tuple[Op | None, Op | None]:
    """Copy each window of the image into a row of patches, which the filter then multiplies.

    Returns the op that gathers the patches, and the one that gives the result.
    """
    if not isinstance(op, Sliding) or not (type(op) in _AS_MATMUL or isinstance(op, linalg.DepthwiseConv2DNhwcHwc)):
        known = ", ".join([*(cls.name for cls in _AS_MATMUL), linalg.DepthwiseConv2DNhwcHwc.name])
        raise Decline(f"it applies to {known}, not to {op.name}")
    if not op.is_on_tensors or not all(
        operand.type.is_static and 0 not in shape_of(operand.type) for operand in op.operands
    ):
        raise Decline("its operands must be tensors whose shapes are static and not empty")
    build = Builder.before(op)
    patches, result = _as_matmul(build, op) if type(op) in _AS_MATMUL else _as_matvecs(build, op)
    replace(op, [result])
    return patches.defining_op, result.defining_op


def _as_matmul(build: Builder, op: Sliding) -> tuple[Value, Value]:
    layouts = [layout.split() for layout in _AS_MATMUL[type(op)]]
    lengths = dict(zip(op.loops, op.extents))
    places: dict[str, AffineExpr] = {}
    for axis, group in enumerate(layouts[0]):
        for position, loop in enumerate(group):
            place = (
                dim(axis) // math.prod(lengths[inner] for inner in group[position + 1 :])
                if group[position + 1 :]
                else dim(axis)
            )
            places[loop] = place % lengths[loop] if position else place
    read = [index.substitute([places.get(loop, 0) for loop in op.loops]) for index in op.maps[0].results]
    sizes = [math.prod(lengths[loop] for loop in group) for group in layouts[0]]
    patches = _gathered(build, op.inputs[0], read, sizes)
    weights, output = _collapsed(build, op.inputs[1], layouts[1]), _collapsed(build, op.inits[0], layouts[2])
    loops = list(dict.fromkeys([*layouts[2], *layouts[0]]))
    maps = [AffineMap.projection(len(loops), map(loops.index, layout)) for layout in layouts]
    product = linalg.generic(build, [patches, weights], [output], maps, op.compute).result
    return patches, _expanded(build, product, layouts[2], shape_of(op.inits[0].type))


def _as_matvecs(build: Builder, op: Sliding) -> tuple[Value, Value]:
    """In a depthwise convolution each channel has a product of its own, so the channels move to the front."""
    lengths = dict(zip(op.loops, op.extents))
    if lengths["n"] != 1:
        raise Decline("the batch of a depthwise convolution must be 1")
    image, weights = _reordered(build, op.inputs[0], "nhwc", "nchw"), _reordered(build, op.inputs[1], "HWc", "cHW")
    output = _reordered(build, op.inits[0], "nhwc", "nchw")
    reads = dict(zip("nhwc", op.maps[0].results))
    read = [reads[axis].substitute([dim("nchwHW".index(loop)) for loop in op.loops]) for axis in "nchw"]
    patches = _gathered(build, image, read, [lengths[loop] for loop in "nchwHW"])
    factors = [_collapsed(build, patches, ["nc", "hw", "HW"]), _collapsed(build, weights, ["c", "HW"])]
    product = build(linalg.BatchMatvec, factors, [_collapsed(build, output, ["nc", "hw"])])
    return patches, _reordered(build, _expanded(build, product, ["nc", "hw"], shape_of(output.type)), "nchw", "nhwc")


def _gathered(build: Builder, source: Value, indices: Sequence[AffineExpr], sizes: Sequence[int]) -> Value:
    room = tensor.empty(build, sizes, element_of(source.type))
    maps = [AffineMap.of(len(sizes), indices), AffineMap.identity(len(sizes))]
    return linalg.generic(build, [source], [room], maps, lambda _, element, __: element).result


def _reordered(build: Builder, source: Value, old: str, new: str) -> Value:
    sizes = [shape_of(source.type)[old.index(axis)] for axis in new]
    return _gathered(build, source, [dim(new.index(axis)) for axis in old], sizes)


def _groups(layout: Sequence[str]) -> list[list[int]]:
    return [[("".join(layout)).index(loop) for loop in group] for group in layout]


def _collapsed(build: Builder, source: Value, layout: Sequence[str]) -> Value:
    return build(tensor.CollapseShape, source, reassociation=_groups(layout))


def _expanded(build: Builder, source: Value, layout: Sequence[str], shape: Sequence[int]) -> Value:
    return build(tensor.ExpandShape, source, shape, reassociation=_groups(layout))


def drop_unit_window(op: Sliding) -> Op:
    """A 2-D convolution or pooling whose window and output are both 1 high, or both 1 wide, is one of 1-D."""
    if op.window_rank != 2 or not op.is_on_tensors:
        raise Decline("it must be a 2-D convolution or pooling, on tensors")
    lengths = dict(zip(op.loops, op.extents))
    gone = next((axis for axis in "hw" if lengths[axis] == lengths[axis.upper()] == 1), None)
    if gone is None:
        raise Decline("neither its height nor its width is 1 in both the window and the output: tile it by 1 first")
    flat = op.layouts.replace("h", "").replace("H", "")
    family = linalg.Convolution if isinstance(op, linalg.Convolution) else linalg.Pooling
    narrower = next(
        (cls for cls in family.__subclasses__() if (cls.layouts, cls.function) == (flat, op.function)), None
    )
    if narrower is None:
        raise Decline(f"linalg has no 1-D form of {op.name}")
    build, kept = Builder.before(op), 1 - "hw".index(gone)
    axes = [layout.lower().index(gone) for layout in op.layouts.split(",")]
    slices = [_without_axis(build, operand, axis) for operand, axis in zip(op.operands, axes)]
    strides, dilations = (steps and [steps[kept]] for steps in (op.strides, op.dilations))
    new = build.op(narrower, slices[:2], slices[2:], strides=strides, dilations=dilations)
    sizes = tensor.sizes_of(build, op.inits[0])
    sizes[axes[-1]] = 1
    replace(op, [build(tensor.InsertSlice, new.result, op.inits[0], [0] * len(sizes), sizes, [1] * len(sizes))])
    return new


def _without_axis(build: Builder, value: Value, axis: int) -> Value:
    type, sizes = value.type_as(TensorType), tensor.sizes_of(build, value)
    sizes[axis] = 1
    reduced = type.with_shape(type.shape[:axis] + type.shape[axis + 1 :])
    return build(tensor.ExtractSlice, value, [0] * type.rank, sizes, [1] * type.rank, type=reduced)
