"""Step 5: what the kernel computes on its blocks becomes linalg and tensor ops."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, cf, linalg, llvm, scf, tensor, tt
from mlirlab.dialects.tensor import Size
from mlirlab.ir import (
    ELEMENTWISE,
    AffineMap,
    Op,
    OpaqueOp,
    TensorType,
    Value,
    element_of,
    i1,
    index,
    monoid_of,
    shape_of,
)
from mlirlab.ir.affine import dim
from mlirlab.passes.common.edits import on_scalars
from mlirlab.rewrite import Builder, ConversionTarget, Decline, pattern


def _is_elementwise_on_tensors(op: Op) -> bool:
    return op.has(ELEMENTWISE) and any(isinstance(result.type, TensorType) for result in op.results)


TARGET = ConversionTarget(
    illegal=[tt, tt.Synchronization, llvm.Assume], legal_if={Op: lambda op: not _is_elementwise_on_tensors(op)}
)


def _mapped(
    build: Builder, inputs: Sequence[Value], results: Sequence[Value], body: Callable[..., Value | Sequence[Value]]
) -> list[Value]:
    """Tensors with the types of `results`, whose elements `body(build, *elements)` makes from those of the inputs."""
    types = [result.type_as(TensorType) for result in results]
    like_input = next((value for value in inputs if not value.type.is_static), None)
    sizes = tensor.sizes_of(build, like_input) if like_input else types[0].shape
    inits = [tensor.empty(build, sizes, type.element) for type in types]
    maps = [AffineMap.identity(types[0].rank)] * (len(inputs) + len(inits))
    return linalg.generic(build, inputs, inits, maps, lambda build, *args: body(build, *args[: len(inputs)])).results


def _window(type: TensorType, axis: int, start: Size, size: int = 1) -> tuple[list[Size], ...]:
    """The offsets, sizes and strides of part of a tensor along one axis."""
    offsets: list[Size] = [0] * type.rank
    sizes: list[Size] = list(type.shape)
    offsets[axis], sizes[axis] = start, size
    return offsets, sizes, [1] * type.rank


def _row(build: Builder, value: Value, axis: int, position: int) -> Value:
    """The part at one position along an axis, without that axis."""
    type = value.type_as(TensorType)
    shape = type.shape[:axis] + type.shape[axis + 1 :]
    return build(tensor.ExtractSlice, value, *_window(type, axis, position), type=type.with_shape(shape))


def _reshaped(build: Builder, value: Value, type: TensorType) -> Value:
    shape = shape_of(value.type)
    if shape != type.shape and len(shape) > 1:
        value = build(tensor.CollapseShape, value, reassociation=[range(len(shape))])
        shape = shape_of(value.type)
    if shape == type.shape:
        return value
    if not type.rank:
        return build(tensor.CollapseShape, value, reassociation=[], type=type)
    groups = [range(type.rank)] * len(shape)
    return build(tensor.ExpandShape, value, type.shape, reassociation=groups, type=type)


@pattern
def elementwise_to_generic(op: Op, build: Builder) -> list[Value] | None:
    """An elementwise op on tensors is a `linalg.generic` around the same op on scalars."""
    if not _is_elementwise_on_tensors(op):
        return None
    inputs = [operand for operand in dict.fromkeys(op.operands) if isinstance(operand.type, TensorType)]
    return _mapped(build, inputs, op.results, lambda build, *x: on_scalars(build, op, dict(zip(inputs, x))))


@pattern
def expand_scalar_op(op: tt.Expanding, build: Builder) -> Value:
    """Triton's own arithmetic becomes the arith and math ops that define it."""
    return op.expand(build, *op.operands)


@pattern
def splat_to_fill(op: tt.Splat, build: Builder) -> Value:
    """tt.splat -> linalg.fill"""
    return linalg.filled(build, op.result.type.shape, op.source)


@pattern
def unsplat_to_extract(op: tt.Unsplat, build: Builder) -> Value:
    """tt.unsplat -> tensor.extract"""
    return build(tensor.Extract, op.source, [arith.constant(build, 0)] * op.source.type.rank)


@pattern
def range_to_index(op: tt.MakeRange, build: Builder) -> list[Value]:
    """tt.make_range -> a generic of linalg.index"""

    def body(build: Builder) -> Value:
        step = arith.convert(build, build(linalg.Index, dim=0), op.result.type.element)
        return build(arith.AddI, step, arith.constant(build, op.start, step.type)) if op.start else step

    return _mapped(build, [], op.results, body)


@pattern
def reshape_to_regrouping(op: tt.Reshape | tt.ExpandDims, build: Builder) -> Value:
    """tt.reshape -> tensor.collapse_shape and tensor.expand_shape"""
    return _reshaped(build, op.source, op.result.type)


@pattern
def broadcast_to_generic(op: tt.Broadcast, build: Builder) -> list[Value]:
    """tt.broadcast -> a generic that reads index 0 along the dimensions that grow"""
    source, result = op.source.type, op.result.type
    reads = [dim(axis) if old == new else 0 for axis, (old, new) in enumerate(zip(source.shape, result.shape))]
    maps = [AffineMap.of(result.rank, reads), AffineMap.identity(result.rank)]
    init = tensor.empty(build, result.shape, result.element)
    return linalg.generic(build, [op.source], [init], maps, lambda build, element, _: element).results


@pattern
def trans_to_transpose(op: tt.Trans, build: Builder) -> Value:
    """tt.trans -> linalg.transpose"""
    return linalg.transposed(build, op.source, op.order)


@pattern
def join_to_inserts(op: tt.Join, build: Builder) -> Value:
    """tt.join -> two tensor.insert_slice"""
    type = op.result.type
    joined = tensor.empty(build, type.shape, type.element)
    for position, half in enumerate([op.lhs, op.rhs]):
        joined = build(tensor.InsertSlice, half, joined, *_window(type, type.rank - 1, position))
    return joined


@pattern
def split_to_slices(op: tt.Split, build: Builder) -> list[Value]:
    """tt.split -> two tensor.extract_slice"""
    return [_row(build, op.source, op.source.type.rank - 1, position) for position in range(2)]


@pattern
def cat_to_concat(op: tt.Cat, build: Builder) -> Value:
    """tt.cat -> tensor.concat"""
    return build(tensor.Concat, op.operands, dim=0)


@pattern
def gather_to_generic(op: tt.Gather, build: Builder) -> list[Value]:
    """tt.gather -> a generic of tensor.extract"""

    def body(build: Builder, position: Value) -> Value:
        indices = [build(linalg.Index, dim=axis) for axis in range(op.result.type.rank)]
        indices[op.axis] = arith.convert(build, position, index)
        return build(tensor.Extract, op.source, indices)

    return _mapped(build, [op.indices], op.results, body)


@pattern
def histogram_to_generic(op: tt.Histogram, build: Builder) -> list[Value]:
    """tt.histogram -> a generic that counts, for each bin, the lanes that equal it"""

    def body(build: Builder, value: Value, *rest: Value) -> Value:
        hit = build(arith.CmpI, arith.convert(build, value, index), build(linalg.Index, dim=0), predicate="eq")
        hit = build(arith.AndI, hit, rest[0]) if op.mask else hit
        return build(arith.AddI, rest[-1], arith.convert(build, hit, rest[-1].type, is_unsigned=True))

    zeros = linalg.filled(build, op.result.type.shape, arith.constant(build, 0, op.result.type.element))
    maps = [AffineMap.projection(2, [1])] * len(op.operands) + [AffineMap.projection(2, [0])]
    return linalg.generic(build, op.operands, [zeros], maps, body).results


@pattern
def dot_to_matmul(op: tt.Dot, build: Builder) -> Value:
    """tt.dot -> linalg.matmul, or linalg.batch_matmul"""
    if op.result.type.rank > 3:
        raise Decline("linalg's matmuls have at most one batch dimension")
    product = linalg.Matmul if op.result.type.rank == 2 else linalg.BatchMatmul
    pairs = ((op.lhs, op.transA), (op.rhs, op.transB))
    factors = [linalg.transposed(build, factor, (1, 0)) if flips else factor for factor, flips in pairs]
    total = build(product, factors, [arith.convert(build, op.accumulator, op.working_type)])
    return arith.convert(build, total, op.result.type.element)


@pattern
def reduce_to_linalg(op: tt.Reduce, build: Builder) -> list[Value]:
    """tt.reduce -> linalg.reduce, which starts from a neutral value if there is one, or else from the first elements"""
    if op.redOp:
        raise Decline(f"the old form with redOp = {op.redOp} has no body to reduce with")
    count, length = len(op.sources), op.sources[0].type.shape[op.axis]
    inputs: Sequence[Value] = op.sources
    monoid = monoid_of(op.combiner)
    if monoid and op.elements[0].width != 8:  # 8-bit floats lack the neutral values
        neutral = arith.constant(build, monoid.neutral(op.elements[0]), op.elements[0])
        totals = [linalg.filled(build, shape_of(op.results[0].type), neutral)]
    else:
        totals = [_row(build, source, op.axis, 0) for source in inputs]
        rest = _window(op.sources[0].type, op.axis, 1, length - 1)
        inputs = [build(tensor.ExtractSlice, source, *rest) for source in inputs if length > 1]
    if inputs:

        def combine(build: Builder, *scalars: Value) -> list[Value]:
            elements, so_far = scalars[:count], scalars[count:]  # Triton's body takes them the other way round
            return build.inline(op.body, so_far + elements)

        body = build.region(op.elements * 2, combine, linalg.Yield)
        totals = build.op(linalg.Reduce, inputs, totals, dimensions=[op.axis], body=body).results
    return [total if shape_of(total.type) else build(tensor.Extract, total, []) for total in totals]


@pattern
def scan_to_loop(op: tt.Scan, build: Builder) -> list[Value]:
    """tt.scan -> an scf.for along the axis, which combines each row with the one before"""
    type = op.sources[0].type
    one, length = (arith.constant(build, number) for number in (1, type.shape[op.axis]))

    def body(build: Builder, step: Value, *results: Value) -> list[Value]:
        here = build(arith.SubI, build(arith.SubI, length, one), step) if op.reverse else step
        before = build(arith.AddI if op.reverse else arith.SubI, here, one)
        windows = [_window(type, op.axis, position) for position in (before, here)]
        rows = [build(tensor.ExtractSlice, result, *window) for window in windows for result in results]
        combined = _mapped(build, rows, rows[: len(results)], lambda build, *x: build.inline(op.body, x))
        return [build(tensor.InsertSlice, row, result, *windows[1]) for row, result in zip(combined, results)]

    region = build.region([index, *(source.type for source in op.sources)], body, scf.Yield)
    return build.op(scf.For, one, length, one, op.sources, body=region).results


@pattern
def map_to_generic(op: tt.MapElementwise, build: Builder) -> list[Value]:
    """tt.map_elementwise -> a generic with the same body"""
    if op.pack != 1 or len(op.body.blocks) != 1:
        raise Decline("the body of a linalg.generic is one block, which takes one element of each operand")
    return _mapped(build, op.sources, op.results, lambda build, *x: build.inline(op.body, x))


@pattern
def assert_to_cf(op: tt.Assert, build: Builder) -> Op:
    """tt.assert -> cf.assert of the and of all lanes"""
    holds = op.condition
    if isinstance(holds.type, TensorType):
        true = linalg.filled(build, (), arith.constant(build, True, i1))
        body = build.region([element_of(holds.type)] * 2, lambda build, a, b: build(arith.AndI, a, b), linalg.Yield)
        everywhere = build(linalg.Reduce, [holds], [true], dimensions=range(holds.type.rank), body=body)
        holds = build(tensor.Extract, everywhere, [])
    return build.op(cf.Assert, holds, msg=op.message)


@pattern
def refuse(op: tt.Print | tt.DotScaled | OpaqueOp, build: Builder) -> None:
    """Nothing in linalg does what these do."""
    raise op.error("triton-to-linalg cannot lower this op")


@pattern
def erase_gpu_hint(op: tt.Synchronization | llvm.Assume, build: Builder) -> list[Value]:
    """A program is now one thread, so it needs no barrier; nor does it need promises to LLVM."""
    return []
