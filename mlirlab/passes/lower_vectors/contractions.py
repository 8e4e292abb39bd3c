"""`vector.contract` becomes outer products, dot products or elementwise ops, and an outer product becomes FMAs."""

import math
from collections.abc import Callable
from typing import NamedTuple

from mlirlab.dialects import arith, vector
from mlirlab.dialects.vector.building import (
    Laid,
    assembled,
    broadcast,
    combine,
    extract,
    from_rows,
    from_scalars,
    masked,
    rearranged,
    require_few_parts,
    reshaped,
    where,
)
from mlirlab.dialects.vector.origins import Position
from mlirlab.ir import FloatType, Value, VectorType, element_of, i1, scalar_of, shape_of
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.lower_vectors.masks import maskable_pattern
from mlirlab.rewrite import Builder, Pattern


class Product(NamedTuple):
    """A contraction, or what is left of one when some of its loops are unrolled."""

    lhs: Laid
    rhs: Laid
    acc: Laid
    mask: Laid | None
    kind: str
    extents: dict[int, int]  # of each loop, from the outermost

    @property
    def reduced(self) -> list[int]:
        return [loop for loop in self.extents if loop not in self.acc.loops]

    def steps(self, build: Builder, loop: int) -> list["Product"]:
        count = self.extents[loop]
        rest = {other: extent for other, extent in self.extents.items() if other != loop}
        operands = (operand.slices(build, loop, count) for operand in (self.lhs, self.rhs, self.acc))
        masks = self.mask.slices(build, loop, count) if self.mask else [None] * count
        return [Product(lhs, rhs, acc, mask, self.kind, rest) for lhs, rhs, acc, mask in zip(*operands, masks)]


Strategy = Callable[[Builder, Product], Value | None]


def contraction_lowering(strategy: str = "outerproduct") -> Pattern:
    """`strategy` is a key of `STRATEGIES`."""

    @maskable_pattern
    def lower_contraction(op: vector.Contraction, build: Builder, mask: Value | None) -> Value:
        """The loops of a contraction are unrolled, one by one, until the chosen strategy applies."""
        factors = (_widened(build, factor, op.acc) for factor in (op.lhs, op.rhs))
        lhs, rhs, acc = (Laid(value, map.projected_dims) for value, map in zip((*factors, op.acc), op.indexing_maps))
        extents = dict(enumerate(op.mask_shape))
        require_few_parts(build, math.prod(op.mask_shape) // max(shape_of(op.acc.type)[-1:] or op.mask_shape or [1]))
        laid_mask = Laid(mask, tuple(extents)) if mask else None
        return _lowered(build, Product(lhs, rhs, acc, laid_mask, op.kind, extents), STRATEGIES[strategy])

    return lower_contraction


def _widened(build: Builder, factor: Value, acc: Value) -> Value:
    source, target = scalar_of(factor.type), scalar_of(acc.type)
    if source == target:
        return factor
    type = VectorType(shape_of(factor.type), target)
    if isinstance(target, FloatType):
        return build(arith.ExtF if source.width < target.width else arith.TruncF, factor, type=type)
    widen = arith.ExtUI if is_unsigned(source) and source != i1 else arith.ExtSI
    return build(widen if source.width < target.width else arith.TruncI, factor, type=type)


def _lowered(build: Builder, product: Product, strategy: Strategy) -> Value:
    """Loops are unrolled in MLIR's order: batch loops, then those of the left factor, the right, and the reductions."""
    if result := strategy(build, product) or _by_slices(build, product):
        return result
    lhs, rhs, acc = product.lhs.loops, product.rhs.loops, product.acc.loops
    batch = [loop for loop in product.extents if loop in lhs and loop in rhs and loop in acc]
    if parallel := batch or [loop for loop in (*lhs, *rhs, *acc) if loop in acc]:
        order = (parallel[0], *(loop for loop in acc if loop != parallel[0]))
        parts = [_lowered(build, step, strategy) for step in product.steps(build, parallel[0])]
        type = VectorType(tuple(product.extents[loop] for loop in order), element_of(product.acc.value.type))
        return rearranged(build, assembled(build, type, 1, lambda at: parts[at[0]]), order, acc)
    if len(product.extents) == 1 and lhs == rhs:
        terms = combine(build, "mul", product.lhs.value, product.rhs.value)
        total = build.op(vector.Reduction, terms, product.acc.value, kind=product.kind)
        return masked(build, product.mask.value if product.mask else None, total).result
    if not product.extents:
        return _multiply_into(build, product, *(_scalar(build, side.value) for side in (product.lhs, product.rhs)))
    so_far = product.acc
    for step in product.steps(build, product.reduced[0]):
        so_far = so_far._replace(value=_lowered(build, step._replace(acc=so_far), strategy))
    return so_far.value


def _by_slices(build: Builder, product: Product) -> Value | None:
    """Masked vectorization leaves both factors broadcast along every loop. Then each step is one elementwise FMA."""
    acc, loops = product.acc.loops, set(product.extents)
    if not (product.mask and acc and product.reduced and loops == set(product.lhs.loops) == set(product.rhs.loops)):
        return None
    total = product.acc.value
    for step in product.steps(build, product.reduced[0]):
        step = step._replace(acc=Laid(total, acc))
        if step.reduced or not step.mask:
            total = _lowered(build, step, _by_slices)
        else:
            lhs, rhs, mask = (operand.along(build, acc) for operand in (step.lhs, step.rhs, step.mask))
            total = multiply_accumulate(build, product.kind, lhs, rhs, total, mask)
    return total


def _scalar(build: Builder, value: Value) -> Value:
    return extract(build, value, ()) if isinstance(value.type, VectorType) else value


def _multiply_into(build: Builder, product: Product, lhs: Value, rhs: Value) -> Value:
    mask = product.mask.value if product.mask else None
    return multiply_accumulate(build, product.kind, lhs, rhs, product.acc.value, mask)


def _matrix_factors(product: Product) -> tuple[Laid, Laid] | None:
    """For a matmul or a matrix times a vector: the factor that holds the result's first loop, and the other."""
    acc, reduced = product.acc.loops, product.reduced
    if len(reduced) != 1 or len(acc) not in (1, 2):
        return None
    if len(acc) == 2 and list(product.extents)[-1] != reduced[0]:  # as in MLIR, which has no other case
        return None
    for first, second in ((product.lhs, product.rhs), (product.rhs, product.lhs)):
        if set(first.loops) == {acc[0], *reduced} and set(second.loops) == {*acc[1:], *reduced}:
            return first, second
    return None


def _by_outer_products(build: Builder, product: Product) -> Value | None:
    """One outer product for each step of the reduction."""
    factors = _matrix_factors(product)
    if factors is None:
        return None
    total = product.acc.value
    for step in product._replace(lhs=factors[0], rhs=factors[1]).steps(build, product.reduced[0]):
        mask = step.mask.along(build, product.acc.loops) if step.mask else None
        update = build.op(vector.OuterProduct, step.lhs.value, step.rhs.value, total, kind=product.kind)
        total = masked(build, mask, update).result
    return total


def _by_dot_products(build: Builder, product: Product) -> Value | None:
    """One multiplication and one horizontal reduction for each element of the result."""
    factors = _matrix_factors(product)
    if factors is None or product.mask:
        return None
    acc, reduced = product.acc, product.reduced
    first = factors[0].along(build, (acc.loops[0], *reduced))
    second = factors[1].along(build, (*acc.loops[1:], *reduced))

    def dot(position: Position) -> Value:
        terms = combine(build, "mul", extract(build, first, position[:1]), extract(build, second, position[1:]))
        return build(vector.Reduction, terms, extract(build, acc.value, position), kind=product.kind)

    return from_scalars(build, acc.value.type_as(VectorType), dot)


def _by_elementwise_ops(build: Builder, product: Product) -> Value | None:
    """Where every reduction has one step, the factors are broadcast to the result's shape and multiplied."""
    acc, extents = product.acc, product.extents
    if product.mask or not acc.loops or any(extents[loop] > 1 for loop in product.reduced):
        return None

    def spread(factor: Laid) -> Value:
        own = [loop for loop in factor.loops if loop in acc.loops]
        order = [*(loop for loop in acc.loops if loop not in own), *own]
        squeezed = reshaped(build, factor.value, [extents[loop] for loop in own])
        type = VectorType(tuple(extents[loop] for loop in order), element_of(squeezed.type))
        return rearranged(build, broadcast(build, squeezed, type), order, acc.loops)

    return _multiply_into(build, product, spread(product.lhs), spread(product.rhs))


STRATEGIES: dict[str, Strategy] = {
    "outerproduct": _by_outer_products,
    "dot": _by_dot_products,
    "parallelarith": _by_elementwise_ops,
    "llvmintr": lambda build, product: None,  # MLIR leaves that to a later pass, and here unrolls every loop
}


def multiply_accumulate(
    build: Builder, kind: str, lhs: Value, rhs: Value, acc: Value | None, mask: Value | None
) -> Value:
    if acc is None:
        return combine(build, "mul", lhs, rhs)
    if kind == "add" and isinstance(acc.type, VectorType) and isinstance(acc.type.element, FloatType):
        return where(build, mask, build(vector.FMA, lhs, rhs, acc), acc)
    return where(build, mask, combine(build, kind, combine(build, "mul", lhs, rhs), acc), acc)


@maskable_pattern
def lower_outer_product(op: vector.OuterProduct, build: Builder, mask: Value | None) -> Value:
    """Each row is one element of the left vector, broadcast, times the right vector: one FMA."""
    if not isinstance(op.rhs.type, VectorType):
        return multiply_accumulate(build, op.kind, op.lhs, broadcast(build, op.rhs, op.lhs.type), op.acc, mask)

    def row_at(position: Position) -> Value:
        factor = broadcast(build, extract(build, op.lhs, position), op.rhs.type)
        acc, lanes = (extract(build, whole, position) if whole else None for whole in (op.acc, mask))
        return multiply_accumulate(build, op.kind, factor, op.rhs, acc, lanes)

    return from_rows(build, op.result.type, row_at)
