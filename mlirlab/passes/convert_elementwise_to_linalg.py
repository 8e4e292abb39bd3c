"""Scalar ops that are applied to whole tensors become loop nests."""

from mlirlab.dialects import linalg, tensor
from mlirlab.ir import ELEMENTWISE, Op, TensorType, Value
from mlirlab.passes.common.edits import on_scalars
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, apply_patterns, pattern

_SCALAR_DIALECTS = ("arith.", "math.", "complex.")


@pattern
def elementwise_to_generic(op: Op, build: Builder) -> Op | None:
    """arith.addf on tensors -> a linalg.generic whose body is arith.addf on scalars"""
    inputs = list(dict.fromkeys(operand for operand in op.operands if isinstance(operand.type, TensorType)))
    if not (inputs and op.has(ELEMENTWISE) and op.name.startswith(_SCALAR_DIALECTS)):
        return None
    if not all(value.type.ranked for value in inputs):
        raise Decline("a loop nest needs to know the rank of its operands")

    def body(inside: Builder, *elements: Value) -> list[Value]:
        return on_scalars(inside, op, dict(zip(inputs, elements)))

    sizes = tensor.sizes_of(build, inputs[0])
    dynamic = [size for size in sizes if isinstance(size, Value)]
    inits = [build(tensor.Empty, dynamic, type=result.type) for result in op.results]
    return linalg.generic(build, inputs, inits, linalg.pointwise_maps([*inputs, *inits]), body)


@compiler_pass("convert-elementwise-to-linalg")
def convert_elementwise_to_linalg(module: Op, journal: Journal) -> None:
    """Turns each arith, math or complex op on tensors into a `linalg.generic`, which can be fused and tiled."""
    apply_patterns(module, [elementwise_to_generic], journal)
