"""Step 2: each pointer is split into a memref and integer offsets, which is all that loops and calls then carry.

    !tt.ptr<f32>                memref<*xf32>, index
    tensor<8x!tt.ptr<f32>>      memref<*xf32>, tensor<8xindex>
    a block pointer             memref, offset, the array's sizes, its strides, and where the block starts
    a descriptor                memref, offset, the array's sizes, its strides, and the padding

As in MLIR's own conversions, a `builtin.unrealized_conversion_cast` of the parts stands for the pointer until
its last user is gone. An access through a block pointer or a descriptor becomes one through plain pointers.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from mlirlab.dialects import arith, cf, func, memref, scf, tt
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.ir import (
    DYNAMIC,
    Block,
    Function,
    FunctionType,
    MemRefType,
    Op,
    TensorType,
    Type,
    Value,
    element_of,
    index,
    like,
    rewriter,
)
from mlirlab.passes.triton_to_linalg.functions import rebuilt
from mlirlab.rewrite import Builder, Journal, replace

_CARRIERS = (scf.For, scf.If, scf.While, scf.Condition, scf.ExecuteRegion, scf.IndexSwitch, Yielding, func.Call)
_BRANCHES = (cf.Branch, cf.CondBranch)
_NO_TABLES = "triton-to-linalg needs to know which memref a pointer points into, so it cannot be kept in memory"


def is_pointer(value: Value) -> bool:
    return tt.pointee_of(value.type) is not None


def parts_of(value: Value) -> list[Value]:
    return list(value.owner.operands) if is_pointer(value) else [value]


def _part_types(type: Type) -> list[Type]:
    pointee = tt.pointee_of(type)
    if pointee is None:
        return [type]
    base = MemRefType((), element_of(pointee), ranked=False)
    if isinstance(type, tt.BlockPointerType):
        return [base, *[index] * (1 + 3 * pointee.rank)]
    if isinstance(type, tt.DescriptorType):
        return [base, *[index] * (1 + 2 * pointee.rank), pointee.element]
    return [base, like(type, index)]


def _all_part_types(types: Iterable[Type]) -> tuple[Type, ...]:
    return tuple(part for type in types for part in _part_types(type))


def _joined(build: Builder, parts: Sequence[Value], type: Type) -> Value:
    return build(UnrealizedConversionCast, parts, type=type) if tt.pointee_of(type) else parts[0]


def split_pointers(functions: list[Function], journal: Journal) -> None:
    called = {op.target for function in functions for op in function.walk() if isinstance(op, func.Call)}
    for function in functions:
        ops = list(function.body.walk())
        for block in (block for op in (function, *ops) for region in op.regions for block in region.blocks):
            _split_arguments(block, from_python=block is function.body.entry and function not in called)
        for op in ops:
            if any(map(is_pointer, (*op.operands, *op.results))):
                journal.match(op, "split_pointer", "A pointer is a memref and an offset.")
                _split(op, Builder.before(op))
        inputs = tuple(arg.type for arg in function.body.args)
        function.update(function_type=FunctionType(inputs, _all_part_types(function.function_type.results)))


def _split_arguments(block: Block, from_python: bool) -> None:
    old_arguments, block.args = block.args, []
    build = Builder(block, block.first, block.parent.location)
    for old in old_arguments:
        if not is_pointer(old):
            old.index = len(block.args)
            block.args.append(old)
            continue
        block.parent.require(not isinstance(element_of(tt.pointee_of(old.type)), tt.PointerType), _NO_TABLES)
        types = _part_types(old.type)
        if from_python and isinstance(old.type, tt.PointerType):
            parts = [block.add_arg(types[0], old.name), arith.constant(build, 0)]
        elif from_python and isinstance(old.type, tt.DescriptorType):
            whole = MemRefType((DYNAMIC,) * old.type.block.rank, element_of(types[0]))
            parts = _describe(build, block.add_arg(whole, old.name), types[0])
        else:
            parts = [block.add_arg(type) for type in types]
        parts[0].written_at = old.written_at
        old.replace_with(_joined(build, parts, old.type))


def _describe(build: Builder, array: Value, unranked: Type) -> list[Value]:
    sizes = [build(memref.Dim, array, arith.constant(build, dim)) for dim in range(array.type.rank)]
    strides = [arith.constant(build, 1)]
    for size in sizes[:0:-1]:
        strides.insert(0, build(arith.MulI, strides[0], size))
    base, padding = build(memref.Cast, array, type=unranked), arith.constant(build, 0, array.type.element)
    return [base, arith.constant(build, 0), *sizes, *strides, padding]


def _split(op: Op, build: Builder) -> None:
    if isinstance(op, _CARRIERS + _BRANCHES):
        _carry_parts(op)
    elif isinstance(op, tt.Access):
        op.require(not any(map(is_pointer, (*op.operands[1:], *op.results))), _NO_TABLES)
        if isinstance(op.operands[0].type, tt.WindowType):
            _through_plain_pointers(op, build)
    else:
        parts = _result_parts(op, build)
        replace(op, [_joined(build, some, result.type) for some, result in zip(parts, op.results)])


def _carry_parts(op: Op) -> None:
    for pointer in filter(is_pointer, op.operands):
        _require_own_element(op, pointer)
    lists = (field.name for field in op.schema.varying_operands)
    changes: Any = {name: [part for value in getattr(op, name) for part in parts_of(value)] for name in lists}
    new = rebuilt(op, _all_part_types(result.type for result in op.results), **changes)
    build, parts = Builder.before(op), iter(new.results)
    replace(op, [_joined(build, [next(parts) for _ in _part_types(r.type)], r.type) for r in op.results])


def _require_own_element(op: Op, pointer: Value) -> None:
    if parts_of(pointer)[0].type != _part_types(pointer.type)[0]:
        raise op.error(f"triton-to-linalg cannot pass on {pointer}, which is a bitcast of another type's memref")


def _as_index(build: Builder, values: Iterable[Value]) -> list[Value]:
    return [arith.convert(build, value, index) for value in values]


def _result_parts(op: Op, build: Builder) -> list[list[Value]]:
    """The parts of each result of an op that computes pointers."""
    match op:
        case tt.AddPtr():
            base, offsets = parts_of(op.pointer)
            return [[base, build(arith.AddI, offsets, *_as_index(build, [op.offset]))]]
        case tt.Bitcast():
            source, target = (element_of(value.type).pointee for value in (op.source, op.result))
            if source.dtype.itemsize != target.dtype.itemsize:
                raise op.error(f"triton-to-linalg cannot view a memref of {source} as {target}: their sizes differ")
            return [parts_of(op.source)]
        case tt.MakeTensorPtr():
            return [[*parts_of(op.base), *_as_index(build, op.operands[1:])]]
        case tt.MakeTensorDesc():
            padding = _padding(build, op.padding, op.base.type.pointee)
            return [[*parts_of(op.base), *_as_index(build, op.operands[1:]), padding]]
        case tt.Advance():
            parts, rank = parts_of(op.pointer), len(op.offsets)
            moved = [build(arith.AddI, *pair) for pair in zip(parts[-rank:], _as_index(build, op.offsets))]
            return [parts[:-rank] + moved]
        case arith.Select() if not isinstance(op.condition.type, TensorType):
            pairs = list(zip(parts_of(op.if_true), parts_of(op.if_false)))
            op.require(pairs[0][0].type == pairs[0][1].type, "triton-to-linalg needs memrefs of one type here")
            return [[a if a is b else build(arith.Select, op.condition, a, b) for a, b in pairs]]
        case arith.Select() | tt.Movement() | tt.Gather():
            pointers = list(filter(is_pointer, op.operands))
            base, *others = dict.fromkeys(parts_of(pointer)[0] for pointer in pointers)
            op.require(not others, "triton-to-linalg needs all the lanes of a pointer tensor to point into one memref")
            on_offsets = build.clone(op, {pointer: parts_of(pointer)[1] for pointer in pointers})
            for result in on_offsets.results:
                rewriter.set_type(result, like(result.type, index))
            return [[base, result] for result in on_offsets.results]
    raise op.error("triton-to-linalg cannot follow a pointer through this op, to tell which memref it points into")


def _padding(build: Builder, padding: str | None, element: Type) -> Value:
    return arith.constant(build, np.nan if padding == "nan" else 0, element)


def _through_plain_pointers(op: Any, build: Builder) -> None:
    block = tt.pointee_of(op.operands[0].type)
    rank = block.rank
    base, origin, *rest = parts_of(op.operands[0])
    sizes, strides, rest = rest[:rank], rest[rank : 2 * rank], rest[2 * rank :]
    has_rows = isinstance(op, tt.DescriptorGather | tt.DescriptorScatter)
    shape = op.accessed.shape if has_rows else block.shape

    def everywhere(scalar: Value) -> Value:
        return build(tt.Splat, scalar, type=TensorType(shape, scalar.type))

    def along(dim: int, row: Value) -> Value:
        for axis in (axis for axis in range(rank) if axis != dim):
            row = build(tt.ExpandDims, row, axis=axis)
        return build(tt.Broadcast, arith.convert(build, row, index), type=TensorType(shape, index))

    def counted_from(start: Value, dim: int) -> Value:
        steps = along(dim, build(tt.MakeRange, start=0, end=shape[dim]))
        return build(arith.AddI, everywhere(arith.convert(build, start, index)), steps)

    def all_of(combine: type[Op], values: list[Value]) -> Any:
        return reduce(lambda a, b: build(combine, a, b), values) if values else None

    is_descriptor = isinstance(op, tt.DescriptorAccess)
    if has_rows:
        indices = [along(0, op.rows), counted_from(op.column, 1)]
    else:
        indices = [counted_from(start, dim) for dim, start in enumerate(op.indices if is_descriptor else rest)]
    terms = [build(arith.MulI, position, everywhere(stride)) for position, stride in zip(indices, strides)]
    offsets = all_of(arith.AddI, [everywhere(origin), *terms])
    pointers = _joined(build, [base, offsets], TensorType(shape, tt.PointerType(block.element)))
    tests = [
        build(arith.CmpI, indices[dim], everywhere(bound), predicate=predicate)
        for dim in (range(rank) if is_descriptor else op.boundaryCheck)
        for predicate, bound in (("sge", arith.constant(build, 0)), ("slt", sizes[dim]))
    ]
    mask = all_of(arith.AndI, tests)
    if op.results:
        padding = rest[0] if is_descriptor else _padding(build, op.padding, block.element)
        loaded = build(tt.Load, pointers, mask, mask and everywhere(padding))
        replace(op, [build(tt.Reshape, loaded, type=op.result.type)])
        return
    value = build(tt.Reshape, op.value, type=block.with_shape(shape))
    if isinstance(op, tt.DescriptorReduce):
        build(tt.AtomicRMW, pointers, value, mask, kind=op.update_kind)
    else:
        build.op(tt.Store, pointers, value, mask)
    op.erase()
