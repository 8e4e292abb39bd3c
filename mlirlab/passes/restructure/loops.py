"""Peeling the first iteration, coalescing, outlining, and sequential loops for parallel ones."""

from collections.abc import Sequence

from mlirlab.dialects import affine, arith, func, linalg, scf, tensor
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import (
    CONSTANT,
    DECLARATION,
    TERMINATOR,
    Block,
    FunctionType,
    Op,
    Region,
    SymbolRef,
    Value,
    index,
    rewriter,
)
from mlirlab.ir.affine import dim, symbol
from mlirlab.ir.symbols import symbol_in
from mlirlab.passes.common.loops import loop_nest, move_body, split_loop
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.rewrite import Builder, Decline, constant_of, replace


def require_plain_counter(loop: scf.For) -> None:
    if loop.step.type != index or loop.unsignedCmp:
        raise Decline("it must be a signed loop over index")


def trip_count(build: Builder, lower: tensor.Size, upper: tensor.Size, step: tensor.Size) -> tensor.Size:
    return affine.maximum(build, [(symbol(1) - symbol(0)).ceildiv(symbol(2)), 0], [lower, upper, step])


def peel_first(loop: scf.For) -> scf.For:
    """The loop keeps its first iteration. Returns a new one for the others."""
    trips = loop.trip_count(constant_of)
    if trips is not None and trips <= 1:
        raise Decline("it runs at most once")
    build = Builder.before(loop)
    second = affine.minimum(build, [dim(0) + dim(1), dim(2)], [loop.lower, loop.step, loop.upper])
    return split_loop(loop, tensor.size_value(build, second))


def to_sequential(loop: scf.Forall) -> list[Op]:
    """An `scf.for` for each dimension, the outermost first."""
    build = Builder.before(loop)

    def iteration(inside: Builder, position: list[Value], carried: Sequence[Value]) -> list[Value]:
        return move_body(loop, [*position, *carried], inside)

    results = loop_nest(build, list(zip(loop.lower, loop.upper, loop.step)), iteration, loop.inits)
    replace(loop, results)
    return [op for op in reversed(build.built) if isinstance(op, scf.For)]


def to_parallel(loop: scf.Forall) -> Op:
    if loop.inits:
        raise Decline("scf.parallel has no shared outputs: bufferize first")
    build, end = Builder.before(loop), loop.body.entry.terminator
    Builder.before(end).op(scf.Reduce, ())
    end.erase()
    bounds = [[tensor.size_value(build, bound) for bound in side] for side in (loop.lower, loop.upper, loop.step)]
    parallel = build.op(scf.Parallel, *bounds, (), body=build.take_region(loop.body))
    if loop.mapping:
        rewriter.set_attribute(parallel, "mapping", loop.mapping)
    loop.erase()
    return parallel


def coalesce(outermost: scf.For) -> scf.For:
    """One loop, over all the iterations of a perfect nest in their order."""
    band = [outermost]
    while inner := _sole_inner_loop(band[-1], outermost):
        band.append(inner)
    if len(band) < 2:
        raise Decline("it must hold another loop and no other work, and that loop's bounds must be known before both")
    for loop in band:
        require_plain_counter(loop)
    build = Builder.before(outermost)
    counts = [trip_count(build, loop.lower, loop.upper, loop.step) for loop in band]
    total: tensor.Size = 1
    for count in counts:
        total = affine.apply(build, symbol(0) * symbol(1), [total, count])
    inside = Builder(outermost.body.entry, outermost.body.entry.first, outermost.location)
    number: tensor.Size = outermost.induction_variable
    readers = set(outermost.induction_variable.users)
    for loop, count in reversed(list(zip(band, counts))):
        trip = number if loop is outermost else affine.apply(inside, dim(0) % symbol(0), [number, count])
        position = affine.apply(inside, dim(0) * symbol(0) + symbol(1), [trip, loop.step, loop.lower])
        where = readers.__contains__ if loop is outermost else None
        loop.induction_variable.replace_with(tensor.size_value(inside, position), where)
        number = number if loop is outermost else affine.apply(inside, dim(0) // symbol(0), [number, count])
    for loop in band[1:]:
        replace(loop, move_body(loop, [loop.induction_variable, *loop.inits], Builder.before(loop)))
    outermost.update(
        lower=arith.constant(build, 0), upper=tensor.size_value(build, total), step=arith.constant(build, 1)
    )
    return outermost


def _sole_inner_loop(loop: scf.For, outermost: scf.For) -> scf.For | None:
    """Ops without effects may come before it, such as the size of a tile. They are then computed more often."""
    inner = loop.body.entry.terminator.previous
    if not isinstance(inner, scf.For) or any(op.effects() for op in loop.body.entry if op is not inner):
        return None
    if any(map(outermost.body.defines, (inner.lower, inner.upper, inner.step))):
        return None
    is_handed_on = list(inner.inits) == list(loop.iter_args) and loop.body.yielded == inner.results
    return inner if is_handed_on and all(carried.use_count == 1 for carried in loop.iter_args) else None


def outline(op: Op, name: str) -> tuple[Op, Op]:
    """Move the op into a new function, and return that and the call that takes its place. Constants go along."""
    top = next((outer for outer in op.ancestors() if isinstance(outer.parent, ModuleOp)), None)
    if (
        top is None
        or op.has(TERMINATOR | DECLARATION)
        or any(isinstance(outer, linalg.Structured) for outer in op.ancestors())
    ):
        raise Decline("it must stand in a function, outside any linalg op, and not end a block")
    free_name, number = name, 0
    while symbol_in(top.parent_op, free_name):
        free_name, number = f"{name}_{number}", number + 1
    body, before, arguments = Block(), Builder.before(op), []
    inside = Builder(body, location=op.location)
    copies = {}
    for value in dict.fromkeys(values_used_by(op)):
        if isinstance(value.owner, Op) and value.owner.has(CONSTANT):
            copies[value] = inside.clone(value.owner).result
        else:
            copies[value] = body.add_arg(value.type)
            arguments.append(value)
    inside.op(func.Return, inside.clone(op, copies).results)
    signature = FunctionType(tuple(value.type for value in arguments), tuple(result.type for result in op.results))
    function = Builder.before(top).op(func.Func, sym_name=free_name, function_type=signature, body=Region([body]))
    call = before.op(func.Call, arguments, callee=SymbolRef((free_name,)), types=signature.results)
    replace(op, call.results)
    return function, call
