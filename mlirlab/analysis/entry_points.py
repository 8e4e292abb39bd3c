"""The functions of a module, and which of them to use when the user names none."""

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir import CallLike, Function, Op
from mlirlab.ir.symbols import symbol_in

_MOST_LISTED = 10


def functions_of(root: Op) -> dict[str, Function]:
    """By name. Those of the outermost module come first, and hide nested ones of the same name."""
    found: dict[str, Function] = {}
    level = [root]
    while level:
        level = [op for table in level for region in table.regions for block in region.blocks for op in block]
        for function in (op for op in level if isinstance(op, Function)):
            found.setdefault(function.sym_name, function)
        level = [op for op in level if not isinstance(op, Function)]
    return found


def find_function(root: Op, name: str | None = None) -> Function:
    """The function of that name, or with no name the default one."""
    if name is None:
        return _default_entry(root)
    name, functions = str(name).removeprefix("@"), functions_of(root)
    if name in functions:
        return functions[name]
    if (other := symbol_in(root, name)) and (reason := other.refusal()):  # such as an emitc.func
        raise other.error(reason)
    listed = ", ".join(f"@{known}" for known in list(functions)[:_MOST_LISTED]) or "none"
    hint = did_you_mean(name, functions, "@") or f"its functions: {listed}"
    raise MLIRError(f"this module has no function @{name}", hint=hint)


def entry_candidates(root: Op) -> list[Function]:
    """@main, or else the functions that stand out: outermost, public, and called by no other."""
    found = [function for function in functions_of(root).values() if not function.is_external]
    called = {op.callee.path[-1] for op in root.walk() if isinstance(op, CallLike)}
    found = [function for function in found if function.sym_name == "main"] or found
    found = [function for function in found if function.parent is root] or found
    found = [function for function in found if function.is_public] or found
    return [function for function in found if function.sym_name not in called] or found


def _default_entry(root: Op) -> Function:
    found = entry_candidates(root)
    if not found:
        raise MLIRError("this module has no function")
    if len(found) > 1:
        listed = ", ".join(f"@{function.sym_name}" for function in found[:_MOST_LISTED])
        raise MLIRError(f"name the function to use: one of {listed}")
    return found[0]
