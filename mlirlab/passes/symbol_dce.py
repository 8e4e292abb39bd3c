"""Dead symbol elimination."""

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir.symbols import is_private, symbols_in
from mlirlab.passes.common.symbols import names_in, referenced_names
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal


@compiler_pass("symbol-dce")
def symbol_dce(module: ModuleOp, journal: Journal) -> None:
    """Erases the private functions and globals that nothing public refers to, directly or in turn."""
    for table in reversed([op for op in module.walk() if isinstance(op, ModuleOp)]):
        private = {name: op for name, op in symbols_in(table).items() if is_private(op)}
        unreached = set(private.values())
        pending = [op for op in table.body.entry if op not in unreached]
        mentioned = list(names_in(table.attributes))
        while pending or mentioned:
            pending += [private.pop(name) for name in mentioned if name in private]
            mentioned = list(referenced_names(pending.pop())) if pending else []
        for op in private.values():
            journal.match(op, "erase_unused_symbol", "Nothing refers to this private symbol.")
            op.erase()
