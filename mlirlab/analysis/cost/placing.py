"""Where the results of an op lie. A result that has a destination lies there, unless another op writes there too."""

from collections.abc import Sequence

from mlirlab.analysis.cost.arrays import Placed
from mlirlab.analysis.cost.formulas import Number, product
from mlirlab.analysis.cost.scope import NeedsRun, Scope
from mlirlab.analysis.work import element_bytes, is_array
from mlirlab.dialects import bufferization, memref, tensor, tosa
from mlirlab.dialects.families.regrouping import Regrouping
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.memref.allocation import Allocating
from mlirlab.dialects.memref.expanding import Expanding
from mlirlab.ir import (
    DYNAMIC,
    ELEMENTWISE,
    REARRANGES,
    STAYS_ON_HOST,
    DestinationStyle,
    LoopLike,
    MemRefType,
    Op,
    ShapedType,
    Value,
    shape_of,
)
from mlirlab.ir.symbols import lookup
from mlirlab.runtime.footprints import ViewLike

_CASTS = (
    tensor.Cast,
    memref.Cast,
    memref.MemorySpaceCast,
    memref.AssumeAlignment,
    bufferization.ToTensor,
    bufferization.ToBuffer,
)


def place_results(scope: Scope, op: Op) -> None:
    for result in filter(is_array, op.results):
        if view := _view(scope, op, result):
            scope.place(op, result, view)
        elif isinstance(op, DestinationStyle):
            take_over(scope, op, op.destination_of(result), result)
        elif isinstance(op, memref.GetGlobal):
            _place_global(scope, op)
        elif isinstance(result.type, MemRefType) and not isinstance(op, Allocating):
            raise NeedsRun(op, "only a run can tell where its result lies")
        else:
            scope.allocate(op, result, _new_sizes(scope, op, result))


def take_over(scope: Scope, op: Op, destination: Value, result: Value) -> None:
    placed = scope.array(op, destination)
    if sum(_overwrites(user, destination) for user in set(destination.users)) > 1:
        scope.allocate(op, result, placed.sizes)
    else:
        scope.place(op, result, placed)


def window_of(scope: Scope, op: Windowed, whole: Value, kept: Sequence[int]) -> Placed:
    offsets, sizes, strides = map(scope.integers.of, (op.offsets, op.sizes, op.strides))
    return scope.array(op, whole).window(offsets, sizes, strides, kept)


def _overwrites(op: Op, value: Value) -> bool:
    if isinstance(value.type, MemRefType):
        return False
    if isinstance(op, DestinationStyle):
        return any(op.operands[position] is value for position in op.destination_positions())
    return isinstance(op, LoopLike) and any(carried.init is value for carried in op.carried())


def _place_global(scope: Scope, op: memref.GetGlobal) -> None:
    variable = lookup(op, op.variable)
    if variable not in scope.globals:
        scope.allocate(op, op.result)
        scope.globals[variable] = scope.arrays[op.result]
    scope.place(op, op.result, scope.globals[variable])


def _view(scope: Scope, op: Op, result: Value) -> Placed | None:
    if not op.operands or op.operands[0] not in scope.arrays:
        return None
    source, type = scope.arrays[op.operands[0]], result.type_as(ShapedType)
    match op:
        case tensor.ExtractSlice():
            return window_of(scope, op, op.source, op.kept_dims(type))
        case memref.SubView():
            return window_of(scope, op, op.source, op.kept or ())
        case memref.ReinterpretCast() if source.start is not None:
            offsets, sizes, strides = map(scope.integers.of, (op.offsets, op.sizes, op.strides))
            return source.restrided(offsets[0], sizes, strides)
        case memref.Transpose():
            return source.transposed(op.order)
        case Expanding():
            return source.reshaped(scope.integers.of(op.output_shape))
        case Regrouping():
            groups = ([source.sizes[axis] for axis in group] for group in op.reassociation)
            return source.reshaped([product(group) for group in groups])
    if isinstance(op, _CASTS):
        return source
    if not isinstance(op, ViewLike | tosa.Reshape) and not (op.has(REARRANGES) and op.has(STAYS_ON_HOST)):
        return None
    if not type.is_static or type.size != product(source.sizes) or element_bytes(result) != source.element_bytes:
        raise NeedsRun(op, "only a run can tell where its result lies")
    return source.reshaped(type.shape)


def _new_sizes(scope: Scope, op: Op, result: Value) -> Sequence[Number] | None:
    """None leaves it to the type."""
    if isinstance(op, tensor.Empty | tensor.Generate | tensor.Splat | Allocating):
        dynamic = iter(scope.integers.of(op.sizes))
        return [next(dynamic) if size == DYNAMIC else size for size in shape_of(result.type)]
    if isinstance(op, tensor.Pad):
        amounts = zip(scope.integers.of(op.low), scope.sizes(op, op.source), scope.integers.of(op.high))
        return [low + size + high for low, size, high in amounts]
    if op.has(ELEMENTWISE):
        return max((scope.sizes(op, operand) for operand in op.operands), key=len)
    return None
