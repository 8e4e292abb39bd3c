"""Makes a cell's functions callable from Python, without taking a name that means something else."""

import builtins
from keyword import iskeyword
from weakref import WeakValueDictionary

from mlirlab.analysis.entry_points import functions_of
from mlirlab.api.module import Module, ModuleFunction, ir_of
from mlirlab.views import style
from mlirlab.views.highlight import inline

_MOST_SHOWN = 12
BOUND_NATIVELY: WeakValueDictionary[str, object] = WeakValueDictionary()
"""The compiled functions that `--native` has put in the place of ours."""


def is_variable_name(name: str) -> bool:
    return name.isidentifier() and not iskeyword(name)


def bind(module: Module, module_name: str | None, variables: dict[str, object]) -> dict[str, str]:
    """Bind the module and its public functions. Returns why each function that was left out was."""
    if module_name:
        variables[module_name] = module
    refused = {}
    for name, function in functions_of(ir_of(module)).items():
        if function.is_external or not function.is_public:
            continue
        if not is_variable_name(name):
            refused[name] = "is not a Python name"
        elif name in variables and not was_bound_here(name, variables[name]):
            refused[name] = "is already one of your variables"
        elif hasattr(builtins, name):
            refused[name] = "is a Python builtin"
        else:
            variables[name] = _Bound(module, function)
    return refused


class _Bound(ModuleFunction):
    """Tells our bindings from the user's own `f = module.f`."""


def was_bound_here(name: str, value: object) -> bool:
    if isinstance(value, _Bound):
        return value.__name__ == name
    return name in BOUND_NATIVELY and value is BOUND_NATIVELY[name]


def unbound_note(name: str, reason: str, module_name: str | None) -> str:
    how = f"call {module_name}[{name!r}](...)" if module_name else f"write %%mlir m, and call m[{name!r}](...)"
    return f"{name} {reason}, so it was not bound: {how}"


def signatures(module: Module, module_name: str | None, refused: dict[str, str]) -> style.View:
    """What a cell defined, and how to call whatever has no name of its own."""
    functions = sorted(functions_of(ir_of(module)).items(), key=lambda item: not item[1].is_public)
    body, lines = "", []
    for name, function in functions[:_MOST_SHOWN]:
        lines.append(repr(module[name]))
        signature = inline(lines[-1])
        if function.is_external:
            signature += f" {style.badge('declared')}"
        elif not function.is_public:
            signature += f" {style.badge('private')}"
        body += style.paragraph(signature)
        if name in refused:
            lines.append(unbound_note(name, refused[name], module_name))
            body += style.callout(style.escape(lines[-1]), style.WARN)
    if len(functions) > _MOST_SHOWN or not functions:
        lines.append(f"… and {len(functions) - _MOST_SHOWN:,} more" if functions else "no functions")
        body += style.paragraph(style.muted(lines[-1]))
    if unsupported := sorted(module.unsupported_ops()):
        lines.append(f"read, but cannot run: {', '.join(unsupported[:_MOST_SHOWN])}")
        if len(unsupported) > _MOST_SHOWN:
            lines[-1] += " …"
        body += style.callout(style.escape(lines[-1]), style.WARN)
    return style.View(style.panel(body), "\n".join(lines))
