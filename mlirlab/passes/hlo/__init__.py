"""From what frameworks export down to linalg.

The patterns, a file for each kind of op: from_chlo, movement, contractions, reductions, indexing, linear_algebra
and control. What they build with:

    lowering.py                      the decorators that make a function a pattern
    emitter.py, scalars.py           formulas on one element, which become arith, math and complex ops
    terms.py, special_functions.py   formulas on whole tensors, which become StableHLO ops
    operators.py                     Python's operators for both kinds of formula
"""

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.passes.hlo import contractions, control, from_chlo, indexing, linear_algebra, movement, reductions
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, apply_patterns, patterns_in


@compiler_pass("chlo-legalize-to-stablehlo")
def chlo_legalize_to_stablehlo(module: ModuleOp, journal: Journal) -> None:
    """Makes broadcasts explicit, and spells special functions such as lgamma and erf as arithmetic."""
    apply_patterns(module, [control.name_custom_call, *patterns_in(from_chlo)], journal)


@compiler_pass("stablehlo-legalize-to-linalg")
def stablehlo_legalize_to_linalg(module: ModuleOp, journal: Journal) -> None:
    """Turns each StableHLO or MHLO op into linalg and tensor ops, and its control flow into scf. Signatures stay."""
    apply_patterns(module, patterns_in(movement, contractions, reductions, indexing, linear_algebra, control), journal)
