"""Scalar ops that are applied to whole tensors become loop nests."""

from mlirlab.dialects import arith, complex, linalg, math, tensor
from mlirlab.ir import ELEMENTWISE, Op, TensorType, Value
from mlirlab.passes.common.edits import on_scalars
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, ConversionTarget, Decline, Journal, apply_conversion, erase_dead_ops, pattern


@compiler_pass("convert-elementwise-to-linalg")
def convert_elementwise_to_linalg(root: Op, journal: Journal) -> None:
    """Turns each arith, math or complex op on tensors into a `linalg.generic`, which can be fused and tiled."""
    target = ConversionTarget(legal=[Op], legal_if=dict.fromkeys([arith, math, complex], _needs_no_loops))
    apply_conversion(root, target, [elementwise_to_generic], journal, required=False)
    erase_dead_ops(root)


def _needs_no_loops(op: Op) -> bool:
    return not (op.has(ELEMENTWISE) and _tensor_operands(op))


def _tensor_operands(op: Op) -> list[Value]:
    return list(dict.fromkeys(operand for operand in op.operands if isinstance(operand.type, TensorType)))


@pattern
def elementwise_to_generic(op: Op, build: Builder) -> Op:
    """arith.addf on tensors -> a linalg.generic whose body is arith.addf on scalars"""
    inputs = _tensor_operands(op)
    if not all(value.type_as(TensorType).ranked for value in inputs):
        raise Decline("a loop nest needs to know the rank of its operands")

    def body(inside: Builder, *elements: Value) -> list[Value]:
        return on_scalars(inside, op, dict(zip(inputs, elements)))

    dynamic_sizes = [size for size in tensor.sizes_of(build, inputs[0]) if isinstance(size, Value)]
    inits = [build(tensor.Empty, dynamic_sizes, type=result.type) for result in op.results]
    return linalg.generic(build, inputs, inits, linalg.pointwise_maps([*inputs, *inits]), body)
