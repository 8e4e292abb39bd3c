"""An `scf.forall` becomes a function that runs any range of its iterations, so that each core can take some."""

from mlirlab.dialects import memref, scf, vector
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import UNIT, CallLike, Op, Value, rewriter
from mlirlab.passes.common.formulas import expand
from mlirlab.passes.common.outlining import outline
from mlirlab.passes.convert_scf_to_cf import forall_to_for
from mlirlab.passes.hlo.emitter import Emitter, Number, greater, product
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal

PARALLEL = "mlirlab.parallel"
"""On a call whose first two arguments are a range: it may be replaced by calls on parts of that range, all at once."""
_ORDERED = memref.AtomicRMW | memref.GenericAtomicRMW | vector.Print


@compiler_pass("outline-parallel-loops", whole_module=True)
def outline_parallel_loops(module: ModuleOp, journal: Journal) -> None:
    """Moves the body of each outermost `scf.forall` on memrefs into a function that runs a range of its iterations.

    One call, marked `mlirlab.parallel`, runs them all. In machine code, the cores share that range among them.
    Any other `scf.forall` becomes a nest of `scf.for`.
    """
    loops = [op for op in module.walk() if isinstance(op, scf.Forall) and not op.inits]
    for loop in [loop for loop in loops if not any(isinstance(outer, scf.Forall) for outer in loop.ancestors())]:
        if ordered := next(filter(_needs_order, loop.body.walk()), None):
            journal.remark(loop, f"it runs on one core, because of the {ordered.name} in it")
        else:
            journal.match(loop, "outline_forall", "Its body becomes a function of a range of iterations.")
            _outline(loop)
    expand(module, [forall_to_for], journal)


def _needs_order(op: Op) -> bool:
    """Atomic updates become plain ones, and what is printed should not be jumbled."""
    if isinstance(op, CallLike):
        return op.target.is_external or any(isinstance(inner, CallLike | _ORDERED) for inner in op.target.walk())
    return isinstance(op, _ORDERED)


def _outline(loop: scf.Forall) -> None:
    emit = Emitter(Builder.before(loop))
    lowers, steps = emit.numbers(loop.lower), emit.numbers(loop.step)
    counts = [
        greater((upper - lower + step - 1) // step, 0)
        for lower, upper, step in zip(lowers, emit.numbers(loop.upper), steps)
    ]
    first, end = (emit.index(bound).value for bound in (0, product(counts)))

    def iteration(position: Value) -> None:
        rest: Number = emit.number(position)
        indices = []
        for lower, step, count in reversed(list(zip(lowers, steps, counts))):
            indices.append((lower + rest % count * step).value)
            rest = rest // count
        emit.build.inline(loop.body, indices[::-1])

    body = emit.region([first.type], iteration)
    ranged = emit.build.op(scf.For, first, end, emit.index(1).value, body=body)
    loop.erase()
    rewriter.set_attribute(outline(ranged, "forall", varying=2), PARALLEL, UNIT)
