"""Separates device code from host code."""

from collections import Counter

from mlirlab.dialects import flow, func
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import DECLARATION, Block, FunctionType, Op, Region, SymbolRef, rewriter
from mlirlab.ir.symbols import symbol_name
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace


@compiler_pass("outline-dispatch-regions", whole_module=True)
def outline_dispatch_regions(module: ModuleOp, journal: Journal) -> None:
    """Moves the body of each flow.dispatch.workgroups into a flow.executable, and calls it with flow.dispatch."""
    names = _Names(module)
    for op in list(module.walk()):
        if isinstance(op, flow.DispatchRegion):
            journal.remark(op, "it still uses the values around it: only flow.dispatch.workgroups can be outlined")
        elif isinstance(op, flow.DispatchWorkgroups) and any(map(_names_a_symbol, op.body.walk())):
            journal.remark(op, "its body names a function or a global, which an executable could not see")
        elif isinstance(op, flow.DispatchWorkgroups):
            host = next(ancestor for ancestor in op.ancestors() if ancestor.has(DECLARATION))
            name = names.next_for(host)
            journal.match(op, "outline_dispatch", f"Its body becomes @{name}.")
            _add_executable(Builder(host.parent_block, host, op.location), name, op)
            _replace_by_call(op, name)


class _Names:
    """Numbers the dispatches of each host function, and skips the names that are taken."""

    def __init__(self, module: ModuleOp) -> None:
        self._taken = {symbol_name(op) for op in module.walk()}
        self._counts: Counter[Op] = Counter()

    def next_for(self, host: Op) -> str:
        while True:
            name = f"{symbol_name(host) or 'initializer'}_dispatch_{self._counts[host]}"
            self._counts[host] += 1
            if name not in self._taken:
                self._taken.add(name)
                return name


def _names_a_symbol(op: Op) -> bool:
    fields = op.schema.contents(op).values()
    return isinstance(op, flow.Dispatch) or any(isinstance(field, SymbolRef) for field in fields)


def _replace_by_call(dispatch: flow.DispatchWorkgroups, name: str) -> None:
    call = Builder.before(dispatch).op(
        flow.Dispatch,
        dispatch.workload,
        dispatch.arguments,
        dispatch.argument_dims,
        dispatch.result_dims,
        types=[result.type for result in dispatch.results],
        tied_operands=dispatch.tied_operands,
        entry_points=[SymbolRef.to(name, name)],
    )
    for key, attribute in dispatch.attributes.items():
        rewriter.set_attribute(call, key, attribute)
    replace(dispatch, call.results)


def _add_executable(build: Builder, name: str, dispatch: flow.DispatchWorkgroups) -> None:
    body = dispatch.body.clone()
    for block in body.blocks:
        if isinstance(block.last, flow.Return):
            Builder.before(block.last).op(func.Return)
            block.last.erase()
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
