"""Canonicalization: many small rewrites toward one simple form. Each file here holds the patterns of one topic."""

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Op
from mlirlab.passes.canonicalize import (
    affine_maps,
    algebra,
    blocks,
    control_flow,
    folding,
    packs,
    sizes,
    tensors,
    vector_moves,
    vectors,
)
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, apply_patterns, patterns_in

PATTERNS = patterns_in(
    folding, algebra, affine_maps, sizes, tensors, packs, vectors, vector_moves, control_flow, blocks
)


@compiler_pass("canonicalize")
def canonicalize(root: Op, journal: Journal) -> None:
    """Folds constants, applies identities that hold exactly, resolves sizes, and erases dead code and arguments."""
    folding.gather_constants(root)
    sizes.shorten_dim_chains(root, journal)
    while apply_patterns(root, PATTERNS, journal) and folding.gather_constants(root):
        pass  # constants that were merged may enable more patterns
