"""The steps of `optimize-for-cpu`, besides fusion.

LLVM vectorizes a simple innermost loop well, so most of them only prepare such loops. A matmul needs a kernel.

loop_order.py       which loop goes innermost, and the leave to reorder float sums
outlining.py        a function for each op, shared by all that are alike
matmul_kernel.py    cache tiles, a packed panel, and a tile of the result in vector registers
approximations.py   exp, log, tanh and erf as polynomials
"""

from mlirlab.dialects import linalg
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Op
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.optimize_for_cpu import approximations, loop_order, outlining
from mlirlab.passes.optimize_for_cpu.matmul_kernel import Blocking, kernel_pattern
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, apply_patterns, replace


@compiler_pass("linalg-decompose-softmax")
def decompose_softmax(root: Op, journal: Journal) -> None:
    """Takes each `linalg.softmax` on tensors apart into generics, which can fuse."""
    for op in [op for op in root.walk() if isinstance(op, linalg.Softmax) and op.is_on_tensors]:
        journal.match(op, "decompose", "The op comes apart into simple loop nests.")
        replace(op, [op.decompose(Builder.before(op))])


@compiler_pass("linalg-reassociate-sums")
def reassociate_sums(root: Op, journal: Journal) -> None:
    """Lets each f32 or f64 sum of a linalg op add in any order, and fuse with a product. This changes how it rounds."""
    apply_patterns(root, [loop_order.allow_any_order], journal)


@compiler_pass("linalg-order-loops")
def order_loops(root: Op, journal: Journal) -> None:
    """Puts innermost the loop of each `linalg.generic` along which the most operands are consecutive in memory."""
    apply_patterns(root, [loop_order.put_consecutive_loop_innermost], journal)


@compiler_pass("outline-linalg-ops", whole_module=True)
def outline_linalg_ops(module: ModuleOp, journal: Journal) -> None:
    """Moves each linalg op on memrefs that stands in no loop into a function. Ops that are alike share one."""
    outlining.outline_structured_ops(module, journal)


@compiler_pass("linalg-contractions-to-kernels")
def contractions_to_kernels(root: Op, journal: Journal, rows: int = 6, row_bytes: int = 64, depth: int = 256) -> None:
    """Turns each f32 or f64 matmul or convolution on memrefs into tiled loops around a kernel of vector FMAs.

    The kernel keeps `rows` rows of the result in registers, each of `row-bytes`, while it adds `depth` products.
    """
    apply_patterns(root, [kernel_pattern(Blocking(rows, row_bytes, depth).checked())], journal)


@compiler_pass("math-polynomial-approximation")
def polynomial_approximation(root: Op, journal: Journal) -> None:
    """Spells `exp`, `log`, `tanh` and `erf` on f32 and narrower floats as arithmetic, which can be vectorized.

    Each result is within 3 units in the last place.
    """
    expand(root, [approximations.approximate], journal, approximations.has_approximation)
