"""Step 2: each pointer is split into a memref and integer offsets, which is all that loops and calls then carry.

    !tt.ptr<f32>                memref<*xf32>, index
    tensor<8x!tt.ptr<f32>>      memref<*xf32>, tensor<8xindex>
    a block pointer             memref, offset, the array's sizes, its strides, and where the block starts
    a descriptor                memref, offset, the array's sizes, its strides, and the padding

As in MLIR's own conversions, a `builtin.unrealized_conversion_cast` of the parts stands for the pointer until
its last user is gone. An access through a block pointer or a descriptor becomes one through plain pointers.
"""

from collections.abc import Iterable, Sequence
from functools import partial, reduce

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
    scalar_of,
)
from mlirlab.passes.common.edits import rebuilt
from mlirlab.rewrite import Builder, Journal, replace

_CARRIERS = (scf.For, scf.If, scf.While, scf.Condition, scf.ExecuteRegion, scf.IndexSwitch, Yielding, func.Call)
_BRANCHES = (cf.Branch, cf.CondBranch)
_NO_TABLES = "triton-to-linalg needs to know which memref a pointer points into, so it cannot be kept in memory"


def is_pointer(value: Value) -> bool:
    return tt.pointee_of(value.type) is not None


def parts_of(value: Value) -> list[Value]:
    cast = value.defining_op
    return list(cast.operands) if cast and is_pointer(value) else [value]


def _part_types(type: Type) -> list[Type]:
    pointee = tt.pointee_of(type)
    if pointee is None:
        return [type]
    base = MemRefType((), element_of(pointee), ranked=False)
    if isinstance(type, tt.BlockPointerType):
        return [base, *[index] * (1 + 3 * type.block.rank)]
    if isinstance(type, tt.DescriptorType):
        return [base, *[index] * (1 + 2 * type.block.rank), base.element]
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
    """Each argument is added again, or its parts are, and then the old ones go."""
    old_arguments = list(block.args)
    if not any(map(is_pointer, old_arguments)):
        return
    build = Builder(block, block.first, block.parent_op.location)
    for old in old_arguments:
        parts = _argument_parts(build, old, from_python)
        parts[0].written_at = old.written_at
        old.replace_with(_joined(build, parts, old.type))
    rewriter.keep_arguments(block, range(len(old_arguments), len(block.args)))


def _argument_parts(build: Builder, old: Value, from_python: bool) -> list[Value]:
    """Python passes one array for a pointer or a descriptor, so the other parts are worked out."""
    block, types = build.block, _part_types(old.type)
    if not is_pointer(old):
        return [rewriter.add_argument(block, old.type, old.name)]
    block.parent_op.require(not isinstance(tt.pointed_element(old), tt.PointerType), _NO_TABLES)
    if from_python and isinstance(old.type, tt.PointerType):
        return [rewriter.add_argument(block, types[0], old.name), arith.constant(build, 0)]
    if from_python and isinstance(old.type, tt.DescriptorType):
        whole = MemRefType((DYNAMIC,) * old.type.block.rank, element_of(types[0]))
        return _describe(build, rewriter.add_argument(block, whole, old.name), types[0])
    return [rewriter.add_argument(block, type) for type in types]


def _describe(build: Builder, array: Value, unranked: Type) -> list[Value]:
    type = array.type_as(MemRefType)
    sizes = [build(memref.Dim, array, arith.constant(build, dim)) for dim in range(type.rank)]
    strides = [arith.constant(build, 1)]
    for size in reversed(sizes[1:]):
        strides.insert(0, build(arith.MulI, strides[0], size))
    base, padding = build(memref.Cast, array, type=unranked), arith.constant(build, 0, type.element)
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
    changes = {
        field.name: [part for value in field.values_in(op) for part in parts_of(value)]
        for field in op.schema.varying_operands
    }
    types = [result.type for result in op.results]
    parts = iter(rebuilt(op, _all_part_types(types), type(op), **changes).results)
    build = Builder.before(op)
    replace(op, [_joined(build, [next(parts) for _ in _part_types(each)], each) for each in types])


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
            source, target = tt.pointed_element(op.source), tt.pointed_element(op.result)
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


class _Block:
    """Builds the tensors that spell out, lane by lane, an access through a block pointer or a descriptor."""

    def __init__(self, op: tt.Access, build: Builder) -> None:
        self.build = build
        self.type = tt.pointee_of(op.operands[0].type_as(tt.WindowType))
        self.shape = op.accessed.shape if isinstance(op, tt.RowAccess) else self.type.shape
        rank = self.type.rank
        self.base, self.origin, *parts = parts_of(op.operands[0])
        self.sizes, self.strides = parts[:rank], parts[rank : 2 * rank]
        self.last_parts = parts[2 * rank :]  # where a block pointer's block starts, or a descriptor's padding

    def everywhere(self, scalar: Value) -> Value:
        return self.build(tt.Splat, scalar, type=TensorType(self.shape, scalar.type))

    def along(self, dim: int, row: Value) -> Value:
        for axis in range(len(self.shape)):
            if axis != dim:
                row = self.build(tt.ExpandDims, row, axis=axis)
        return self.build(tt.Broadcast, arith.convert(self.build, row, index), type=TensorType(self.shape, index))

    def counted_from(self, start: Value, dim: int) -> Value:
        steps = self.along(dim, self.build(tt.MakeRange, start=0, end=self.shape[dim]))
        return self.build(arith.AddI, self.everywhere(arith.convert(self.build, start, index)), steps)

    def pointers(self, indices: Sequence[Value]) -> Value:
        offsets = self.everywhere(self.origin)
        for position, stride in zip(indices, self.strides):
            offsets = self.build(arith.AddI, offsets, self.build(arith.MulI, position, self.everywhere(stride)))
        type = TensorType(self.shape, tt.PointerType(scalar_of(self.type)))
        return _joined(self.build, [self.base, offsets], type)

    def mask(self, indices: Sequence[Value], checked: Iterable[int]) -> Value | None:
        tests = [
            self.build(arith.CmpI, indices[dim], self.everywhere(bound), predicate=predicate)
            for dim in checked
            for predicate, bound in (("sge", arith.constant(self.build, 0)), ("slt", self.sizes[dim]))
        ]
        return reduce(partial(self.build, arith.AndI), tests) if tests else None


def _through_plain_pointers(op: tt.Access, build: Builder) -> None:
    block = _Block(op, build)
    if isinstance(op, tt.RowAccess):
        indices = [block.along(0, op.rows), block.counted_from(op.column, 1)]
    else:
        starts = op.indices if isinstance(op, tt.BlockAccess) else block.last_parts
        indices = [block.counted_from(start, dim) for dim, start in enumerate(starts)]
    pointers = block.pointers(indices)
    mask = block.mask(indices, op.boundaryCheck if isinstance(op, tt.Load | tt.Store) else range(block.type.rank))
    if op.results:
        padding = _padding(build, op.padding, block.type.element) if isinstance(op, tt.Load) else block.last_parts[0]
        loaded = build(tt.Load, pointers, mask, block.everywhere(padding) if mask else None)
        replace(op, [build(tt.Reshape, loaded, type=op.result.type)])
        return
    stored = op.value if isinstance(op, tt.Store) else op.operands[-1]
    value = build(tt.Reshape, stored, type=block.type.with_shape(block.shape))
    if isinstance(op, tt.DescriptorReduce):
        build(tt.AtomicRMW, pointers, value, mask, kind=op.update_kind)
    else:
        build.op(tt.Store, pointers, value, mask)
    op.erase()
