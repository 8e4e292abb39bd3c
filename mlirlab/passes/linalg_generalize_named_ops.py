"""Named linalg ops become the generics that they stand for."""

from mlirlab.dialects import linalg
from mlirlab.ir import Op
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, apply_patterns, pattern


@pattern
def generalize(op: linalg.Structured | linalg.Composite, build: Builder) -> Op | None:
    """linalg.matmul -> a linalg.generic with its maps and body"""
    if isinstance(op, linalg.Composite):
        raise Decline("it is not a single loop nest")
    return None if isinstance(op, linalg.Generic) else linalg.generalize(build, op)


@compiler_pass("linalg-generalize-named-ops")
def generalize_named_ops(module: Op, journal: Journal) -> None:
    """Spells out each named op, such as `linalg.matmul`, as a `linalg.generic`, which shows its loops and its body."""
    apply_patterns(module, [generalize], journal)
