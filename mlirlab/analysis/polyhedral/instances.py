"""One execution of an access, in terms of variables: which executions there are, and which element each touches."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from mlirlab.analysis.polyhedral.accesses import Access, Loop
from mlirlab.analysis.polyhedral.systems import Case, System
from mlirlab.dialects import affine, memref
from mlirlab.dialects.families.shapes import grouped
from mlirlab.dialects.families.subscripts import AffineArithmetic, LoadOrStore
from mlirlab.ir import AffineExpr, AffineMap, IndexType, Region, Value
from mlirlab.ir.affine import as_expr, symbol
from mlirlab.rewrite import integer_of

Side = Literal["source", "target", "both"]
Variables = dict[tuple[Value, Side], int]
"""The number of the variable for each value. One that may differ between two executions has a variable for each."""

_LONGEST_CHAIN = 24  # ops of index arithmetic; what lies further back is an unknown


class Instance:
    """The source or the target of a dependence. Both are in the same iteration of the first `level` loops."""

    def __init__(self, access: Access, side: Side, level: int, variables: Variables) -> None:
        self.access, self.side, self.level, self.variables = access, side, level, variables
        self._counters = [loop.counter for loop in access.loops]
        self._expressions: dict[Value, AffineExpr] = {}
        self.has_unknowns = False  # whether it met a value that changes in a loop, in a way that is not affine

    def counter(self, depth: int) -> AffineExpr:
        return self.of(self._counters[depth])

    def depth_of(self, value: Value) -> int:
        """In how many of the loops it may change."""
        if value in self._counters:
            return self._counters.index(value) + 1
        return sum(loop.op.regions[0].defines(value) for loop in self.access.loops)

    def of(self, value: Value | int, chain: int = 0) -> AffineExpr:
        if not isinstance(value, Value):
            return as_expr(value)
        if value not in self._expressions:
            self._expressions[value] = self._expression(value, chain)
        return self._expressions[value]

    def _expression(self, value: Value, chain: int) -> AffineExpr:
        maker = value.owner
        if (number := integer_of(value)) is not None:
            return as_expr(number)
        if isinstance(maker, AffineArithmetic) and isinstance(value.type, IndexType) and chain < _LONGEST_CHAIN:
            expression = maker.as_affine([self.of(operand, chain + 1) for operand in maker.operands])
            if sum(1 for _ in expression.variables()) <= _LONGEST_CHAIN:  # products of products grow quickly
                return expression
        depth = self.depth_of(value)
        self.has_unknowns |= depth > 0 and value not in self._counters
        side: Side = "both" if depth <= self.level else self.side
        return symbol(self.variables.setdefault((value, side), len(self.variables)))

    def results(self, map: AffineMap, inputs: Sequence[Value]) -> list[AffineExpr]:
        return [as_expr(result) for result in map.evaluate([self.of(value) for value in inputs])]

    @cached_property
    def subscripts(self) -> list[AffineExpr] | None:
        """In the access's `buffer`. None if it may touch any element."""
        if not isinstance(self.access.op, LoadOrStore):
            return None
        reference = self.access.op.reference()
        indices = self.results(reference.map, reference.inputs)
        for view in self.access.views:
            if isinstance(view, memref.SubView):
                inside = dict(zip(view.kept_dims(view.result.type), indices))
                window = enumerate(zip(view.offsets, view.strides))
                indices = [self.of(start) + self.of(stride) * inside.get(axis, 0) for axis, (start, stride) in window]
        return indices

    @cached_property
    def iterations(self) -> System:
        """Those of its loops."""
        system = System()
        for loop in self.access.loops:
            system &= self._range_of(loop)
        return system

    @cached_property
    def executions(self) -> System:
        """The iterations in which its conditions hold."""
        system = self.iterations
        for branch in self.access.branches:
            system &= self._condition_of(branch)
        return system

    def _range_of(self, loop: Loop) -> System:
        counter, step = self.of(loop.counter), integer_of(loop.op.bounds()[loop.position].step or 1)
        starts, stops = self._bounds_of(loop)
        inside = System().where(*(counter - start for start in starts), *(stop - counter - 1 for stop in stops))
        if step is None or step < 1 or not starts or not stops:
            return inside._replace(is_exact=False)
        if step == 1:
            return inside
        # It counts from whichever start is the greatest.
        cases = (Case(((counter - start) % step,), tuple(start - other for other in starts)) for start in starts)
        return inside & System(tuple(cases))

    def _bounds_of(self, loop: Loop) -> tuple[Sequence[AffineExpr], Sequence[AffineExpr]]:
        op = loop.op
        if isinstance(op, affine.For):
            return self.results(op.lower_map, op.lower_inputs), self.results(op.upper_map, op.upper_inputs)
        if isinstance(op, affine.Parallel):
            lower, upper = (
                grouped(self.results(map, inputs), sizes) for map, inputs, sizes in op.bound_maps(op.inputs)
            )
            return lower[loop.position], upper[loop.position]
        bounds = op.bounds()[loop.position]
        if not isinstance(loop.counter.type, IndexType):  # a narrow counter may be compared as unsigned
            return [], []
        return self._extremes(bounds.lower, affine.Max), self._extremes(bounds.upper, affine.Min)

    def _extremes(self, bound: Value | int | None, picking: type[affine.Min | affine.Max]) -> list[AffineExpr]:
        if isinstance(bound, Value) and isinstance(bound.owner, picking):
            return self.results(bound.owner.map, bound.owner.inputs)
        return [] if bound is None else [self.of(bound)]

    def _condition_of(self, branch: Region) -> System:
        op = branch.parent_op
        if not isinstance(op, affine.If):
            return System(is_exact=False)
        rows = list(zip(self.results(op.condition.constraints, op.inputs), op.condition.is_equality))
        zeros = [expr for expr, is_equality in rows if is_equality]
        if branch is op.then_region:
            return System().where(*(expr for expr, is_equality in rows if not is_equality), zeros=zeros)
        failures = [-expr - 1 for expr, _ in rows] + [expr - 1 for expr in zeros]
        return System(tuple(Case((), (failure,)) for failure in failures))
