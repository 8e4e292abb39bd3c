"""From structured ops to the loops that they stand for."""

from collections.abc import Sequence

from mlirlab.dialects import affine, bufferization, linalg, memref, scf, tensor
from mlirlab.ir import Block, MemRefType, Op, Region, Value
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
    apply_conversion,
    apply_patterns,
    erase_dead_ops,
    pattern,
    replace,
)


def _require_buffers(op: Op) -> None:
    if any(map(is_tensor, op.operands)):
        raise Decline("loops need memory to write to, but it is on tensors: run one-shot-bufferize first")


@pattern
def structured_to_loops(op: linalg.Structured, build: Builder) -> Sequence[Value]:
    """A loop for each iterator, around a load of each operand, the body, and a store of each output."""
    _require_buffers(op)

    def iteration(inside: Builder, loops: list[Value], _: Sequence[Value]) -> None:
        def subscripts(position: int) -> list[Value]:
            results = op.maps[position].results
            return [tensor.size_value(inside, affine.apply(inside, result, loops)) for result in results]

        def element(position: int, operand: Value) -> Value:
            if not isinstance(operand.type, MemRefType) or not op.reads(position):
                return operand
            loaded = inside(memref.Load, operand, subscripts(position))
            loaded.name = op.body.args[position].name
            return loaded

        for index in op.index_ops():
            replace(index, [loops[index.dim]])
        results = inside.inline(op.body, [element(*pair) for pair in enumerate(op.operands)])
        for position, result in enumerate(results, len(op.inputs)):
            inside.op(memref.Store, result, op.operands[position], subscripts(position))

    return loop_nest(build, [(0, size, 1) for size in linalg.loop_sizes(build, op)], iteration)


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
    erase_dead_ops(root)  # or an unused op on tensors would get a remark, and then go
    target = ConversionTarget(legal=[Op, linalg.Index, linalg.Yield], illegal=[linalg])
    apply_conversion(root, target, [structured_to_loops, decompose_on_buffers], journal, required=False)
    erase_dead_ops(root)
