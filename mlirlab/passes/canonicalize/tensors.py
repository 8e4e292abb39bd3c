"""Tensor ops: static sizes spread through casts, and slices and elements come from where they were put."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import linalg, scf, tensor
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.families.slices import Windowed, static
from mlirlab.ir import DYNAMIC, Op, TensorType, Type, Value, rewriter, shape_of
from mlirlab.ir.iteration import loop_extents
from mlirlab.ir.types import types_agree
from mlirlab.passes.canonicalize.sizes import kept_shape
from mlirlab.rewrite import Builder, integer_of, pattern

Sizes = tuple[Value | int, ...]


def _before_cast(value: Value) -> Value:
    """What `value` was before a cast made it forget some sizes."""
    if isinstance(value.owner, tensor.Cast):
        source = value.owner.operands[0]
        before, after = source.type_as(TensorType), value.type_as(TensorType)
        only_forgets = all(new in (old, DYNAMIC) for old, new in zip(before.shape, after.shape))
        if before.ranked and after.ranked and only_forgets:
            return source
    return value


def _as_numbers(items: Sequence[Value | int]) -> Sizes:
    """A mixed list with its constants as numbers. A negative one is left to fail when it is reached."""
    numbers = map(integer_of, items)
    return tuple(item if number is None or number < 0 else number for item, number in zip(items, numbers))


def _is_valid(op: Op) -> bool:
    """Sizes that were dynamic may turn out not to fit. That is an error only if the op is reached."""
    try:
        op.verify()
    except MLIRError:
        return False
    return True


@pattern
def fold_casts(op: tensor.Cast, build: Builder) -> Value | None:
    """A cast to the same type is nothing, and two casts are one."""
    source = op.operands[0]
    if source.type == op.result.type:
        return source
    earlier = _before_cast(source)
    if earlier is source or not types_agree(earlier.type, op.result.type):
        return None
    return tensor.cast(build, earlier, op.result.type)


@pattern
def make_empty_static(op: tensor.Empty, build: Builder) -> Value | None:
    """A constant size belongs in the type."""
    type = op.result.type
    sizes = _as_numbers(filled_in(type.shape, op.sizes))
    if static(sizes) == type.shape:
        return None
    dynamic = [size for size in sizes if isinstance(size, Value)]
    return tensor.cast(build, build(tensor.Empty, dynamic, type=type.with_shape(static(sizes))), type)


@pattern
def make_slice_static(op: tensor.ExtractSlice | tensor.InsertSlice, build: Builder) -> Value | None:
    """Constant offsets, sizes and strides become numbers, and casts around the slice are seen through."""
    window = tuple(map(_as_numbers, _window(op)))
    whole, part = (op.source, op.result) if isinstance(op, tensor.ExtractSlice) else (op.dest, op.source)
    if window == _window(op) and _before_cast(whole) is whole:
        return None
    part_type = part.type.with_shape(static(window[1])[axis] for axis in op.kept_dims(part.type))
    if isinstance(op, tensor.ExtractSlice):
        new: Op = build.op(tensor.ExtractSlice, _before_cast(whole), *window, type=part_type)
    else:
        new = build.op(tensor.InsertSlice, tensor.cast(build, part, part_type), _before_cast(whole), *window)
    return tensor.cast(build, new.result, op.result.type) if _is_valid(new) else None


@pattern
def make_structured_static(op: linalg.Structured, build: Builder) -> list[Value] | None:
    """A loop's length, if one operand's type tells it, goes into the types of all."""
    if not op.is_on_tensors or all(operand.type.is_static for operand in op.operands):
        return None
    sources = list(map(_before_cast, op.operands))
    try:
        extents = loop_extents(op.maps, [shape_of(source.type) for source in sources])
    except MLIRError:
        return None
    operands = []
    for source, map_ in zip(sources, op.maps):
        if isinstance(source.type, TensorType):
            shape = (size if loop is None else extents[loop] for loop, size in zip(map_.plain_dims, source.type.shape))
            source = tensor.cast(build, source, source.type.with_shape(shape))
        operands.append(source)
    if operands == op.operands:
        return None
    new = op.clone_onto(build, operands)
    if not _is_valid(new):
        return None
    return [tensor.cast(build, fresh, old.type) for fresh, old in zip(new.results, op.results)]


@pattern
def make_softmax_static(op: linalg.Softmax, build: Builder) -> Value | None:
    """Its source and its destination have one shape, so what either type tells goes into both."""
    if not op.is_on_tensors:
        return None
    source, dest = _before_cast(op.source), _before_cast(op.dest)
    if not types_agree(source.type, dest.type):
        return None
    sizes = zip(shape_of(source.type), shape_of(dest.type))
    shape = [other if size == DYNAMIC else size for size, other in sizes]
    operands = [tensor.cast(build, value, value.type_as(TensorType).with_shape(shape)) for value in (source, dest)]
    if operands == op.operands:
        return None
    return tensor.cast(build, op.clone_onto(build, operands).result, op.result.type)


@pattern
def make_iter_arg_static(op: scf.For, build: Builder) -> Op | None:
    """A carried tensor that starts with a static size, and keeps its shape, has that size in its type."""
    body = op.body.entry
    end = body.terminator
    for position, (init, argument, result) in enumerate(zip(op.inits, op.iter_args, op.results)):
        start = _before_cast(init)
        if start is init or kept_shape(op, position) is None:
            continue
        op.set_operand(len(op.operands) - len(op.inits) + position, start)
        end.set_operand(position, tensor.cast(build.at(body, end), end.operands[position], start.type))
        _retype_behind_cast(build.at(body, body.first), argument, start.type)
        _retype_behind_cast(build.at(op.parent_block, op.next), result, start.type)
        return op
    return None


def _retype_behind_cast(build: Builder, value: Value, type: Type) -> None:
    """Its users get a cast back to the type that they know."""
    cast = build.op(tensor.Cast, value, type=value.type)
    value.replace_with(cast.result, where=lambda user: user is not cast)
    rewriter.set_type(value, type)


def _window(op: Windowed) -> tuple[Sizes, ...]:
    return tuple(op.offsets), tuple(op.sizes), tuple(op.strides)


def _covers(op: Windowed, whole: Value) -> bool:
    """Whether the window is surely all of the tensor."""
    is_dense = set(op.offsets) <= {0} and set(op.strides) <= {1}
    return is_dense and whole.type.is_static and op.sizes == shape_of(whole.type)


@pattern
def forward_slice(op: tensor.ExtractSlice, build: Builder) -> Value | None:
    """A slice that is the whole tensor, or that was just inserted, or that is of an empty tensor."""
    maker = op.source.owner
    if op.source.type == op.result.type and _covers(op, op.source):
        return op.source
    if isinstance(maker, tensor.InsertSlice) and _window(maker) == _window(op) and maker.source.type == op.result.type:
        return maker.source
    if isinstance(maker, tensor.Empty) and op.source.use_count == 1:
        return build(tensor.Empty, [size for size in op.sizes if isinstance(size, Value)], type=op.result.type)
    return None


@pattern
def drop_idle_insert(op: tensor.InsertSlice, build: Builder) -> Value | None:
    """An insertion that replaces everything, or that puts back what was there."""
    if op.source.type == op.dest.type and _covers(op, op.dest):
        return op.source
    maker = op.source.owner
    puts_back = isinstance(maker, tensor.ExtractSlice) and maker.source is op.dest and _window(maker) == _window(op)
    return op.dest if puts_back else None


@pattern
def forward_element(op: tensor.Extract, build: Builder) -> Value | None:
    """An element of a tensor whose contents are known."""
    maker, shape = op.source.owner, op.source.type.shape
    if isinstance(maker, tensor.Insert) and maker.indices == op.indices:
        return maker.scalar
    indices = [index for index in map(integer_of, op.indices) if index is not None]
    if len(indices) < len(shape) or not all(0 <= index < size for index, size in zip(indices, shape)):
        return None  # it might be out of bounds, which must still be reported
    if isinstance(maker, tensor.FromElements):
        position = 0
        for index, size in zip(indices, shape):
            position = position * size + index
        return maker.operands[position]
    if isinstance(maker, tensor.Splat | linalg.Fill) and maker.operands[0].type == op.result.type:
        return maker.operands[0]
    return None


@pattern
def cancel_reshapes(op: tensor.ExpandShape | tensor.CollapseShape, build: Builder) -> Value | None:
    """A reshape that undoes another, or two collapses in a row, or a reshape of an empty tensor."""
    source, type = op.operands[0], op.result.type
    maker = source.owner
    if isinstance(maker, tensor.Empty) and type.is_static:
        return build(tensor.Empty, (), type=type)
    if not isinstance(maker, tensor.ExpandShape | tensor.CollapseShape):
        return source if source.type == type else None
    original = maker.operands[0]
    # With two dynamic sizes, the same type may have another shape.
    has_one_shape = type.is_static or (type.shape.count(DYNAMIC) == 1 and 0 not in type.shape)
    if original.type == type and has_one_shape:
        return original
    if isinstance(op, tensor.CollapseShape) and isinstance(maker, tensor.CollapseShape):
        groups = [[axis for part in group for axis in maker.reassociation[part]] for group in op.reassociation]
        return build(tensor.CollapseShape, original, reassociation=groups, type=type)
    return None


@pattern
def drop_copy(op: linalg.Generic, build: Builder) -> list[Value] | None:
    """A generic that only hands its inputs on, each element in its place."""
    if not op.results or not all(map_.is_permutation and map_ == op.maps[0] for map_ in op.maps):
        return None
    if op.effects() or not all(value.owner is op.body.entry for value in op.body.yielded):
        return None
    sources = [op.operands[value.index] for value in op.body.yielded]
    if not all(isinstance(source.type, TensorType) for source in sources):
        return None
    return [tensor.cast(build, source, result.type) for source, result in zip(sources, op.results)]


@pattern
def drop_unread_inputs(op: linalg.Generic, build: Builder) -> Op | None:
    """An input that is given twice, or that the body ignores and no loop needs for its length."""
    pairs = list(zip(op.operands, op.maps))
    for position in range(len(op.inputs)):
        first = pairs.index(pairs[position])
        others = op.maps[:position] + op.maps[position + 1 :]
        others_size_all = {loop for map_ in others for loop in map_.plain_dims} >= set(range(op.loop_count))
        is_idle = others and others_size_all and not op.reads(position)
        if first < position:
            op.body.args[position].replace_with(op.body.args[first])
        if first < position or is_idle:
            rewriter.erase_argument(op.body.entry, position)
            op.update(inputs=op.inputs[:position] + op.inputs[position + 1 :], indexing_maps=others)
            return op
    return None
