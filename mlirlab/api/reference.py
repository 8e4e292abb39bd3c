"""`explain`, which looks a name up among the ops, dialects and passes."""

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir import Op
from mlirlab.ir.registry import all_ops, find_op, is_not_modelled
from mlirlab.passes.registry import all_passes
from mlirlab.syntax.old_forms import old_forms


def ops_by_dialect() -> dict[str, list[type[Op]]]:
    found: dict[str, list[type[Op]]] = {}
    for name, cls in sorted(all_ops().items()):
        if name == cls.name:
            found.setdefault(name.partition(".")[0], []).append(cls)
    return found


def explain(name: str = "") -> object:
    """Show what an op (in any spelling), a dialect or a pass is. With no name, list the dialects and passes."""
    from mlirlab.views import reference

    name = str(name).strip().strip('"').lstrip("-").partition("{")[0]
    ops, dialects, passes = all_ops(), ops_by_dialect(), all_passes()
    if name not in dialects and name in old_forms():
        name = old_forms()[name].today
    if not name:
        return reference.index_view(dialects, passes)
    if name in ops:
        return reference.op_view(ops[name], name)
    if name in passes:
        return reference.pass_view(passes[name])
    if members := {spelling: cls for spelling, cls in ops.items() if spelling.startswith(f"{name}.")}:
        return reference.dialect_view(name, list(dict.fromkeys(members[key] for key in sorted(members))))
    if open_ended := find_op(name):
        return reference.op_view(open_ended, name)
    if is_not_modelled(name):
        raise MLIRError(f"{name} is a real op, but mlirlab only reads and prints it")
    endings = sorted({cls.name for spelling, cls in ops.items() if spelling.endswith(f".{name}")})
    hint = f"did you mean {' or '.join(endings[:6])}?" if endings else did_you_mean(name, {*ops, *dialects, *passes})
    raise MLIRError(f"there is no op, dialect or pass named {name}", hint=hint or "explain() lists them")
