"""Function inlining."""

from collections.abc import Iterator, Sequence

from mlirlab.caps import limits
from mlirlab.dialects import affine, cf, scf
from mlirlab.dialects.affine.accesses import AffineAccess
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import MANY_BLOCKS, CallLike, Function, Op, Region, Value, exits_of, index, rewriter
from mlirlab.ir.symbols import is_private, lookup, referenced_names
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, constant_of

NO_INLINE = "no_inline"
"""The attribute of a function that is to stay one."""


@compiler_pass("inline", whole_module=True)
def inline(module: ModuleOp, journal: Journal) -> None:
    """Replaces each call by a copy of the function's body, and erases the private functions that this leaves unused."""
    functions = [op for op in module.walk() if isinstance(op, Function)]
    order, recursive = _callees_first(functions)
    sizes: dict[Function, int] = {}
    inlined: set[Function] = set()
    added = 0
    for function in order:
        sizes[function] = sum(1 for _ in function.walk())
        for call, callee in reversed(_calls_in(function)):  # or each cut of a block would move all the calls after it
            if callee in recursive:
                journal.remark(call, f"{call.callee} is recursive, so inlining it would never end")
            elif obstacle := _obstacle(call, function, callee):
                journal.remark(call, obstacle)
            elif added + sizes[callee] > limits.grown_ops:  # it can double at every level
                journal.remark(call, f"the module would grow past the limit grown_ops = {limits.grown_ops:,}")
            else:
                journal.match(call, "inline_call", "A call becomes a copy of the function's body.")
                _inline_call(call, callee)
                sizes[function] += sizes[callee]
                added += sizes[callee]
                inlined.add(callee)
    still_named = set(referenced_names(module))
    for function in functions:
        if function in inlined and is_private(function) and function.sym_name not in still_named:
            function.erase()


def _calls_in(function: Function) -> list[tuple[CallLike, Function]]:
    """Each with its callee, if that has a body."""
    calls = [(op, lookup(op, op.callee)) for op in function.walk() if isinstance(op, CallLike)]
    return [(call, callee) for call, callee in calls if isinstance(callee, Function) and not callee.is_external]


def _callees_first(functions: list[Function]) -> tuple[list[Function], set[Function]]:
    """A depth-first order, and a function on each cycle of calls."""
    callees = {function: [callee for _, callee in _calls_in(function)] for function in functions}
    order: dict[Function, None] = {}
    recursive: set[Function] = set()
    for start in functions:
        path: dict[Function, Iterator[Function]] = {}  # each with the callees that are still to be visited
        if start not in order:
            path[start] = iter(callees[start])
        while path:
            function = next(reversed(path))
            callee = next(path[function], None)
            if callee is None:
                del path[function]
                order[function] = None
            elif callee in path:
                recursive.add(callee)
            elif callee in callees and callee not in order:
                path[callee] = iter(callees[callee])
    return list(order), recursive


def _obstacle(call: CallLike, caller: Function, callee: Function) -> str | None:
    """Why the body of the callee cannot stand in the place of the call."""
    if NO_INLINE in callee.attributes:
        return f"{call.callee} is marked {NO_INLINE}"
    if callee.parent is not caller.parent:
        return f"{call.callee} belongs to another module"
    if call.parent is not caller and any(map(_needs_fixed_indices, callee.walk())):
        return f"the affine ops of {call.callee} may not be affine inside {call.parent_op.name}"
    handovers = [(call.arguments, callee.body.args), *((end.operands, call.results) for end in exits_of(callee.body))]
    for given, taken in handovers:
        if len(given) != len(taken):
            return f"it and {call.callee} differ in their number of arguments or results"
        for source, target in zip(given, taken):
            if source.type != target.type and not _cast_name(call):
                return f"{source.type} would have to become {target.type}, and its dialect names no cast"
    return None


def _needs_fixed_indices(op: Op) -> bool:
    """What is fixed for a whole function, as an affine symbol must be, is not once that function is inside a loop."""
    if not isinstance(op, AffineAccess | affine.For | affine.If | affine.Parallel):
        return False
    indices = (value for value in op.operands if value.type == index and constant_of(value) is None)
    return any(value.defining_op or isinstance(value.parent_block.parent, Function) for value in indices)


def _cast_name(call: CallLike) -> str | None:
    return call.dialect.cast if call.dialect else None


def _cast_like(build: Builder, call: CallLike, values: Sequence[Value], targets: Sequence[Value]) -> list[Value]:
    """The values, each in the type of the target that it will stand for."""
    cast_name, fitting = _cast_name(call), []
    for value, target in zip(values, targets):
        if cast_name and value.type != target.type:
            value = build(cast_name, value, type=target.type)
        fitting.append(value)
    return fitting


def _inline_call(call: CallLike, callee: Function) -> None:
    build = Builder.before(call)
    arguments = _cast_like(build, call, call.arguments, callee.body.args)
    if len(callee.body.blocks) == 1 and exits_of(callee.body):
        rewriter.replace(call, _cast_like(build, call, build.inline(callee.body, arguments), call.results))
        return
    body = callee.body.clone()
    for argument, value in zip(body.args, arguments):
        argument.replace_with(value)
    rewriter.keep_arguments(body.entry, ())
    if call.parent_op.has(MANY_BLOCKS):
        _splice(body, call)
    else:
        _wrap(body, call)


def _splice(body: Region, call: CallLike) -> None:
    """Cut the call's block in two and branch through `body` between the halves."""
    block = call.parent_block
    rest = rewriter.split_block(call, [result.type for result in call.results])
    Builder.after(call).op(cf.Branch, (), target=body.entry)
    for end in exits_of(body):
        build = Builder.before(end)
        build.op(cf.Branch, _cast_like(build, call, end.operands, call.results), target=rest)
        end.erase()
    for moved in body.blocks:
        moved.name = None  # the caller may have a block of that name
    rewriter.insert_blocks(body.blocks, block.parent_region, after=block)
    rewriter.replace(call, rest.args)


def _wrap(body: Region, call: CallLike) -> None:
    """For where the region around the call must stay one block."""
    for end in exits_of(body):
        build = Builder.before(end)
        build.op(scf.Yield, _cast_like(build, call, end.operands, call.results))
        end.erase()
    wrapper = Builder.before(call).op(scf.ExecuteRegion, body=body, types=[result.type for result in call.results])
    rewriter.replace(call, wrapper.results)
