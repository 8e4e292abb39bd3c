"""Putting other affine loops around the body of a band."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.polyhedral.bands import BandBounds, Range
from mlirlab.dialects import affine
from mlirlab.ir import Block, Region, Value, index, rewriter
from mlirlab.ir.values import Copies
from mlirlab.rewrite import Builder


class Header(NamedTuple):
    counter: Value  # the value whose place the new loop's counter takes, in the body and in inner bounds
    range: Range
    step: int


def rebuild_band(bounds: BandBounds, headers: Sequence[Header]) -> None:
    """Replace its loops by these, from the outermost."""
    outermost, innermost = bounds.band[0], bounds.band[-1]
    build = Builder.before(outermost)
    counters: Copies = {}
    for counter, (starts, stops), step in headers:
        (lower_map, lower), (upper_map, upper) = bounds.applied(starts), bounds.applied(stops)
        inputs = ([counters.get(value, value) for value in values] for values in (lower, upper))
        body = Block([index])
        build.op(affine.For, *inputs, lower_map=lower_map, upper_map=upper_map, step=step, body=Region([body]))
        counters[counter], body.args[0].name = body.args[0], counter.name
        build = build.at(body, build.at(body).op(affine.Yield))
    for op in innermost.body.entry.ops[:-1]:
        rewriter.insert(op, build.block, build.anchor)
    for old, new in counters.items():
        old.replace_with(new)
    outermost.erase()
