"""Each scalar of a body becomes a vector, with a lane for each iteration."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.dialects import arith, linalg, math, tensor, vector
from mlirlab.dialects.vector.building import Laid, broadcast, contract, mask_for, masked, where, zeros
from mlirlab.ir import (
    ELEMENTWISE,
    AffineMap,
    ConditionallySpeculatable,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    ShapedType,
    Type,
    Value,
    VectorType,
    element_of,
    i1,
    index,
    monoid_of,
    rewriter,
    shape_of,
)
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder, Decline, constant_of
from mlirlab.runtime.fast_paths import combiner_of


class Vectorization(NamedTuple):
    """How to vectorize."""

    sizes: Sequence[int] = ()  # of the vectors along each loop, with masks where a loop is shorter; or the loops' own
    contracts: bool = True  # whether a sum of products becomes a `vector.contract` at once
    nd_extract: bool = True  # whether a `tensor.extract` with several indices may become a gather


def vectorized(op: linalg.Structured, build: Builder, how: Vectorization) -> list[Value]:
    """The op's results. Each of its maps must have a `placement`."""
    lanes = _Lanes(op, build, how)
    outputs = [lanes.output(position) for position in range(len(op.inits))]
    writes = [lanes.write(len(op.inputs) + position, *output) for position, output in enumerate(outputs)]
    return [result for write in writes for result in write.results]


class Placement(NamedTuple):
    """Where a loop nest's tile lies in an operand."""

    starts: list[int]
    loops: list[int | None]  # the loop that runs along each dimension

    def map_for(self, loops: Sequence[int]) -> AffineMap:
        """The permutation map of a transfer whose vector runs along these loops."""
        return AffineMap.of(len(self.loops), (dim(self.loops.index(k)) if k in self.loops else 0 for k in loops))


def placement(map: AffineMap, extents: Sequence[int]) -> Placement | None:
    """None unless each index steps through consecutive elements with one loop of its own.

    A loop of length 1 is always 0, so with a window of 1 a convolution's `d0 + d2` is just `d0`.
    """
    alive = [0 if extent == 1 else dim(loop) for loop, extent in enumerate(extents)]
    indices = [index if index.dim is not None else index.substitute(alive) for index in map.results]
    loops = [(index - index.constant).dim for index in indices]
    if any(index.terms and (loop is None or loops.count(loop) > 1) for index, loop in zip(indices, loops)):
        return None
    return Placement([index.constant for index in indices], loops)


def _required_placement(map: AffineMap, extents: Sequence[int]) -> Placement:
    found = placement(map, extents)
    if found is None:
        raise Decline(f"{map} does not step through consecutive elements")
    return found


def is_arithmetic(op: Op) -> bool:
    """Whether MLIR lets it take vectors in place of scalars. Not every elementwise op can: a user's need not."""
    return op.has(ELEMENTWISE) and op.dialect in (arith.AddI.dialect, math.Exp.dialect)


def _require_lane_type(type: Type) -> None:
    if not (isinstance(type, FloatType | IndexType) or (isinstance(type, IntegerType) and not type.sign)):
        raise Decline(f"arith has no vectors of {type}")


def _scalar_operands(op: Op) -> Sequence[Value]:
    return op.indices if isinstance(op, tensor.Extract) else op.operands


class _Lanes:
    """Builds the vector for each value of the body, when it is first asked for."""

    def __init__(self, op: linalg.Structured, build: Builder, how: Vectorization) -> None:
        self.op, self.build, self.how = op, build, how
        self.extents = list(how.sizes) or op.extents
        self.lengths = op.iteration_domain(build)  # of the loops, which the vectors may exceed
        self.all_loops = tuple(range(op.loop_count))
        self.placements = [_required_placement(map, op.extents) for map in op.maps]
        self.values: dict[tuple[Value, tuple[int, ...]], Value] = {}
        self.uniform: dict[Value, Value] = {}  # the scalars that are the same in every iteration
        self.varying: set[Value] = set()
        for argument, operand in zip(op.body.args, op.operands):
            _require_lane_type(argument.type)
            if isinstance(operand.type, VectorType):
                raise Decline(f"{operand} is a vector already")
            if isinstance(operand.type, ShapedType):
                self.varying.add(argument)
            else:
                self.uniform[argument] = operand
        for inner in op.body.entry.ops[:-1]:
            self._classify(inner)

    def _classify(self, inner: Op) -> None:
        if inner.regions or inner.effects():
            raise Decline(f"its {inner.name} has no form on vectors")
        if not isinstance(inner, linalg.Index) and self.varying.isdisjoint(inner.operands):
            self.build.clone(inner, self.uniform)
            return
        if not (is_arithmetic(inner) or isinstance(inner, linalg.Index | tensor.Extract)):
            raise Decline(f"its {inner.name} has no form on vectors")
        if isinstance(inner, tensor.Extract) and len(inner.indices) > 1 and not self.how.nd_extract:
            raise Decline(f"its {inner.name} has several indices, which takes vectorize_nd_extract")
        for value in (*_scalar_operands(inner), *inner.results):
            _require_lane_type(value.type)
        self.varying.update(inner.results)

    def vector_type(self, element: Type, loops: Sequence[int]) -> VectorType:
        return VectorType(tuple(self.extents[loop] for loop in loops), element)

    def of(self, value: Value, loops: tuple[int, ...]) -> Value:
        """The value as a vector that runs along these loops, which must include all that it depends on."""
        pending = [value]
        while pending:  # not by recursion: a body may be long
            last = pending[-1]
            inputs = _scalar_operands(last.owner) if last in self.varying and isinstance(last.owner, Op) else ()
            if missing := [operand for operand in inputs if (operand, loops) not in self.values]:
                pending += reversed(missing)
                continue
            pending.pop()
            if (last, loops) not in self.values:
                self._build(last, loops)
        return self.values[value, loops]

    def _build(self, value: Value, loops: tuple[int, ...]) -> None:
        build, maker, type = self.build, value.owner, self.vector_type(value.type, loops)
        if value not in self.varying:
            self.values[value, loops] = build(vector.Broadcast, self.uniform.get(value, value), type=type)
        elif not isinstance(maker, Op):
            self.values[value, loops] = self._read(value.index, loops, type)
        elif isinstance(maker, linalg.Index):
            steps = build(vector.Step, type=self.vector_type(index, [maker.dim]))
            upright = [size if loop == maker.dim else 1 for loop, size in zip(loops, type.shape)]
            self.values[value, loops] = build(vector.Broadcast, self._shaped(steps, upright), type=type)
        elif isinstance(maker, tensor.Extract):
            self.values[value, loops] = self._gather(maker, loops, type)
        else:
            wide = build.clone(maker, {operand: self.values[operand, loops] for operand in maker.operands})
            if isinstance(maker, ConditionallySpeculatable) and not maker.is_speculatable(constant_of):
                self._keep_from_dividing_by_padding(wide, loops)
            for scalar, result in zip(maker.results, wide.results):
                rewriter.set_type(result, type.with_element(scalar.type))
                self.values[scalar, loops] = result

    def mask(self, loops: Sequence[int]) -> Value | None:
        return mask_for(self.build, [self.lengths[loop] for loop in loops], [self.extents[loop] for loop in loops])

    def _keep_from_dividing_by_padding(self, division: Op, loops: Sequence[int]) -> None:
        """The lanes that are masked off are still computed, and a processor traps on a zero there."""
        if mask := self.mask(loops):
            divisor = division.operands[1]
            division.set_operand(1, where(self.build, mask, divisor, arith.constant(self.build, 1, divisor.type)))
            self.build.insert(division)

    def _gather(self, extract: tensor.Extract, loops: tuple[int, ...], type: VectorType) -> Value:
        """Each lane's indices become one, which counts through the tensor in row-major order."""
        build, table = self.build, self.uniform.get(extract.operands[0], extract.operands[0])
        steps, *others = (self.values[operand, loops] for operand in extract.indices)
        for size, further in zip(tensor.sizes_of(build, table)[1:], others):
            row_length = broadcast(build, tensor.size_value(build, size), steps.type)
            steps = build(arith.AddI, build(arith.MulI, steps, row_length), further)
        mask = self.mask(loops) or arith.constant(build, True, type.with_element(i1))
        origin = [arith.constant(build, 0)] * len(extract.indices)
        return build(vector.Gather, table, origin, steps, mask, zeros(build, type))

    def _operand_mask(self, position: int) -> Value | None:
        return self.mask([loop for loop in self.placements[position].loops if loop is not None])

    def _read(self, position: int, loops: Sequence[int], type: VectorType) -> Value:
        padding = arith.constant(self.build, 0, type.element)
        source, map = self.op.operands[position], self.placements[position].map_for(loops)
        starts, inside, mask = self._starts(position), [True] * len(loops), self._operand_mask(position)
        read = self.build.op(
            vector.TransferRead, source, starts, padding, permutation_map=map, in_bounds=inside, type=type
        )
        return masked(self.build, mask, read).result

    def write(self, position: int, value: Value, loops: tuple[int, ...]) -> Op:
        value = self._shaped(value, [self.extents[loop] for loop in loops])
        dest, map = self.op.operands[position], self.placements[position].map_for(loops)
        starts, inside, mask = self._starts(position), [True] * len(loops), self._operand_mask(position)
        write = self.build.op(vector.TransferWrite, value, dest, starts, permutation_map=map, in_bounds=inside)
        return masked(self.build, mask, write)

    def _starts(self, position: int) -> list[Value]:
        return [arith.constant(self.build, start) for start in self.placements[position].starts]

    def _shaped(self, value: Value, shape: Sequence[int]) -> Value:
        """The same elements as a vector of this shape."""
        type = VectorType(tuple(shape), element_of(value.type))
        if value.type == type:
            return value
        if isinstance(value.type, VectorType):
            if shape:
                return self.build(vector.ShapeCast, value, type=type)
            value = self.build(vector.Extract, value, [0] * value.type.rank)
        return self.build(vector.Broadcast, value, type=type)

    def output(self, position: int) -> tuple[Value, tuple[int, ...]]:
        """The new contents of an output, and the loops that they run along."""
        accumulator, yielded = self.op.body.args[len(self.op.inputs) + position], self.op.body.yielded[position]
        kept = tuple(loop for loop in self.all_loops if loop in self.placements[accumulator.index].loops)
        reduced = [loop for loop in self.all_loops if loop not in kept]
        combiner = combiner_of(accumulator, yielded)
        monoid = monoid_of(combiner)
        if not (reduced and combiner and monoid and is_arithmetic(combiner)):
            if any((self.lengths[loop], self.extents[loop]) != (1, 1) for loop in reduced):
                raise Decline("its reduction is not one op that combines the output with a term")
            return self.of(yielded, self.all_loops), kept
        term = next(operand for operand in combiner.operands if operand is not accumulator)
        start = self.of(accumulator, kept)
        if not kept:
            start = self.build(vector.Extract, start, [])
        mask = self.mask(self.all_loops)
        if self.how.contracts and monoid.kind == "add" and (product := self._contraction(term, start, kept)):
            return masked(self.build, mask, product).result, kept
        terms = self.of(term, self.all_loops)
        if self.how.contracts and all(self.extents[loop] == 1 for loop in reduced) and kept and not mask:
            return self.build(type(combiner), start, self._shaped(terms, shape_of(start.type))), kept
        total = self.build.op(vector.MultiDimReduction, terms, start, kind=monoid.kind, reduction_dims=reduced)
        return masked(self.build, mask, total).result, kept

    def _contraction(self, term: Value, start: Value, kept: tuple[int, ...]) -> Op | None:
        """A sum of products, if each factor comes from one operand and both run along every reduction."""
        if not isinstance(term.owner, arith.MulF | arith.MulI) or term not in self.varying:
            return None
        factors = []
        for source in term.owner.operands:
            while isinstance(source.owner, arith.Cast):
                source = source.owner.operand
            if source.owner is not self.op.body.entry:
                return None
            factors.append(tuple(loop for loop in self.placements[source.index].loops if loop is not None))
        lhs, rhs = factors
        reduced = set(self.all_loops) - set(kept)
        if not (set(kept) <= {*lhs, *rhs} and reduced <= set(lhs) & set(rhs)):
            return None
        left, right = (Laid(self.of(factor, loops), loops) for factor, loops in zip(term.owner.operands, factors))
        return contract(self.build, left, right, Laid(start, kept))
