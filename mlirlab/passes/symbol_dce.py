"""Dead symbol elimination."""

from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Op
from mlirlab.ir.symbols import is_private, names_in, referenced_names, symbols_in
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal


@compiler_pass("symbol-dce", whole_module=True)
def symbol_dce(module: ModuleOp, journal: Journal) -> None:
    """Erases the private functions and globals that nothing public refers to, directly or in turn."""
    for table in reversed([op for op in module.walk() if isinstance(op, ModuleOp)]):
        for op in _unreached(table):
            journal.match(op, "erase_unused_symbol", "Nothing refers to this private symbol.")
            op.erase()


def _unreached(table: ModuleOp) -> list[Op]:
    unreached = {name: op for name, op in symbols_in(table).items() if is_private(op)}
    private = set(unreached.values())
    mentioned = list(names_in(table.attributes))
    mentioned += [name for op in table.body.entry if op not in private for name in referenced_names(op)]
    while mentioned:
        name = mentioned.pop()
        if name in unreached:
            mentioned += referenced_names(unreached.pop(name))
    return list(unreached.values())
