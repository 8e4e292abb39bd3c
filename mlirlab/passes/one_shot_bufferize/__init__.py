"""Bufferization: from tensors, which are values, to memrefs, which are memory.

Giving each tensor a buffer of its own would be right but slow. The art is to let an op write its result into the
buffer of its destination operand, which is safe unless something still needs the old contents. It takes three steps:

    destinations.py   turns ops that have no destination, such as tensor.pad, into ops that have one
    analysis.py       decides for each write whether it can be in place, and why not
    rewriting.py      swaps each tensor op for its memref twin, copying where the analysis said so
"""

from mlirlab.dialects import func
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Function, Op
from mlirlab.ir.symbols import names_mentioned_by
from mlirlab.passes.one_shot_bufferize.analysis import Analysis
from mlirlab.passes.one_shot_bufferize.destinations import DESTINATION_PATTERNS
from mlirlab.passes.one_shot_bufferize.rewriting import Rewriter
from mlirlab.passes.one_shot_bufferize.roles import Roles
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, apply_patterns, erase_dead_ops


@compiler_pass("one-shot-bufferize", whole_module=True)
def one_shot_bufferize(module: ModuleOp, journal: Journal, bufferize_function_boundaries: bool = False) -> None:
    """Turns tensors into memrefs, writing in place where that is safe. A remark says why each copy is needed.

    Functions still take and return tensors, unless `bufferize-function-boundaries` is set. Either way their
    arguments are never written. An op with no form on memrefs stays on tensors. Buffers are not freed.
    """
    apply_patterns(module, DESTINATION_PATTERNS, journal)
    roles = Roles(_only_called(module) if bufferize_function_boundaries else set())
    rewriter = Rewriter(Analysis(module.body, roles), journal)
    rewriter.rewrite(module.body)
    erase_dead_ops(module)


def _only_called(module: ModuleOp) -> set[Op]:
    """The functions whose type may change, because every op that names one is a call that changes with it."""
    named = {name for op in module.walk() if not isinstance(op, func.Call) for name in names_mentioned_by(op)}
    return {op for op in module.walk() if isinstance(op, func.Func) and op.sym_name not in named}
