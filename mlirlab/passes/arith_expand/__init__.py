"""The arithmetic that a processor has no instruction for.

integers.py       divisions that round up or down, and results of twice the width
small_floats.py   bf16 and the floats of 8 bits and fewer, as integers that are decoded to f32 and encoded again
"""

from mlirlab.ir import Op
from mlirlab.passes.arith_expand import integers, small_floats
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, patterns_in


@compiler_pass("arith-emulate-unsupported-floats")
def emulate_unsupported_floats(root: Op, journal: Journal) -> None:
    """Does arithmetic on floats narrower than f32 in f32, and rounds after each op, as the narrow op would."""
    patterns = [small_floats.compute_in_f32, small_floats.reduce_in_order]
    expand(root, patterns, journal, small_floats.computes_on_small_floats)


@compiler_pass("arith-expand")
def arith_expand(root: Op, journal: Journal) -> None:
    """Spells out `floordivsi`, `ceildivsi`, the extended products and sums, and casts of bf16 and smaller floats."""
    expand(root, patterns_in(integers), journal)
    expand(root, [small_floats.decode, small_floats.encode], journal, small_floats.lacks_instruction)
