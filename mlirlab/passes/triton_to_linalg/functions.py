"""Step 1: Triton's functions become `func.func`, and a program's place in the grid becomes arguments."""

from collections.abc import Sequence
from typing import Any

from mlirlab.dialects import func, tt
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.functions import Calling
from mlirlab.ir import Dictionary, Function, FunctionType, Op, Type, i32, rewriter
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.passes.common.edits import erase_unreachable
from mlirlab.rewrite import Builder, Journal, replace
from mlirlab.runtime.launch import GRID_ARGUMENTS

_NAMES = [f"{what}_{axis}" for what in ("num_programs", "program_id") for axis in "xyz"]


def triton_functions(module: ModuleOp) -> list[Function]:
    """Those that have a Triton op or a pointer, and those that call them."""
    functions = [op for op in module.walk() if isinstance(op, Function)]
    callers: dict[Op, list[Function]] = {}
    for function in functions:
        for call in (op for op in function.walk() if isinstance(op, Calling)):
            callers.setdefault(call.target, []).append(function)
    pending, found = list(filter(_is_triton, functions)), set()
    while pending:
        if (function := pending.pop()) not in found:
            found.add(function)
            pending += callers.get(function, ())
    return [function for function in functions if function in found]


def _is_triton(function: Function) -> bool:
    has_pointer = any(map(tt.pointee_of, function.function_type.inputs))
    return has_pointer or any(op.name.startswith("tt.") for op in function.walk())


def rebuilt(op: Op, types: Sequence[Type], cls: type[Op] | None = None, **changes: Any) -> Any:
    """An op like this one, placed before it, which takes over its regions."""
    fields = op.schema.contents(op) | changes
    op.regions = []
    return Builder.before(op).insert((cls or type(op))(fields, types, op.attributes, op.location))


def add_grid_arguments(functions: list[Function], journal: Journal) -> list[Function]:
    """Returns the functions that stand in place of the given ones."""
    extended = set(functions)
    for function in functions:
        function.require(not function.is_external, "triton-to-linalg needs the body of each Triton function")
        journal.match(function, "add_grid_arguments", "The grid's sizes and the program's ids become arguments.")
        erase_unreachable(function.body)  # Triton's front end leaves a block after each `return`
        # Later steps need definitions before their uses.
        rewriter.insert_blocks(reverse_postorder(function.body), function.body)
        grid = [rewriter.add_argument(function.body.entry, i32, name) for name in _NAMES]
        for op in list(function.body.walk()):
            if isinstance(op, tt.GridQuery):
                queried = grid[3:] if isinstance(op, tt.GetProgramId) else grid[:3]
                replace(op, [queried[op.dim]])
            elif isinstance(op, tt.Return):
                replace(op, rebuilt(op, [], func.Return).results)
            elif isinstance(op, Calling):
                arguments = [*op.arguments, *(grid if op.target in extended else ())]
                types = [result.type for result in op.results]
                replace(op, rebuilt(op, types, func.Call, arguments=arguments, arg_attrs=None).results)
    return list(map(_as_func, functions))


def _as_func(function: Function) -> Function:
    signature = FunctionType(function.function_type.inputs + (i32,) * GRID_ARGUMENTS, function.function_type.results)
    function.attributes = Dictionary((key, value) for key, value in function.attributes.items() if key != "noinline")
    visibility = None if function.is_public else function.sym_visibility
    changes = {"function_type": signature, "sym_visibility": visibility, "arg_attrs": None, "res_attrs": None}
    new = rebuilt(function, [], func.Func, **changes)
    function.erase()
    return new
