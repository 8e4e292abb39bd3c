"""Checks on sizes that are known only at run time. Without them, compiled code would go on with a wrong shape."""

from collections.abc import Iterator

from mlirlab.dialects import arith, cf, linalg, memref, tensor
from mlirlab.ir import DYNAMIC, LoopLike, Op, shape_of
from mlirlab.passes.hlo.emitter import Emitter, product
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal

Claim = tuple[tensor.Size, tensor.Size, str]
"""Two sizes that must be equal, and what to say if they are not."""
_CHECKED = (linalg.Structured, memref.Copy, memref.Cast, memref.ExpandShape)


@compiler_pass("generate-runtime-verification")
def generate_runtime_verification(root: Op, journal: Journal) -> None:
    """Asserts that the dynamic sizes of linalg ops, copies, casts and reshapes on memrefs agree.

    Ops inside loops are left unchecked, as are the indices of loads and stores, so that it costs no time to speak of.
    """
    for op in list(root.walk()):
        is_static = all(value.type.is_static for value in op.operands)
        if is_static or not isinstance(op, _CHECKED) or any(isinstance(outer, LoopLike) for outer in op.ancestors()):
            continue
        build = Builder.before(op)
        for first, second, message in _claims(op, build):
            if first != second:
                journal.match(op, "assert_sizes", "Two sizes are compared before the op runs.")
                sizes = (tensor.size_value(build, size) for size in (first, second))
                build.op(cf.Assert, build(arith.CmpI, *sizes, predicate="eq"), msg=message)


def _claims(op: Op, build: Builder) -> Iterator[Claim]:
    match op:
        case linalg.Structured():
            lengths: dict[int, tensor.Size] = {}
            for operand, map in zip(op.operands, op.maps):
                for axis, loop in enumerate(map.plain_dims):
                    if loop is not None:
                        size = tensor.size_of(build, operand, axis)
                        yield (
                            lengths.setdefault(loop, size),
                            size,
                            f"the operands of {op.name} differ in the length of loop d{loop}",
                        )
        case memref.Copy() if op.source.type.ranked and op.target.type.ranked:
            for pair in zip(tensor.sizes_of(build, op.source), tensor.sizes_of(build, op.target)):
                yield *pair, "the source and the target of a copy differ in shape"
        case memref.Cast() if op.source.type.ranked and op.result.type.ranked:
            for axis, size in enumerate(shape_of(op.result.type)):
                if size != DYNAMIC:
                    yield tensor.size_of(build, op.source, axis), size, f"the shape does not fit {op.result.type}"
        case memref.ExpandShape():
            emit = Emitter(build)
            parts = emit.numbers(op.output_shape)
            for axis, group in enumerate(op.reassociation):
                whole = emit.index(product(parts[inner] for inner in group)).value
                yield tensor.size_of(build, op.source, axis), whole, f"the shape cannot be split into {op.result.type}"
