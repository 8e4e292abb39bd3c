"""Rules for sums of products, all of which become `dot_general`."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.attributes import DotDims
from mlirlab.frontends.tracing.dtypes import summing_dtype, tensor_type
from mlirlab.frontends.tracing.indexing import diagonal
from mlirlab.frontends.tracing.promotion import alike, broadcast_to
from mlirlab.frontends.tracing.reductions import reduce
from mlirlab.frontends.tracing.shapes import Axes
from mlirlab.frontends.tracing.tracer import Operand, Tracer, rule_for


def _dot_general(a: Tracer, b: Tracer, dims: DotDims) -> Tracer:
    """The result has the batch axes, then the rest of `a`'s, then the rest of `b`'s."""
    a_batch, b_batch, a_summed, b_summed = dims
    if [a.shape[dim] for dim in a_summed] != [b.shape[dim] for dim in b_summed]:
        raise MLIRError(f"arrays of shapes {a.shape} and {b.shape} differ in the sizes that their product sums over")
    shape = [a.shape[dim] for dim in a_batch]
    shape += [size for dim, size in enumerate(a.shape) if dim not in a_batch + a_summed]
    shape += [size for dim, size in enumerate(b.shape) if dim not in b_batch + b_summed]
    type = tensor_type(shape, summing_dtype(a.dtype))
    return a.emit(hlo.DotGeneral, a, b, dot_dimension_numbers=dims, type=type).astype(a.dtype)


@rule_for(np.tensordot)
def tensordot(a: Operand, b: Operand, axes: int | Sequence[Axes] = 2) -> Tracer:
    left, right = alike([a, b])
    left_axes, right_axes = axes if np.iterable(axes) else (range(-axes, 0), range(axes))  # type: ignore[operator, arg-type]
    summed = normalize_axis_tuple(left_axes, left.ndim), normalize_axis_tuple(right_axes, right.ndim)
    return _dot_general(left, right, DotDims((), (), *summed))


@rule_for(np.dot)
def dot(a: Operand, b: Operand) -> Tracer:
    left, right = alike([a, b])
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    return tensordot(left, right, (-1, max(right.ndim - 2, 0)))


@rule_for(np.outer)
def outer(a: Operand, b: Operand) -> Tracer:
    left, right = alike([a, b])
    return left.reshape(left.size, 1) * right.flatten()


@rule_for(np.matmul)
def matmul(a: Operand, b: Operand) -> Tracer:
    left, right = alike([a, b])
    if left.ndim == 0 or right.ndim == 0:
        raise MLIRError("a matrix product does not take a scalar", hint="use *")
    if left.ndim == 1 or right.ndim <= 2:
        return dot(left, right)
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = broadcast_to(left, batch + left.shape[-2:]), broadcast_to(right, batch + right.shape[-2:])
    batch_dims = tuple(range(len(batch)))
    return _dot_general(left, right, DotDims(batch_dims, batch_dims, (len(batch) + 1,), (len(batch),)))


class _Term(NamedTuple):
    """An operand of `einsum`, with a letter for each axis."""

    array: Tracer
    letters: str

    def axes(self, letters: Sequence[str]) -> tuple[int, ...]:
        return tuple(map(self.letters.index, letters))


@rule_for(np.einsum)
def einsum(subscripts: str, *operands: Operand, optimize: object = False) -> Tracer:
    """Operands are multiplied two at a time, from the left."""
    if not isinstance(subscripts, str):
        raise MLIRError('the tracer takes einsum\'s subscripts as a string, such as "ij,jk->ik"')
    arrays = alike(operands)
    dtype = arrays[0].dtype
    inputs, output = _spelled_out(subscripts.replace(" ", ""), [array.ndim for array in arrays])
    terms = [
        _without_repeats(_Term(array.astype(summing_dtype(dtype)), letters)) for array, letters in zip(arrays, inputs)
    ]
    product, *rest = _stretched(terms)
    while rest:
        factor = rest.pop(0)
        product = _multiplied(product, factor, needed=output + "".join(term.letters for term in rest))
    product = _summed(product, needed=output)
    return product.array.transpose(product.axes(output)).astype(dtype)


def _spelled_out(subscripts: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with unused ones in place of `...`."""
    written, arrow, output = subscripts.partition("->")
    inputs = written.split(",")
    np.einsum(subscripts, *(np.zeros((1,) * rank) for rank in ranks))  # for NumPy's objections
    counts = [rank - len(letters.replace("...", "")) for letters, rank in zip(inputs, ranks)]
    spare = "".join(letter for letter in ascii_letters if letter not in subscripts)[: max(counts)]
    if not arrow:
        uses = Counter(filter(str.isalpha, written))
        output = "..." + "".join(sorted(letter for letter in uses if uses[letter] == 1))
    inputs = [letters.replace("...", spare[len(spare) - count :]) for letters, count in zip(inputs, counts)]
    return inputs, output.replace("...", spare)


def _without_repeats(term: _Term) -> _Term:
    """A letter that stands twice, as in "ii", takes the diagonal."""
    array, letters = term
    for first, letter in enumerate(letters):
        if (second := letters.find(letter, first + 1)) > 0:
            if array.shape[first] != array.shape[second]:
                raise MLIRError(f"the axes named {letter} differ in size, in an operand of shape {array.shape}")
            rest = letters.replace(letter, "", 2)
            return _without_repeats(_Term(diagonal(array, 0, first, second), rest + letter))
    return term


def _stretched(terms: Sequence[_Term]) -> list[_Term]:
    """An axis of size 1 is broadcast to the size that its letter has elsewhere."""
    sizes: dict[str, int] = {}
    for array, letters in terms:
        for letter, size in zip(letters, array.shape):
            if size != 1 and sizes.setdefault(letter, size) != size:
                raise MLIRError(f"the axes named {letter} differ in size: {sizes[letter]} and {size}")
    return [
        _Term(broadcast_to(array, [sizes.get(letter, 1) for letter in letters]), letters) for array, letters in terms
    ]


def _summed(term: _Term, needed: str) -> _Term:
    unneeded = [letter for letter in term.letters if letter not in needed]
    if not unneeded:
        return term
    total = reduce(np.add, term.array, term.axes(unneeded), term.array.dtype)
    return _Term(total, "".join(letter for letter in term.letters if letter in needed))


def _multiplied(left: _Term, right: _Term, needed: str) -> _Term:
    left, right = _summed(left, needed + right.letters), _summed(right, needed + left.letters)
    shared = [letter for letter in left.letters if letter in right.letters]
    batch = [letter for letter in shared if letter in needed]
    summed = [letter for letter in shared if letter not in needed]
    dims = DotDims(left.axes(batch), right.axes(batch), left.axes(summed), right.axes(summed))
    free = [letter for letter in left.letters + right.letters if letter not in shared]
    return _Term(_dot_general(left.array, right.array, dims), "".join(batch + free))
