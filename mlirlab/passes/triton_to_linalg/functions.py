"""Step 1: Triton's functions become `func.func`, and a program's place in the grid becomes arguments."""

from mlirlab.dialects import func, tt
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import CallLike, Function, FunctionType, Op, i32, rewriter
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.passes.common.edits import erase_unreachable, rebuilt
from mlirlab.rewrite import Builder, ConversionTarget, Journal, replace
from mlirlab.runtime.launch import GRID_ARGUMENTS

_NAMES = [f"{what}_{axis}" for what in ("num_programs", "program_id") for axis in "xyz"]
_TRITON = ConversionTarget(illegal=[tt])


def triton_functions(module: ModuleOp) -> list[Function]:
    """Those that have a Triton op or a pointer, and those that call them."""
    functions = [op for op in module.walk() if isinstance(op, Function)]
    callers: dict[Op, list[Function]] = {}
    for function in functions:
        for call in (op for op in function.walk() if isinstance(op, CallLike)):
            callers.setdefault(call.target, []).append(function)
    pending, found = list(filter(_is_triton, functions)), set()
    while pending:
        if (function := pending.pop()) not in found:
            found.add(function)
            pending += callers.get(function, ())
    return [function for function in functions if function in found]


def _is_triton(function: Function) -> bool:
    has_pointer = any(map(tt.pointee_of, function.function_type.inputs))
    return has_pointer or any(_TRITON.is_legal(op) is False for op in function.walk())


def add_grid_arguments(functions: list[Function], journal: Journal) -> list[Function]:
    """Returns the functions that stand in place of the given ones."""
    extended = set(functions)
    for function in functions:
        function.require(not function.is_external, "triton-to-linalg needs the body of each Triton function")
        journal.match(function, "add_grid_arguments", "The grid's sizes and the program's ids become arguments.")
        erase_unreachable(function.body)  # Triton's front end leaves a block after each `return`
        # Later steps need to meet definitions before their uses.
        rewriter.insert_blocks(reverse_postorder(function.body), function.body)
        grid = [rewriter.add_argument(function.body.entry, i32, name) for name in _NAMES]
        for op in list(function.body.walk()):
            if isinstance(op, tt.GridQuery):
                queried = grid[3:] if isinstance(op, tt.GetProgramId) else grid[:3]
                replace(op, [queried[op.dim]])
            elif isinstance(op, tt.Return):
                replace(op, rebuilt(op, [], func.Return).results)
            elif isinstance(op, CallLike):
                arguments = [*op.arguments, *(grid if op.target in extended else ())]
                types = [result.type for result in op.results]
                replace(op, rebuilt(op, types, func.Call, arguments=arguments, arg_attrs=None).results)
    return list(map(_as_func, functions))


def _as_func(function: Function) -> Function:
    signature = FunctionType(function.function_type.inputs + (i32,) * GRID_ARGUMENTS, function.function_type.results)
    visibility = None if function.is_public else function.sym_visibility
    build = Builder.before(function)
    body = build.take_region(function.body)
    new = build.op(func.Func, sym_name=function.sym_name, function_type=signature, sym_visibility=visibility, body=body)
    for name, attribute in function.attributes.items():
        if name != "noinline":
            rewriter.set_attribute(new, name, attribute)
    function.erase()
    return new
