"""Keeps the ops and passes that one test declares away from all the others."""

from mlirlab.ir import registry
from mlirlab.passes.registry import adopt_passes, users_passes


def take():
    """Unregister all that has been declared outside mlirlab, and return it."""
    declared, passes = registry.users_declarations(), users_passes()
    for name in declared:
        table = registry._types if name.startswith("!") else registry._ops
        del table[name.removeprefix("!")]
    for dialect in registry.dialect_names():
        if not registry.is_builtin(dialect):
            del registry._modules[dialect]
    adopt_passes([])
    return declared, passes


def restore(declared, passes):
    for name, declaration in declared.items():
        registry.adopt(name, declaration)
    adopt_passes(passes)
