"""Marks the affine loops whose iterations are independent."""

from mlirlab.analysis.polyhedral.accesses import Loop
from mlirlab.analysis.polyhedral.legality import carried_values, running_in_parallel
from mlirlab.dialects import affine
from mlirlab.dialects.memref.combiners import COMBINERS
from mlirlab.ir import Op, rewriter
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal
from mlirlab.runtime.fast_paths import combiner_of

_KINDS: dict[type[Op], str] = {cls: kind for kind, cls in COMBINERS.items() if cls}


@compiler_pass("affine-parallelize")
def parallelize(root: Op, journal: Journal, max_nested: int = -1, parallel_reductions: bool = False) -> None:
    """Turns each `affine.for` that carries no dependence into `affine.parallel`, up to `max-nested` in one nest.

    With `parallel-reductions`, also a loop whose `iter_args` are only summed, multiplied and the like. That changes
    the order of its terms, and so how floats round.
    """
    for loop in [op for op in root.walk() if isinstance(op, affine.For) and op is not root]:
        if 0 <= max_nested <= sum(isinstance(op, affine.Parallel) for op in loop.ancestors()):
            continue
        try:
            combiners = _combiners(loop, parallel_reductions)
            if reason := running_in_parallel(Loop(loop, 0)).obstacle():
                raise Decline(reason)
        except Decline as reason:
            journal.remark(loop, str(reason))
            continue
        journal.match(loop, "parallelize", "No iteration touches an element that another writes.")
        _make_parallel(loop, combiners)


def _combiners(loop: affine.For, are_allowed: bool) -> list[Op]:
    """The op that combines each carried value with a term."""
    found = [combiner_of(carried, yielded) for carried, yielded in zip(loop.iter_args, loop.body.yielded)]
    combiners = [op for op in found if op and type(op) in _KINDS]
    if len(combiners) < len(found):
        raise Decline(carried_values([loop]))
    if combiners and not are_allowed:
        raise Decline(f"{carried_values([loop])}; parallel-reductions would allow that")
    return combiners


def _make_parallel(loop: affine.For, combiners: list[Op]) -> None:
    """Each iteration yields only its term. Their total is then combined with the start."""
    build = Builder.before(loop)
    for combiner, carried in zip(combiners, loop.iter_args):
        rewriter.replace(combiner, [operand for operand in combiner.operands if operand is not carried])
    rewriter.keep_arguments(loop.body.entry, [0])
    parallel = build.op(
        affine.Parallel,
        [*loop.lower_inputs, *loop.upper_inputs],
        types=[result.type for result in loop.results],
        lower_map=loop.lower_map,
        lower_groups=[len(loop.lower_map.results)],
        upper_map=loop.upper_map,
        upper_groups=[len(loop.upper_map.results)],
        steps=[loop.step],
        reductions=[_KINDS[type(combiner)] for combiner in combiners],
        body=build.take_region(loop.body),
    )
    totals = zip(combiners, loop.inits, parallel.results)
    rewriter.replace(loop, [build(type(combiner), start, total) for combiner, start, total in totals])
