"""Branches, which the llvm dialect has too, and assertions, which it has not."""

from mlirlab.dialects import cf, llvm, ub
from mlirlab.ir import MANY_BLOCKS, Block, Op, i32, rewriter
from mlirlab.passes.to_llvm.building import c_string, call_library
from mlirlab.rewrite import Builder, ConversionBuilder, Journal, pattern

ASSERT_MESSAGE = "assert_message"
_BRANCHES: dict[type[Op], type[Op]] = {cf.Branch: llvm.Br, cf.CondBranch: llvm.CondBr, cf.Switch: llvm.Switch}


def branch_to_abort(op: cf.Assert, journal: Journal) -> None:
    if not op.parent_op.has(MANY_BLOCKS):
        journal.remark(op, "the region around it must be one block: run convert-scf-to-cf first")
        return
    journal.match(op, "lower_assert", "If the condition fails, the program prints the message and aborts.")
    rest, failure = rewriter.split_block(op), Block()
    rewriter.insert_blocks([failure], rest.parent_region)
    build = Builder(failure, location=op.location)
    call_library(build, "puts", [c_string(build, op.msg, ASSERT_MESSAGE)], [i32])
    call_library(build, "abort", [])
    build.op(llvm.Unreachable)
    Builder.before(op).op(llvm.CondBr, op.condition, if_true=rest, if_false=failure)
    op.erase()


@pattern
def lower_branch(op: cf.Branch | cf.CondBranch | cf.Switch, build: ConversionBuilder) -> Op:
    """The same branch. The blocks that it leads to take the new types."""
    for block in op.successors:
        build.convert_block(block)
    build.convert_in_place(op)
    return build.insert(_BRANCHES[type(op)](op.schema.contents(op), (), location=op.location))


@pattern
def lower_unreachable(op: ub.Unreachable, build: ConversionBuilder) -> Op:
    """A program that gets here stops, as it does on NumPy."""
    build.op(llvm.Trap)
    return build.op(llvm.Unreachable)
