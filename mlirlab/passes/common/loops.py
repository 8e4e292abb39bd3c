"""Building nests of loops, and splitting a loop in two."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import scf
from mlirlab.dialects.tensor import Size, size_value
from mlirlab.ir import Value, index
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
