"""Building nests of loops, and splitting a loop in two."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import scf
from mlirlab.dialects.tensor import InsertSlice, ParallelInsertSlice, Size, size_value
from mlirlab.ir import Op, Value, index, rewriter
from mlirlab.rewrite import Builder

Body = Callable[[Builder, list[Value], Sequence[Value]], Sequence[Value] | None]
"""Given a builder, the induction variables and the carried values, it returns the next carried values."""


def loop_nest(
    build: Builder, ranges: Sequence[tuple[Size, Size, Size]], body: Body, inits: Sequence[Value] = ()
) -> Sequence[Value]:
    """Build an `scf.for` for each (lower, upper, step), the first outermost, and return the final carried values."""
    distinct = dict.fromkeys(size for bounds in ranges for size in bounds)
    values = {size: size_value(build, size) for size in distinct}

    def nest(build: Builder, indices: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(indices) == len(ranges):
            return body(build, indices, carried) or ()
        types = [index, *(value.type for value in carried)]
        region = build.region(types, lambda inside, i, *args: nest(inside, [*indices, i], args), scf.Yield)
        return build.op(scf.For, *(values[size] for size in ranges[len(indices)]), carried, body=region).results

    return nest(build, [], inits)


def split_loop(loop: scf.For, middle: Value) -> scf.For:
    """Make the loop stop at `middle`, and return a copy after it that does the rest."""
    rest = Builder.after(loop).clone(loop)
    for first, second in zip(loop.results, rest.results):
        first.replace_with(second)
        first.name = None
    rest.update(lower=middle, inits=loop.results)
    loop.update(upper=middle)
    return rest


def move_body(loop: scf.For | scf.Forall, arguments: Sequence[Value], build: Builder) -> list[Value]:
    """Move the ops of one iteration here, and return the updated outputs. The loop must then be replaced."""
    body = loop.body.entry
    end = _sequential_yield(loop) if isinstance(loop, scf.Forall) else body.terminator
    rewriter.inline_block(body, arguments, build.block, build.anchor)
    results = list(end.operands)
    end.erase()
    return results


def _sequential_yield(loop: scf.Forall) -> Op:
    """End its body with a yield of the updated outputs instead."""
    end = loop.body.entry.terminator
    build, outputs = Builder.before(end), {shared: shared for shared in loop.shared_outs}
    for store in end.walk():
        if isinstance(store, ParallelInsertSlice):
            window = store.offsets, store.sizes, store.strides
            outputs[store.dest] = build(InsertSlice, store.source, outputs[store.dest], *window)
    new_end = build.op(scf.Yield, list(outputs.values()))
    end.erase()
    return new_end
