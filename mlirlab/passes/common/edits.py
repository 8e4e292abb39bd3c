"""Small changes to ops and regions."""

from collections.abc import Sequence

from mlirlab.ir import Op, Region, Type, Value, element_of, rewriter
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.fields import MANY
from mlirlab.ir.values import Copies
from mlirlab.rewrite import Builder


def erase_unreachable(region: Region) -> bool:
    """Returns whether there was a block that no path leads to."""
    reachable = set(reverse_postorder(region))
    unreachable = [block for block in region.blocks if block not in reachable]
    if unreachable:
        rewriter.erase_blocks(region, unreachable)
    return bool(unreachable)


def replace_contents(region: Region, new: Region) -> None:
    """Erase its blocks, and move those of `new` into it."""
    rewriter.erase_blocks(region, region.blocks)
    rewriter.insert_blocks(new.blocks, region)


def on_scalars(build: Builder, op: Op, scalars: Copies) -> list[Value]:
    """The results of an elementwise op, built again with a scalar in place of each tensor."""
    results = build.clone(op, dict(scalars)).results
    for result in results:
        rewriter.set_type(result, element_of(result.type))
        result.name = None
    return results


def rebuilt(op: Op, types: Sequence[Type], cls: type[Op] | None = None, **changes: object) -> Op:
    """An op like this one, placed before it, which takes over its regions."""
    build, fields = Builder.before(op), op.schema.contents(op) | changes
    for field in op.schema.regions:
        taken = [build.take_region(region) for region in op.regions[field.span(op)]]
        fields[field.name] = taken if field.arity == MANY else taken[0]
    return build.insert((cls or type(op))(fields, types, op.attributes, op.location))
