"""Separates device code from host code."""

from collections import defaultdict
from itertools import count
from typing import Any

from mlirlab.dialects import flow, func
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import DECLARATION, Block, FunctionType, Op, Region, SymbolRef
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace


@compiler_pass("outline-dispatch-regions", whole_module=True)
def outline_dispatch_regions(module: ModuleOp, journal: Journal) -> None:
    """Moves the body of each flow.dispatch.workgroups into a flow.executable, and calls it with flow.dispatch."""
    numbers: dict[Op, Any] = defaultdict(count)
    taken = {getattr(op, "sym_name", None) for op in module.walk()}
    for op in list(module.walk()):
        if isinstance(op, flow.DispatchRegion):
            journal.remark(op, "it still uses the values around it: only flow.dispatch.workgroups can be outlined")
        elif isinstance(op, flow.DispatchWorkgroups) and any(map(_names_a_symbol, op.body.walk())):
            journal.remark(op, "its body names a function or a global, which an executable could not see")
        elif isinstance(op, flow.DispatchWorkgroups):
            host = next(ancestor for ancestor in op.ancestors() if ancestor.has(DECLARATION))
            stem = getattr(host, "sym_name", None) or "initializer"
            candidates = (f"{stem}_dispatch_{number}" for number in numbers[host])
            name = next(candidate for candidate in candidates if candidate not in taken)
            taken.add(name)
            journal.match(op, "outline_dispatch", f"Its body becomes @{name}.")
            _add_executable(Builder(host.block, host, op.location), name, op)
            operands = op.workload, op.arguments, op.argument_dims, op.result_dims
            call = Builder.before(op).op(
                flow.Dispatch,
                *operands,
                types=[result.type for result in op.results],
                tied_operands=op.tied_operands,
                entry_points=[SymbolRef.to(name, name)],
            )
            call.attributes.update(op.attributes)
            replace(op, call.results)


def _names_a_symbol(op: Op) -> bool:
    return isinstance(op, flow.Dispatch) or any(
        isinstance(value, SymbolRef) for value in op.schema.contents(op).values()
    )


def _add_executable(build: Builder, name: str, dispatch: flow.DispatchWorkgroups) -> None:
    body = dispatch.body.clone()
    for block in body.blocks:
        if isinstance(block.last, flow.Return):
            block.last.erase()
            build.at(block).op(func.Return)
    kernels, contents = Block(), Block()
    signature = FunctionType(tuple(argument.type for argument in body.args), ())
    build.at(kernels).op(func.Func, sym_name=name, function_type=signature, body=body)
    inside = build.at(contents)
    inside.op(
        flow.ExecutableExport,
        sym_name=name,
        sym_visibility="public",
        function_ref=SymbolRef.to(name),
        workgroup_count=dispatch.workgroup_count.clone(),
    )
    inside.op(ModuleOp, body=Region([kernels]))
    inside.op(flow.ExecutableEnd)
    build.op(flow.Executable, sym_name=name, sym_visibility="private", body=Region([contents]))
