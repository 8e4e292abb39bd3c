"""Bufferization: from tensors, which are values, to memrefs, which are memory.

Giving each tensor a buffer of its own would be right but slow. The art is to let an op write its result into the
buffer of its destination operand, which is safe unless something still needs the old contents. It takes three steps:

    destinations.py   turns ops that have no destination, such as tensor.pad, into ops that have one
    analysis.py       decides for each write whether it can be in place, and why not
    rewriting.py      has each op build its form on memrefs, copying where the analysis said so

An op takes part by being `Bufferizable`; see rewrite/bufferizable.py.
"""

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import func
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import CallLike, Function
from mlirlab.ir.symbols import names_mentioned_by
from mlirlab.passes.one_shot_bufferize.analysis import Analysis
from mlirlab.passes.one_shot_bufferize.destinations import DESTINATION_PATTERNS
from mlirlab.passes.one_shot_bufferize.rewriting import Rewriter
from mlirlab.passes.one_shot_bufferize.roles import Roles
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Bufferizable, Journal, apply_patterns, erase_dead_ops

_LAYOUTS = {"infer-layout-map": False, "fully-dynamic-layout-map": False, "identity-layout-map": True}
"""Whether functions take only row-major memrefs."""


@compiler_pass("one-shot-bufferize", whole_module=True)
def one_shot_bufferize(
    module: ModuleOp,
    journal: Journal,
    bufferize_function_boundaries: bool = False,
    function_boundary_type_conversion: str = "infer-layout-map",
    borders: bool = False,
) -> None:
    """Turns tensors into memrefs, writing in place where that is safe. A remark says why each copy is needed.

    Functions still take and return tensors, unless `bufferize-function-boundaries` is set. Either way their
    arguments are never written. They take any strides, unless `function-boundary-type-conversion` is
    `identity-layout-map`. With `borders`, the `to_tensor` and `to_buffer` ops that the program has go too.
    An op with no form on memrefs stays on tensors. `ownership-based-buffer-deallocation` frees the buffers.
    """
    if function_boundary_type_conversion not in _LAYOUTS:
        message = f"there is no function-boundary-type-conversion {function_boundary_type_conversion}"
        raise MLIRError(message, hint=f"use {' or '.join(_LAYOUTS)}")
    apply_patterns(module, DESTINATION_PATTERNS, journal)
    functions = _only_called(module) if bufferize_function_boundaries else set()
    roles = Roles(functions, _LAYOUTS[function_boundary_type_conversion], borders)
    rewriter = Rewriter(Analysis(module.body, roles), journal)
    rewriter.rewrite(module.body)
    erase_dead_ops(module)


def _only_called(module: ModuleOp) -> set[Function]:
    """The functions whose type may change, because every op that names one is a call that changes with it."""
    calls = {op for op in module.walk() if isinstance(op, CallLike) and isinstance(op, Bufferizable)}
    named = {name for op in module.walk() if op not in calls for name in names_mentioned_by(op)}
    functions = [op for op in module.walk() if isinstance(op, Function) and op.sym_name not in named]
    return {function for function in functions if isinstance(function, Bufferizable)}
