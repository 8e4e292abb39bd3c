"""What one run of one op costs, in FLOPs and in bytes.

A FLOP is one arithmetic operation on one float: an addition, a maximum and an `exp` are one each, and a fused
multiply-add is two. Comparing, selecting, converting and all arithmetic on integers are free. The bytes are those of
the tensors and memrefs that the op reads and writes, each element once. Scalars and vectors lie in registers.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.dialects import affine, chlo, flow, linalg, llvm, memref, scf, stablehlo, tensor, tosa, tt, vector
from mlirlab.dialects import math as math_dialect
from mlirlab.dialects.chlo.broadcasting import BroadcastBinary
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.linalg.packing import Relayout
from mlirlab.dialects.llvm.compound_intrinsics import MultiplyAdd
from mlirlab.dialects.memref.dialect import memref as memref_dialect
from mlirlab.dialects.stablehlo.contractions import Dotting
from mlirlab.dialects.stablehlo.convolution import Convolving
from mlirlab.dialects.stablehlo.indexing import Gathering
from mlirlab.dialects.stablehlo.shapes import Broadcasting, Rearrangement, Reshaping
from mlirlab.dialects.stablehlo.slicing import Slicing
from mlirlab.dialects.tensor.dialect import tensor as tensor_dialect
from mlirlab.dialects.tensor.slices import SliceInsertion
from mlirlab.dialects.tosa import binary, pools, products, reductions, unary
from mlirlab.dialects.tt.dialect import tt as tt_dialect
from mlirlab.dialects.tt.dot import Product
from mlirlab.dialects.tt.reductions import Combining
from mlirlab.dialects.vector.dialect import vector as vector_dialect
from mlirlab.ir import (
    BROADCASTS,
    CONSTANT,
    DECLARATION,
    DYNAMIC,
    ELEMENTWISE,
    MOVES_DATA,
    REARRANGES,
    REDUCES,
    STAYS_ON_HOST,
    TERMINATOR,
    CallLike,
    ComplexType,
    DestinationStyle,
    FloatType,
    IntegerType,
    LoopLike,
    MemRefType,
    Op,
    Region,
    RegionBranch,
    ScalarType,
    Shape,
    ShapedType,
    SymbolRef,
    TensorType,
    Value,
    element_of,
    reads_contents,
    shape_of,
)
from mlirlab.ir.bits import byte_width
from mlirlab.runtime.footprints import MemoryAccess, TouchesNoElement, ViewLike
from mlirlab.runtime.interfaces import MakesEmpty

ShapeOf = Callable[[Value], Shape]
"""The true sizes of an operand or a result. They are only added and multiplied, so arrays of sizes serve too."""

_ONLY_MOVES = MOVES_DATA | REARRANGES | BROADCASTS | STAYS_ON_HOST | CONSTANT | TERMINATOR | DECLARATION
_TWO_IN_ONE = (
    math_dialect.Fma,
    vector.FMA,
    stablehlo.Fma,
    MultiplyAdd,
    math_dialect.ClampF,
    stablehlo.Clamp,
    tosa.Clamp,
)
_HOLD_PROGRAMS = (LoopLike, RegionBranch, flow.Dispatching, vector.Mask, memref.AllocaScope, scf.InParallel, scf.Reduce)
_FLOPS_OF_SOFTMAX = 5  # for each element: a maximum, a difference, an exp, a sum and a quotient


class Work(NamedTuple):
    flops: int | None  # None if it computes on floats, and there is no rule for how much
    bytes: int


def work_of(op: Op, shape: ShapeOf) -> Work:
    """A scalar body counts with its op. The body of a loop, a conditional or a dispatch does not."""
    return Work(_flops(op, shape), _bytes(op, shape))


def static_work(op: Op) -> Work | None:
    """`work_of` by the types alone, or None if one of them has a `?`."""
    types = [value.type for value in (*op.operands, *op.results) if isinstance(value.type, ShapedType)]
    if not all(type.ranked and DYNAMIC not in type.shape for type in types):
        return None
    return work_of(op, _declared_shape)


def has_scalar_body(op: Op) -> bool:
    """Whether its regions say what happens to one element, rather than holding a part of the program."""
    return bool(op.regions) and not op.has(DECLARATION) and not isinstance(op, _HOLD_PROGRAMS)


def hides_work(op: Op) -> bool:
    """Whether it runs kernels or touches raw memory, so that adding up the ops around it would leave that out."""
    if isinstance(op, flow.Dispatching | llvm.Func):
        return True
    if has_scalar_body(op):
        stores = (inner for inner in op.walk() if isinstance(inner, MemoryAccess) and inner.written_operands())
        return not isinstance(op, MemoryAccess) and any(stores)
    named = (field.value_in(op) for field in op.schema.properties)
    return not isinstance(op, CallLike) and any(isinstance(name, SymbolRef) and len(name.path) > 1 for name in named)


def element_bytes(value: Value) -> int:
    """An element may be a vector. One of an unknown type takes no room."""
    element = element_of(value.type)
    scalar = element_of(element)
    return byte_width(scalar) * math.prod(shape_of(element)) if isinstance(scalar, ScalarType) else 0


def loop_lengths(op: linalg.Structured, shape: ShapeOf) -> list[int]:
    sources = map(op.loop_source, range(op.loop_count))
    return [shape(operand)[axis] for operand, axis in sources]


def _declared_shape(value: Value) -> Shape:
    return shape_of(value.type)


# FLOPs.


def _holds(value: Value, kind: type[ScalarType] = FloatType) -> bool:
    return isinstance(element_of(element_of(value.type)), kind)


def _flops(op: Op, shape: ShapeOf) -> int | None:
    if isinstance(op, affine.Yield) and isinstance(op.parent, affine.Parallel):  # it adds to the loop's reductions
        return sum(map(_holds, op.operands))
    if op.has(_ONLY_MOVES) or isinstance(op, CallLike) or (op.regions and not has_scalar_body(op)):
        is_library_call = isinstance(op, CallLike) and op.target.is_external and any(map(_holds, op.results))
        return None if is_library_call else 0
    if op.regions:
        each, runs = _flops_in(op.regions), _runs_of_body(op, shape)
        if each == 0:
            return 0
        return None if each is None or runs is None else each * runs
    if any(_holds(result, ComplexType) for result in op.results) and op.has(ELEMENTWISE | REDUCES):
        return None
    if not any(map(_holds, op.operands)):
        return 0
    return _flops_on_floats(op, shape)


def _flops_in(regions: Sequence[Region]) -> int | None:
    """Of one run of a scalar body. None if that may differ from run to run."""
    total = 0
    for op in (op for region in regions for block in region.blocks for op in block):
        flops = _flops(op, _declared_shape)
        is_control = isinstance(op, LoopLike | RegionBranch) and _flops_in(op.regions) != 0
        if flops is None or is_control or isinstance(op, CallLike):
            return None
        total += flops
    return total


def _runs_of_body(op: Op, shape: ShapeOf) -> int | None:
    match op:
        case linalg.Structured():
            return math.prod(loop_lengths(op, shape))
        case stablehlo.Reduce() | Combining():
            return math.prod(shape(op.operands[0]))
        case stablehlo.ReduceWindow():
            return math.prod(shape(op.results[0])) * math.prod(op.window_dimensions)
        case stablehlo.Scatter():
            return math.prod(shape(op.slices[0]))
        case stablehlo.Map() | tensor.Generate():
            return math.prod(shape(op.result))
        case memref.GenericAtomicRMW():
            return 1
    return None


def _flops_on_floats(op: Op, shape: ShapeOf) -> int | None:
    outputs = math.prod(shape(op.results[0])) if op.results else 0
    match op:
        case Dotting():
            lhs = shape(op.lhs)
            return 2 * outputs * math.prod(lhs[axis] for axis in op.dims(len(lhs)).lhs_contracting_dimensions)
        case Convolving():
            filters = op.dimension_numbers.kernel_output_feature_dimension
            return 2 * outputs * math.prod(size for axis, size in enumerate(shape(op.rhs)) if axis != filters)
        case stablehlo.Einsum():
            sizes = {
                letter: size
                for word, side in zip(op.labels()[0], op.operands)
                for letter, size in zip(word, shape(side))
            }
            return 2 * math.prod(sizes.values())
        case tosa.TransposeConv2D():
            return 2 * math.prod(shape(op.input)[:-1]) * math.prod(shape(op.weight)) + outputs
        case products.SumOfProducts():
            bias = 0 if isinstance(op, tosa.MatMul) else outputs
            return 2 * outputs * op.term_count(shape(op.operands[1])) + bias
        case pools.Pool():
            return outputs * (math.prod(op.kernel) + isinstance(op, tosa.AvgPool2D))
        case reductions.Reduction() | vector.Reduction() | vector.MultiDimReduction() | vector.Scan():
            return math.prod(shape(op.operands[0]))
        case vector.Contraction():
            return 2 * math.prod(op.mask_shape)
        case vector.OuterProduct():
            return outputs * (2 if op.acc else 1)
        case Product():
            return 2 * outputs * shape(op.lhs)[-1]
        case linalg.Softmax():
            return _FLOPS_OF_SOFTMAX * math.prod(shape(op.source))
        case memref.AtomicRMW():
            return 1
        case stablehlo.Convert() | stablehlo.ReducePrecision() | tosa.Cast() | tosa.Select() | tosa.ArgMax():
            return 0
    if op.has(ELEMENTWISE) or isinstance(op, unary.Unary | binary.Binary | BroadcastBinary):
        is_arithmetic = _holds(op.results[0]) and element_of(op.operands[0].type) == element_of(op.results[0].type)
        return outputs * (2 if isinstance(op, _TWO_IN_ONE) else 1) if is_arithmetic else 0
    return 0 if _only_moves(op) else None


def _only_moves(op: Op) -> bool:
    if isinstance(op, MemoryAccess) and isinstance(op, DestinationStyle) and op.dialect is not vector_dialect:
        return isinstance(op, Relayout | SliceInsertion | tensor.Insert)  # others, such as a sort, also compute
    movers: tuple[type[Op], ...] = (MemoryAccess, ViewLike, MakesEmpty, Gathering, chlo.TopK)
    movers += (Rearrangement, Reshaping, Broadcasting, stablehlo.BitcastConvert, stablehlo.Tuple)
    return isinstance(op, movers) or op.dialect in (vector_dialect, tensor_dialect, memref_dialect, tt_dialect)


# Bytes.


def is_array(value: Value) -> bool:
    return isinstance(value.type, TensorType | MemRefType)


def moved_value(op: Op) -> Value | None:
    """What a load gives or a store takes. None for any other op."""
    if not isinstance(op, MemoryAccess) or isinstance(op, TouchesNoElement) or op.regions:
        return None
    if op.dialect is tt_dialect:  # pointers stand for the array
        numbers = [value for value in (*op.results, *op.operands) if _holds(value) or _holds(value, IntegerType)]
        return next(filter(is_array, numbers), numbers[0] if numbers else op.operands[0])
    arrays = [operand for operand in op.operands if is_array(operand)]
    scalar = element_of(element_of(arrays[0].type)) if len(arrays) == 1 else None
    held = (value for value in (*op.results, *op.operands) if not is_array(value))
    return next((value for value in held if element_of(value.type) == scalar), None)


def is_in_place(op: SliceInsertion) -> bool:
    """Whether the tile was computed in the very slice that it goes to, so that nothing moves."""
    value: Value = op.source
    while maker := value.defining_op:
        if isinstance(maker, tensor.ExtractSlice):
            return maker.source is op.dest and _window(maker) == _window(op)
        if isinstance(maker, DestinationStyle):
            value = maker.destination_of(value)
        elif isinstance(maker, LoopLike) and maker.carried():
            value = maker.carried()[value.index].init
        elif isinstance(maker, tensor.Cast):
            value = maker.source
        elif isinstance(maker, vector.Mask):
            value = maker.body.yielded[value.index]
        else:
            break
    return False


def _window(op: Windowed) -> list[Value | int]:
    return [*op.offsets, *op.strides]


def arrays_read_and_written(op: Op) -> tuple[list[Value], list[Value]]:
    """For an op that works on whole arrays. Where it touches only a part of one, a value of that size stands for it."""
    is_bookkeeping = op.has(STAYS_ON_HOST | CONSTANT | TERMINATOR | DECLARATION) and not isinstance(op, MemoryAccess)
    is_control = isinstance(op, CallLike) or (op.regions and not has_scalar_body(op))
    if is_bookkeeping or is_control or isinstance(op, ViewLike | MakesEmpty | TouchesNoElement | tosa.Reshape):
        return [], []
    results = [result for result in op.results if isinstance(result.type, TensorType)]
    match op:
        case SliceInsertion():
            return ([], []) if is_in_place(op) else ([op.source], [op.source])
        case stablehlo.DynamicUpdateSlice():
            return [op.replacement], [op.replacement]
        case Slicing() | stablehlo.DynamicSlice() | tosa.Slice():
            return results, results
        case Gathering() | tosa.Gather() | tensor.Gather():
            return [*results, op.operands[1]], results
        case MemoryAccess():
            read = [value for value in dict.fromkeys(op.read_operands()) if reads_contents(op, value)]
            return list(filter(is_array, read)), list(filter(is_array, op.written_operands())) or results
    tensors = (value for value in dict.fromkeys(op.operands) if isinstance(value.type, TensorType))
    return [value for value in tensors if reads_contents(op, value)], results


def _bytes(op: Op, shape: ShapeOf) -> int:
    def size(value: Value) -> int:
        return math.prod(shape(value)) * element_bytes(value)

    if isinstance(op, vector.TransferRead):  # it reads once what it repeats along a side of the vector
        sides = zip(op.permutation_map.plain_dims, op.vector_type.shape)
        repeats = math.prod(length for axis, length in sides if axis is None)
        return size(op.result) // repeats
    if moved := moved_value(op):
        return size(moved) * (2 if isinstance(op, memref.AtomicRMW) else 1)
    if any(isinstance(outer, tt.Func) for outer in op.ancestors()):  # Triton's tensors lie in registers
        return 0
    read, written = arrays_read_and_written(op)
    total = sum(map(size, [*read, *written]))
    if isinstance(op, linalg.Structured):  # its body may load, as that of a gather does
        loaded = sum(map(size, filter(None, map(moved_value, op.body.walk()))))
        total = total + loaded * math.prod(loop_lengths(op, shape))
    return total
