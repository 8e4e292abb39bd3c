"""Recognises the module that IREE builds, compiles and runs on the side in order to evaluate constants.

Its dumps stand in the middle of the program's, with headers like any others.
"""

from mlirlab.logs.outline import Unit

_EVALUATORS = ("jit_eval", "get$")  # what IREE names that module's functions, today and until 2023


def starts_side_module(dumped: Unit, program: Unit) -> bool:
    has_evaluator = any(child.name and child.name.startswith(_EVALUATORS) for child in dumped.children)
    return dumped.role == "module" and has_evaluator and not _functions(dumped) & _functions(program)


def ends_side_module(dumped: Unit, side: Unit, program: Unit) -> bool:
    """Whether a dump is of the program again."""
    if _functions(dumped) & (_functions(program) - _functions(side)):
        return True
    return _is_in_vm(side) and not _is_in_vm(dumped)  # an initializer has no name to go by


def _functions(unit: Unit) -> set[str]:
    own = {unit.name} if unit.role == "func" and unit.name else set()
    return own | {name for role, name in unit.members if role == "func"}


def _is_in_vm(unit: Unit) -> bool:
    return any(inner.op_name.startswith("vm.") for inner in (unit, *unit.children))
