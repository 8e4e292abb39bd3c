"""Applying patterns as MLIR's greedy driver does, which also folds."""

from collections.abc import Iterable

from mlirlab.ir import ISOLATED, Op
from mlirlab.passes.canonicalize import folding, vector_moves
from mlirlab.rewrite import Journal, Pattern, apply_patterns, patterns_in


def apply_and_fold(root: Op, patterns: Iterable[Pattern], journal: Journal) -> bool:
    """Returns whether anything changed. In a function, one of each constant is kept, at the top."""
    chosen = list(dict.fromkeys([*patterns_in(folding, vector_moves), *patterns]))
    changed = apply_patterns(root, chosen, journal)
    while root.has(ISOLATED) and folding.gather_constants(root):
        apply_patterns(root, chosen, journal)
        changed = True
    return changed
