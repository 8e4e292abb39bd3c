"""Passes that replace what a forward analysis shows to be constant."""

from typing import TypeVar

from mlirlab.analysis.dataflow import Constants, ForwardAnalysis, Ranges
from mlirlab.analysis.folding import LARGEST_FOLDED
from mlirlab.ir import Array, Block, Op, Value
from mlirlab.passes.common.constants import can_materialize, materialize
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, erase_dead_ops, is_constant

Fact = TypeVar("Fact")


@compiler_pass("sccp")
def sccp(root: Op, journal: Journal) -> None:
    """Propagates constants through branches, loops and calls, leaving out the paths that are never taken."""
    _replace_constants(root, Constants(), journal)


@compiler_pass("int-range-optimizations")
def int_range_optimizations(root: Op, journal: Journal) -> None:
    """Replaces each integer whose range holds one number, such as a comparison that always comes out the same."""
    _replace_constants(root, Ranges(), journal)


def _replace_constants(root: Op, analysis: ForwardAnalysis[Fact], journal: Journal) -> None:
    inside = set(root.walk())
    for value, fact in analysis.solve(root).facts.items():
        source = value.owner.parent_op if isinstance(value.owner, Block) else value.owner
        if not value.users or is_constant(value) or source not in inside or not can_materialize(source, value.type):
            continue
        data = analysis.constant(fact, value)
        if data is not None and data.size <= LARGEST_FOLDED:
            _replace(value, source, data, journal)
    erase_dead_ops(root)


def _replace(value: Value, source: Op, data: Array, journal: Journal) -> None:
    if isinstance(value.owner, Block):
        build = Builder(value.owner, value.owner.first, source.location)
    else:
        build = Builder.before(source)
    try:
        constant = materialize(build, source, data, value.type)
    except Decline as reason:
        build.undo()
        journal.remark(source, str(reason))
        return
    journal.match(source, "replace_by_constant", "It has the same value on every path that can be taken.")
    value.replace_with(constant)
