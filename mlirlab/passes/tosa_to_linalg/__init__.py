"""From TOSA down to linalg. The patterns build with the emitter and the helpers of passes/hlo."""

from mlirlab.dialects import tosa
from mlirlab.dialects.tosa.shapes import ShapeOp
from mlirlab.ir import Op
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.tosa_to_linalg import blocks, control, elementwise, layout, reductions, signals, windows
from mlirlab.passes.tosa_to_linalg.quantized import strip_quantized_types
from mlirlab.rewrite import ConversionTarget, Journal, apply_conversion, patterns_in
from mlirlab.rewrite.dead_code import erase_dead_ops

_LOWERINGS = patterns_in(elementwise, layout, reductions, windows, signals, blocks, control)


@compiler_pass("tosa-to-linalg")
def tosa_to_linalg(root: Op, journal: Journal, full: bool = False) -> None:
    """Turns each TOSA op into linalg, tensor and arith ops, its control flow into scf, and its variables into globals.

    Quantized types become the integers that store them; on a whole module, in signatures too.
    An op that must stay gets a remark, or with `full` is an error.
    """
    if not any(op.dialect is tosa.Const.dialect for op in root.walk()):
        return
    strip_quantized_types(root, journal)
    control.lower_variables(root, journal)
    # A shape is worked out where it is used, and then dies.
    target = ConversionTarget(legal=[tosa.ConstShape, ShapeOp], illegal=[tosa])
    apply_conversion(root, target, _LOWERINGS, journal, required=full)
    erase_dead_ops(root)
