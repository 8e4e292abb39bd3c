"""Loop peeling."""

from collections.abc import Hashable

from mlirlab.dialects import affine, arith, memref, scf, tensor
from mlirlab.dialects.affine.indices import Evaluating
from mlirlab.ir import AffineExpr, AffineMap, Op, Value, index
from mlirlab.ir.affine import as_expr, symbol
from mlirlab.passes.common.loops import split_loop
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, erase_dead_ops, integer_of, replace

_DEEPEST_FORMULA = 4  # how many affine.apply ops to look through


@compiler_pass("scf-for-loop-peeling")
def peel_loops(root: Op, journal: Journal, skip_partial: bool = True) -> None:
    """Splits a loop whose step may not divide its range: one loop for the full steps, and one for what is left.

    The tiles of the first then have a constant size. Loops inside the second are left, unless `skip-partial=false`.
    """
    pending = [op for op in root.walk() if isinstance(op, scf.For) and op is not root][::-1]
    while pending:
        loop = pending.pop()
        step = integer_of(loop.step)
        if step is None or step <= 1:
            continue
        if loop.step.type != index or loop.unsignedCmp:
            journal.remark(loop, "only a signed loop over index can be peeled")
        elif (remainder := peel_last(loop, step)) is not None:
            journal.match(loop, "peel", "The last, partial step moves to a loop of its own.")
            if not skip_partial:
                pending += [op for op in remainder.body.walk() if isinstance(op, scf.For)][::-1]
    erase_dead_ops(root)


def peel_last(loop: scf.For, step: int) -> scf.For | None:
    """Returns the loop for the partial step, or None if the step is known to divide the range."""
    build = Builder.before(loop)
    formulas = _Formulas()
    upper = loop.upper
    if (formulas.of(upper) - formulas.of(loop.lower)) % step == as_expr(0):
        _resolve_sizes(loop, upper, step, is_full=True)
        return None
    last_full = symbol(0) + (symbol(1) - symbol(0)) // step * step
    # A range that runs backward must not leave a remainder that runs.
    is_forward = integer_of(loop.lower) == 0 and isinstance(upper.owner, tensor.Dim | memref.Dim)
    middle = affine.maximum(build, [last_full] if is_forward else [last_full, symbol(0)], [loop.lower, upper])
    remainder = split_loop(loop, tensor.size_value(build, middle))
    _resolve_sizes(loop, upper, step, is_full=True)
    _resolve_sizes(remainder, upper, step, is_full=False)
    return remainder


def _resolve_sizes(loop: scf.For, upper: Value, step: int, is_full: bool) -> None:
    """`min(upper - i, step)` is `step` in a loop of full steps, and `upper - i` in the remainder."""
    formulas = _Formulas()
    left = formulas.of(upper) - formulas.of(loop.induction_variable)
    for op in loop.body.walk():
        if isinstance(op, affine.Min) and len(op.map.results) == 2:
            formula_of = formulas.results(op)
            varying = 1 if formula_of[0].is_constant and not formula_of[1].is_constant else 0
            size, limit = formula_of[varying], formula_of[1 - varying]
            excess = size - left
            build = Builder.before(op)
            if not (limit.is_constant and excess.is_constant):
                continue
            if is_full and step + excess.constant >= limit.constant:
                replace(op, [arith.constant(build, limit.constant)])
            elif not is_full and step - 1 + excess.constant <= limit.constant:
                map = AffineMap(op.map.dim_count, op.map.symbol_count, (op.map.results[varying],))
                replace(op, [tensor.size_value(build, affine.apply(build, map, op.inputs))])


class _Formulas:
    """Index values as affine expressions over the values that nothing more is known of, so that they compare."""

    def __init__(self) -> None:
        self._unknowns: dict[Hashable, int] = {}

    def of(self, value: Value, depth: int = _DEEPEST_FORMULA) -> AffineExpr:
        if (number := integer_of(value)) is not None:
            return as_expr(number)
        maker = value.owner
        key: Hashable = value
        if isinstance(maker, affine.Apply) and depth:
            return self.results(maker, depth - 1)[0]
        if isinstance(maker, tensor.Dim | memref.Dim):
            key = (maker.operands[0], self.of(maker.operands[1], 0))  # two ops may ask for one size
        return symbol(self._unknowns.setdefault(key, len(self._unknowns)))

    def results(self, op: Evaluating, depth: int = _DEEPEST_FORMULA) -> list[AffineExpr]:
        inputs = [self.of(value, depth) for value in op.inputs]
        count = op.map.dim_count
        return [result.substitute(inputs[:count], inputs[count:]) for result in op.map.results]
