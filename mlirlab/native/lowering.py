"""Takes one function, and all that it needs, down to the llvm dialect."""

from mlirlab.analysis.entry_points import find_function
from mlirlab.diagnostics import CannotRun, Note
from mlirlab.dialects import llvm
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.globals import Variable
from mlirlab.ir import INITIALIZER, Function
from mlirlab.ir.symbols import referenced_names, symbol_in, symbols_in
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.passes.transform import holds_pending_schedule, sequences_in
from mlirlab.rewrite import Remark


def lowered(function: Function, pipeline: str | None) -> llvm.Func:
    """A copy of the function in a module of its own, after `pipeline` and then `to-llvm`.

    With no pipeline, the module's schedule runs first, unless it has run already.
    """
    if function.is_external:
        raise CannotRun(f"@{function.sym_name} is only declared: it has no body to compile", function.location)
    *_, outermost = function.ancestors()
    root, name = outermost.clone(), function.sym_name
    assert isinstance(root, ModuleOp), "a program is a module"
    if pipeline is None:
        pipeline = "transform-interpreter" if holds_pending_schedule(root) else ""
    remarks: list[Remark] = []
    if not sequences_in(root):  # a schedule may name any function
        root = _alone(root, name)
    _run(root, pipeline, remarks)
    module = _alone(root, name)
    _run(module, "to-llvm", remarks)
    found = symbol_in(module, name)
    assert isinstance(found, llvm.Func), "to-llvm has left nothing else"
    return found


def _alone(root: ModuleOp, name: str) -> ModuleOp:
    """The function's module, less what it does not need, which may hold what cannot be lowered."""
    entry = find_function(root, name)
    module = entry.parent_op
    if not isinstance(module, ModuleOp):
        raise CannotRun(f"@{name} stands in a {module.name}, and not in a module", entry.location)
    symbols, needed = symbols_in(module), set()
    pending = [entry, *(op for op in module.body.entry if op.has(INITIALIZER) or isinstance(op, Variable))]
    while pending:
        if (op := pending.pop()) not in needed:
            needed.add(op)
            pending += [symbols[mentioned] for mentioned in referenced_names(op) if mentioned in symbols]
    for op in reversed(module.body.entry.ops):
        if op not in needed:
            op.erase()
        elif isinstance(op, Function):
            op.update(sym_visibility=None if op is entry else "private")
    return module if module is root else module.clone()


def _run(module: ModuleOp, pipeline: str, remarks: list[Remark]) -> None:
    """An op that is left at the end was declined on the way, and that pass said why."""
    try:
        steps = parse_pipeline(pipeline)
        is_ours = all(step.definition.is_builtin for step in steps)  # verifying would take as long as the passes
        for _, journal in run_steps(module, steps, verify_each=not is_ours):
            remarks += journal.remarks
    except CannotRun as error:
        reasons = (
            remark.message
            for remark in remarks
            if remark.line == error.line and error.message.startswith(remark.op_name)
        )
        error.notes += map(Note, dict.fromkeys(reasons))
        raise
