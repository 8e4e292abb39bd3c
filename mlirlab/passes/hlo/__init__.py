"""From what frameworks export down to linalg. Each file here holds the patterns for one kind of op."""

from types import ModuleType

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.passes.hlo import contractions, control, from_chlo, indexing, linear_algebra, movement, reductions
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, Pattern, apply_patterns


def _patterns(*topics: ModuleType) -> list[Pattern]:
    return [found for topic in topics for found in vars(topic).values() if isinstance(found, Pattern)]


@compiler_pass("chlo-legalize-to-stablehlo")
def chlo_legalize_to_stablehlo(module: ModuleOp, journal: Journal) -> None:
    """Makes broadcasts explicit, and spells special functions such as lgamma and erf as arithmetic."""
    apply_patterns(module, [control.name_custom_call, *_patterns(from_chlo)], journal)


@compiler_pass("stablehlo-legalize-to-linalg")
def stablehlo_legalize_to_linalg(module: ModuleOp, journal: Journal) -> None:
    """Turns each StableHLO or MHLO op into linalg and tensor ops, and its control flow into scf. Signatures stay."""
    apply_patterns(module, _patterns(movement, contractions, reductions, indexing, linear_algebra, control), journal)
