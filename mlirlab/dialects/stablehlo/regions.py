"""Regions that work on scalars, and how they are run on whole arrays."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.stablehlo.arithmetic import COMPLEX, FLOAT, converter, kind_of
from mlirlab.dialects.stablehlo.choices import Compare, Select
from mlirlab.dialects.stablehlo.dialect import TensorOp, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.dialects.stablehlo.operators import And, Associative, Max, Min, Or
from mlirlab.ir import (
    CONSTANT,
    ENDS_ANY_FUNCTION,
    Array,
    Op,
    Region,
    TensorType,
    Type,
    Value,
    element_of,
)
from mlirlab.ir.types import scalar_of
from mlirlab.runtime.numerics import same, wrap
from mlirlab.runtime.values import ArrayBody
from mlirlab.runtime.whole_array import ScalarFunction, rounds_of

LONG_REDUCTION = 256  # below this many steps, the plain loop is quick enough
WIDE_ROW = 64  # with this many accumulators for each step, the plain loop beats `ufunc.accumulate`


@stablehlo.op("return", ENDS_ANY_FUNCTION)
class Return(Yielding):
    """Ends a region and gives its results."""

    example = with_samples("""
        %r = "stablehlo.if"(%true) ({
          stablehlo.return %one : tensor<f32>
        }, {
          stablehlo.return %zero : tensor<f32>
        }) : (tensor<i1>) -> tensor<f32>
    """)


class WithScalarRegions(TensorOp):
    terminator = Return

    def require_region(self, region: Region, inputs: Sequence[Type], outputs: Sequence[Type]) -> None:
        """`inputs` and `outputs` are element types."""
        self.require(region.blocks, "it needs a region to run")
        if not self.is_quantized:
            self.require_types(region.args, (TensorType((), type) for type in inputs), "the arguments of the region")
            require_yields(region, (TensorType((), type) for type in outputs))

    def accumulated(self, region: Region, count: int) -> list[Type]:
        """The element types in which a region combines `count` values with as many more."""
        found = len(region.args) if region.blocks else 0
        self.require(found == 2 * count, f"expected its region to take {2 * count} arguments, found {found}")
        return [element_of(arg.type) for arg in region.args[:count]]

    def require_combiner(self, region: Region, values: Sequence[Value]) -> None:
        """It may work in a wider type than that of the values."""
        elements = self.accumulated(region, len(values))
        self.require_region(region, elements * 2, elements)
        if self.is_quantized:
            return
        for value, argument in zip(values, region.args):
            narrow, wide = scalar_of(value.type), scalar_of(argument.type)
            widens = kind_of(narrow) == kind_of(wide) and narrow.width <= wide.width
            self.require(widens, f"its region works on {wide}, but {value} is {value.type}")


def lone_combiner(region: Region) -> Associative | None:
    """The op, if the region is just one associative and commutative op on its two arguments."""
    op = region.entry.first
    if not isinstance(op, Associative) or op.next is not region.entry.last:
        return None
    return op if region.yielded == op.results and set(op.operands) == set(region.args) else None


def _only_chooses(op: Op) -> bool:
    return op.has(CONSTANT) or isinstance(op, Compare | Select | And | Or | Max | Min | Return)


class Reducer(ScalarFunction):
    """A region that folds terms into accumulators."""

    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self.elements = [scalar_of(value.type) for value in region.yielded]
        op, kind = lone_combiner(region), kind_of(self.elements[0])
        # Such a region never rounds, so the grouping of its terms does not show. It is how argmax is written.
        self.regroups = all(map(_only_chooses, region.entry.ops))
        # NumPy's complex product, and its maximum and minimum of two zeros, are not StableHLO's.
        numpy_differs = kind == COMPLEX or (kind == FLOAT and self.regroups)
        self.ufunc = op.ufunc if op and not numpy_differs else None
        self.wrap = same if kind in (FLOAT, COMPLEX) else wrap(self.elements[0])

    def widened(self, arrays: Sequence[Array], values: Sequence[Value]) -> list[Array]:
        """The arrays of these values, in the region's own types."""
        return [converter(scalar_of(v.type), wide)(array) for array, v, wide in zip(arrays, values, self.elements)]

    def scan(self, ufunc: np.ufunc, start: Array, terms: Array) -> Array:
        """The start, then the accumulator after each term along the first axis."""
        rows = np.concatenate([np.broadcast_to(start, (1, *terms.shape[1:])), terms])
        return self.wrap(ufunc.accumulate(rows, dtype=rows.dtype))

    def fold(self, body: ArrayBody, starts: Sequence[Array], terms: Sequence[Array]) -> Sequence[Array]:
        """Combines along the first axis, in ascending order."""
        steps, *shape = terms[0].shape
        is_wide = terms[0][:1].size >= steps * WIDE_ROW
        if self.ufunc and not is_wide:
            return [self.scan(self.ufunc, starts[0], terms[0])[-1].copy()]
        while self.regroups and steps > LONG_REDUCTION and len(terms[0]) > 1:
            even = len(terms[0]) // 2 * 2
            pairs = self(body, *[term[0:even:2] for term in terms], *[term[1:even:2] for term in terms])
            terms = [np.concatenate([paired, term[even:]]) for paired, term in zip(pairs, terms)]
        accumulators = [np.broadcast_to(start, shape) for start in starts]
        for step in zip(*terms):
            accumulators = self(body, *accumulators, *step)
        return accumulators

    def scatter(self, body: ArrayBody, targets: Sequence[Array], places: Array, terms: Sequence[Array]) -> None:
        """Folds each term into its place in flat arrays. Terms for one place keep their order."""
        if self.ufunc:
            self.ufunc.at(targets[0], places, terms[0])
            targets[0][places] = self.wrap(targets[0][places])
            return
        for chosen in rounds_of(places):
            at = places[chosen]
            values = self(body, *[target[at] for target in targets], *[term[chosen] for term in terms])
            for target, value in zip(targets, values):
                target[at] = value
