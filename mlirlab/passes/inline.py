"""Function inlining."""

from mlirlab.caps import limits
from mlirlab.dialects import cf, scf
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.functions import Calling
from mlirlab.ir import MANY_BLOCKS, NEVER_RETURNS, Block, Function, Op, Region, Value, index
from mlirlab.ir.symbols import lookup
from mlirlab.passes.common.symbols import referenced_names
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, constant_of, replace


@compiler_pass("inline")
def inline(module: ModuleOp, journal: Journal) -> None:
    """Replaces each call by a copy of the function's body, and erases the private functions that this leaves unused."""
    functions = [op for op in module.walk() if isinstance(op, Function)]
    calls = {function: [op for op in function.walk() if isinstance(op, Calling)] for function in functions}
    order, recursive = _callees_first({f: [lookup(call, call.callee) for call in calls[f]] for f in functions})
    sizes: dict[Op, int] = {}
    inlined, added = set(), 0
    for function in order:
        sizes[function] = sum(1 for _ in function.walk())
        for call in reversed(calls[function]):  # or each cut of a block would move all the calls after it
            callee = lookup(call, call.callee)
            if not isinstance(callee, Function) or callee.is_external:
                continue
            if callee in recursive:
                journal.remark(call, f"{call.callee} is recursive, so inlining it would never end")
            elif callee.parent is not function.parent:
                journal.remark(call, f"{call.callee} belongs to another module")
            elif call.parent is not function and any(map(_needs_fixed_indices, callee.walk())):
                journal.remark(call, f"the affine ops of {call.callee} may not be affine inside {call.parent.name}")
            elif added + sizes[callee] > limits.grown_ops:  # it can double at every level
                journal.remark(call, f"the module would grow past the limit grown_ops = {limits.grown_ops:,}")
            else:
                journal.match(call, "inline_call", "A call becomes a copy of the function's body.")
                _inline_call(call, callee)
                sizes[function] += sizes[callee]
                added += sizes[callee]
                inlined.add(callee)
    still_named = set(referenced_names(module))
    for callee in inlined:
        if callee.sym_visibility == "private" and callee.sym_name not in still_named:
            callee.erase()


def _needs_fixed_indices(op: Op) -> bool:
    """What is fixed for a whole function, as an affine symbol must be, is not once that function is inside a loop."""
    if not op.name.startswith("affine.") or not (op.regions or op.own_effects()):
        return False
    indices = (value for value in op.operands if value.type == index and constant_of(value) is None)
    return any(isinstance(value.owner, Op) or isinstance(value.block.parent, Function) for value in indices)


def _callees_first(callees: dict[Function, list[Op]]) -> tuple[list[Function], set[Op]]:
    """A depth-first order, and a function on each cycle of calls."""
    order: dict[Function, None] = {}
    recursive: set[Op] = set()
    for root in callees:
        path = {} if root in order else {root: iter(callees[root])}
        while path:
            function = next(reversed(path))
            callee = next(path[function], None)
            if callee is None:
                order[path.popitem()[0]] = None
            elif callee in path:
                recursive.add(callee)
            elif callee in callees and callee not in order:
                path[callee] = iter(callees[callee])
    return list(order), recursive


def _inline_call(call: Calling, callee: Function) -> None:
    build = Builder.before(call)
    if len(callee.body.blocks) == 1 and not callee.body.entry.last.has(NEVER_RETURNS):
        replace(call, build.inline(callee.body, call.arguments))
        return
    body = callee.body.clone()
    for argument, value in zip(body.args, call.arguments):
        argument.replace_with(value)
    body.entry.args.clear()
    returns = [block.last for block in body.blocks if not (block.successors or block.last.has(NEVER_RETURNS))]
    if call.parent.has(MANY_BLOCKS):
        results = _splice(body, call, returns)
    else:  # the region around the call must stay one block
        for op in returns:
            Builder.before(op).op(scf.Yield, op.operands)
            op.erase()
        results = build.op(scf.ExecuteRegion, body=body, types=[result.type for result in call.results]).results
    replace(call, results)


def _splice(body: Region, call: Op, returns: list[Op]) -> list[Value]:
    """Cut the call's block in two and branch through `body` between the halves."""
    block, rest = call.block, Block(result.type for result in call.results)
    while call.next:
        rest.insert(call.next)
    Builder.after(call).op(cf.Branch, (), target=body.entry)
    for op in returns:
        Builder.before(op).op(cf.Branch, op.operands, target=rest)
        op.erase()
    region, position = block.region, block.region.blocks.index(block) + 1
    region.blocks[position:position] = [*body.blocks, rest]
    for moved in (*body.blocks, rest):
        moved.region, moved.name = region, None
    return rest.args
