"""Builds one `linalg.generic` for each kernel that analysis/fusion.py plans."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from mlirlab.analysis.coordinates import Coordinate, Digit, Point
from mlirlab.analysis.fusion import Kernel, Member, comes_after, plan_fusion
from mlirlab.dialects import arith, linalg, tensor
from mlirlab.ir import (
    DYNAMIC,
    AffineExpr,
    AffineMap,
    Array,
    Block,
    DenseElements,
    Op,
    Region,
    ShapedType,
    Value,
    element_of,
    rewriter,
)
from mlirlab.ir.affine import as_expr, dim
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, erase_dead_ops


@compiler_pass("linalg-fuse-elementwise-ops")
def fuse_elementwise_ops(module: Op, journal: Journal) -> None:
    """Moves the body of each elementwise linalg op into the loops of its consumer.

    The tensor between them is then never stored. Fusion sees through transposes, broadcasts and reshapes, and
    turns fills and splat constants into scalars. A result that is needed twice is still computed once.
    """
    erase_dead_ops(module)
    plan = plan_fusion(module)
    for edge in plan.unfused:
        where = f" on line {edge.consumer.location.line}" if edge.consumer.location else ""
        journal.remark(edge.producer, f"not fused into {edge.consumer.name}{where}: {edge.reason}")
    for kernel in plan.kernels:
        for member in reversed(kernel.members[1:]):
            journal.match(member.op, "fuse_into_consumer", "The producer's body moves into the consumer's loops.")
    for kernel in reversed(plan.kernels):
        if len(kernel.members) > 1 or (kernel.members and _reads_splat(kernel.root)):
            _Fusion(kernel, journal).replace_root(plan.order)
    for op in plan.absorbed:  # the users that are left want only a shape
        for result, init in zip(op.results, op.operands[-len(op.results) :]):
            result.replace_with(init)
    erase_dead_ops(module)


def _splat_scalar(value: Value) -> Value | Array | None:
    """The value or the number that a tensor holds everywhere, if there is one."""
    owner = value.owner
    if isinstance(owner, arith.Constant) and isinstance(owner.value, DenseElements):
        return owner.value.splat
    return owner.scalar if isinstance(owner, tensor.Splat) else None


def _reads_splat(op: Op) -> bool:
    if not isinstance(op, linalg.Generic):
        return False
    return any(op.reads(position) and _splat_scalar(value) is not None for position, value in enumerate(op.inputs))


class _Loops:
    """The loops of the fused op: those of the root, each cut into pieces where a reshape calls for it."""

    def __init__(self, kernel: Kernel) -> None:
        self.pieces: list[Digit] = []
        for (whole,) in kernel.members[0].point:
            cuts = {stride for loop, stride in kernel.cuts if loop == whole.loop and 1 < stride < whole.size}
            bounds = [whole.size, *sorted(cuts, reverse=True), 1]
            self.pieces += [Digit(whole.loop, finer, coarser // finer) for coarser, finer in pairwise(bounds)]

    def of(self, coordinate: Coordinate) -> list[int]:
        """The loops that make up a coordinate, the most significant first."""
        return [
            position
            for digit in coordinate
            for position, piece in enumerate(self.pieces)
            if piece == digit or (piece.loop == digit.loop and digit.stride <= piece.stride < digit.stride * digit.size)
        ]

    def expr(self, coordinate: Coordinate) -> AffineExpr:
        total = as_expr(0)
        for loop in self.of(coordinate):
            total = total * self.pieces[loop].size + dim(loop)
        return total

    def access(self, map: AffineMap, point: Point) -> tuple[tuple[AffineExpr, ...], ...]:
        """For each dimension of an operand, its index; or several, if it must be split to have a loop for each."""

        def indices(result: AffineExpr) -> tuple[AffineExpr, ...]:
            if result.dim is None:
                return (result.substitute([self.expr(coordinate) for coordinate in point]),)
            return tuple(dim(loop) for loop in self.of(point[result.dim])) or (as_expr(0),)

        return tuple(indices(result) for result in map.results)


Access = tuple[Value, tuple[tuple[AffineExpr, ...], ...]]
"""A tensor, and what `_Loops.access` says of it."""


class _Fusion:
    def __init__(self, kernel: Kernel, journal: Journal) -> None:
        self.kernel, self.journal = kernel, journal
        self.root = kernel.members[0]
        self.loops = _Loops(kernel)
        self.build = Builder.before(kernel.root)
        self.body = Region([Block()])
        self.inside = self.build.at(self.body.entry)
        self.inputs: dict[Access, Value] = {}  # each has its argument of the body
        self.yielded: dict[Member, list[Value]] = {}

    def replace_root(self, order: dict[Op, int]) -> None:
        root, exports = self.root.op, self.kernel.exports[::-1]
        for member, index in exports:  # up to here, only its shape can be wanted
            result, init = member.op.results[index], member.op.inits[index]
            result.replace_with(init, where=lambda user: not comes_after(user, root, order))
        written = [*((self.root, index) for index in range(len(root.results))), *exports]
        outputs = [self._access(member, len(member.op.inputs) + index) for member, index in written]
        # The arguments for the outputs come last, and how many inputs there are is not known yet. So these stand in.
        totals = [Value(element_of(init.type)) for init, _ in outputs]
        for member in reversed(self.kernel.members):
            self._inline(member, totals)
        self.inside.op(linalg.Yield, [self.yielded[member][index] for member, index in written])
        self._bound_all_loops(outputs)
        for total in totals:
            total.replace_with(rewriter.add_argument(self.body.entry, total.type, "out"))
        fused = self._generic(outputs)
        for (member, index), (_, indices), value in zip(written, outputs, fused.results):
            old = member.op.results[index]
            if any(len(parts) > 1 for parts in indices):
                value = self.build(tensor.CollapseShape, value, reassociation=_groups(indices))
            value = tensor.cast(self.build, value, old.type)
            value.name = old.name if len(written) == 1 else None
            old.replace_with(value)

    def _access(self, member: Member, position: int) -> Access:
        return member.op.operands[position], self.loops.access(member.op.maps[position], member.point)

    def _inline(self, member: Member, totals: list[Value]) -> None:
        op = member.op
        mapping: dict[Value, Value] = {}
        for position, argument in enumerate(op.body.args):
            if position in member.sources:
                source, index = member.sources[position]
                mapping[argument] = self.yielded[source][index]
            elif member is self.root and position >= len(op.inputs):
                mapping[argument] = totals[position - len(op.inputs)]
            elif argument.users:
                mapping[argument] = self._element(member, position)
        self.yielded[member] = self.inside.inline(op.body, (), mapping)
        for index_op in op.index_ops():
            copy, place = mapping[index_op.result], self.loops.expr(member.point[index_op.dim])
            assert copy.defining_op, "the copy of a result is a result"
            value = linalg.index_at(Builder.before(copy.defining_op), place)
            rewriter.replace(copy.defining_op, [value])
            self.yielded[member] = [value if item is copy else item for item in self.yielded[member]]

    def _element(self, member: Member, position: int) -> Value:
        """What the body sees of an operand that comes from outside the kernel."""
        operand = member.op.operands[position]
        if not isinstance(operand.type, ShapedType):
            return operand
        scalar = _splat_scalar(operand)
        if scalar is None:
            return self._input(self._access(member, position), "in")
        self.journal.match(member.op, "fold_splat", "A tensor that holds one value everywhere becomes a scalar.")
        return scalar if isinstance(scalar, Value) else arith.constant(self.build, scalar, operand.type.element)

    def _input(self, access: Access, name: str) -> Value:
        """The body's argument for this access, which is added when it is first asked for."""
        if access not in self.inputs:
            self.inputs[access] = rewriter.add_argument(self.body.entry, element_of(access[0].type), name)
        return self.inputs[access]

    def _bound_all_loops(self, outputs: list[Access]) -> None:
        """A loop gets its length from an operand. If the last such one has fused away, an empty tensor stands in."""
        bound = {index.dim for _, indices in (*self.inputs, *outputs) for parts in indices for index in parts}
        for position, piece in enumerate(self.loops.pieces):
            if position not in bound:
                source, axis = self.root.op.loop_source(piece.loop)
                size = tensor.size_of(self.build, source, axis) if piece.size == DYNAMIC else piece.size
                ruler = tensor.empty(self.build, [size], element_of(source.type))
                self._input((ruler, ((dim(position),),)), "unused")

    def _generic(self, outputs: list[Access]) -> linalg.Generic:
        accesses, pieces, iterators = [*self.inputs, *outputs], self.loops.pieces, self.root.op.iterators
        operands = [self._expanded(*access) for access in accesses]
        fused = self.build.op(
            linalg.Generic,
            operands[: len(self.inputs)],
            operands[len(self.inputs) :],
            indexing_maps=[AffineMap.of(len(pieces), sum(indices, ())) for _, indices in accesses],
            iterator_types=[iterators[piece.loop] for piece in pieces],
            body=self.body,
        )
        linalg.copy_attributes(self.root.op, fused)
        return fused

    def _expanded(self, value: Value, indices: tuple[tuple[AffineExpr, ...], ...]) -> Value:
        if all(len(parts) == 1 for parts in indices):
            return value
        sizes: list[tensor.Size] = []
        type = value.type_as(ShapedType)
        shape = list(type.shape)
        for axis, parts in enumerate(indices):
            if len(parts) == 1:
                sizes.append(tensor.size_of(self.build, value, axis))
            else:
                piece_sizes = [self.loops.pieces[loop].size for index in parts for loop in index.dims]
                sizes += piece_sizes
                shape[axis] = math.prod(piece_sizes)
        value = tensor.cast(self.build, value, type.with_shape(shape))
        return self.build(tensor.ExpandShape, value, sizes, reassociation=_groups(indices))


def _groups(indices: Sequence[Sequence[AffineExpr]]) -> list[range]:
    return [range(start, end) for start, end in pairwise(accumulate(map(len, indices), initial=0))]
