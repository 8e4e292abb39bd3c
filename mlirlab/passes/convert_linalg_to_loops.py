"""From structured ops to the loops that they stand for."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import affine, bufferization, linalg, memref, scf, tensor
from mlirlab.ir import AffineMap, Block, MemRefType, Op, Region, Value, index
from mlirlab.ir.affine import symbol
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.one_shot_bufferize.analysis import Analysis
from mlirlab.passes.one_shot_bufferize.destinations import DESTINATION_PATTERNS
from mlirlab.passes.one_shot_bufferize.rewriting import Rewriter
from mlirlab.passes.one_shot_bufferize.roles import Roles, is_tensor
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import (
    Builder,
    ConversionTarget,
    Decline,
    Journal,
    Pattern,
    apply_conversion,
    apply_patterns,
    erase_dead_ops,
    pattern,
    replace,
)


def _require_buffers(op: Op) -> None:
    if any(map(is_tensor, op.operands)):
        raise Decline("loops need memory to write to, but it is on tensors: run one-shot-bufferize first")


def _iteration(
    op: linalg.Structured, build: Builder, loops: list[Value], access: Callable[[AffineMap, Value, Value | None], Op]
) -> None:
    """`access(map, buffer, value)` builds a store of the value, or a load if that is None."""

    def element(position: int, operand: Value) -> Value:
        if not isinstance(operand.type, MemRefType) or not op.reads(position):
            return operand
        loaded = access(op.maps[position], operand, None).result
        loaded.name = op.body.args[position].name
        return loaded

    for index_op in op.index_ops():
        replace(index_op, [loops[index_op.dim]])
    results = build.inline(op.body, [element(*pair) for pair in enumerate(op.operands)])
    for map, output, result in zip(op.output_maps, op.inits, results):
        access(map, output, result)


@pattern
def structured_to_loops(op: linalg.Structured, build: Builder) -> Sequence[Value]:
    """A loop for each iterator, around a load of each operand, the body, and a store of each output."""
    _require_buffers(op)

    def body(inside: Builder, loops: list[Value], _: Sequence[Value]) -> None:
        def access(map: AffineMap, buffer: Value, value: Value | None) -> Op:
            at = [tensor.size_value(inside, affine.apply(inside, result, loops)) for result in map.results]
            return inside.op(memref.Store, value, buffer, at) if value else inside.op(memref.Load, buffer, at)

        _iteration(op, inside, loops, access)

    return loop_nest(build, [(0, size, 1) for size in linalg.loop_sizes(build, op)], body)


@pattern
def structured_to_affine_loops(op: linalg.Structured, build: Builder) -> Sequence[Value]:
    """An `affine.for` for each iterator. The indexing maps become the subscripts of the loads and stores."""
    _require_buffers(op)
    inside = build
    loops: list[Value] = []
    for size in linalg.loop_sizes(build, op):
        inputs = [size] if isinstance(size, Value) else []
        upper = AffineMap.of(0, [symbol(0) if isinstance(size, Value) else size], len(inputs))
        body = Block([index])
        inside.op(affine.For, [], inputs, lower_map=AffineMap.of(0, [0]), upper_map=upper, step=1, body=Region([body]))
        inside = build.at(body, build.at(body).op(affine.Yield))
        body.args[0].name = f"d{len(loops)}"
        loops += body.args

    def access(map: AffineMap, buffer: Value, value: Value | None) -> Op:
        if value:
            return inside.op(affine.Store, value, buffer, loops, map=map)
        return inside.op(affine.Load, buffer, loops, map=map)

    _iteration(op, inside, loops, access)
    return ()


@pattern
def decompose_on_buffers(op: linalg.Composite, build: Builder) -> Sequence[Value]:
    """softmax, pack and unpack come apart into structured ops."""
    _require_buffers(op)
    # They know how to do that on tensors, so do it there, in a region of its own, and bufferize the outcome.
    region = Region([Block(bufferization.tensor_type(value.type) for value in (op.source, op.dest))])
    scratch, (source, dest) = scf.ExecuteRegion({"body": region}, ()), region.args
    inside = Builder(region.entry, location=op.location)
    twin = op.clone({op.source: source})
    twin.update(dest=dest)
    inside.op(scf.Yield, [tensor.cast(inside, twin.decompose(inside), dest.type)])
    twin.erase()
    apply_patterns(scratch, DESTINATION_PATTERNS)
    rewriter = Rewriter(Analysis(region, Roles(set()), writable=[dest]), Journal())
    rewriter.buffers[source], rewriter.buffers[dest] = op.source, op.dest
    rewriter.rewrite(region)
    for inner in region.entry.ops[:-1]:
        build.insert(inner)
    if (result := rewriter.buffers[region.yielded[0]]) is not op.dest:
        build.op(memref.Copy, result, op.dest)
    return ()


@compiler_pass("convert-linalg-to-loops")
def convert_linalg_to_loops(root: Op, journal: Journal) -> None:
    """Turns each linalg op on memrefs into a nest of `scf.for` around loads, scalar arithmetic and stores."""
    _convert(root, structured_to_loops, journal)


@compiler_pass("convert-linalg-to-affine-loops")
def convert_linalg_to_affine_loops(root: Op, journal: Journal) -> None:
    """Turns each linalg op on memrefs into a nest of `affine.for`, which the affine passes can transform."""
    _convert(root, structured_to_affine_loops, journal)


def _convert(root: Op, to_loops: Pattern, journal: Journal) -> None:
    erase_dead_ops(root)  # or an unused op on tensors would get a remark, and then go
    target = ConversionTarget(legal=[Op, linalg.Index, linalg.Yield], illegal=[linalg])
    apply_conversion(root, target, [to_loops, decompose_on_buffers], journal, required=False)
    erase_dead_ops(root)
