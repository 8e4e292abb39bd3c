"""Loads and stores in which each lane has an index of its own."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.dialects.vector.dialect import require_mask, vector
from mlirlab.dialects.vector.lanes import read_lanes, write_lanes
from mlirlab.dialects.vector.loads import ALIGNED, MASKED_EXAMPLE, Access, Places
from mlirlab.dialects.vector.masks import Maskable
from mlirlab.ir import (
    MAY_FAIL,
    READS,
    WRITES,
    Array,
    Evaluator,
    FloatType,
    MemRefType,
    Operand,
    Result,
    Results,
    Shape,
    TensorType,
    Type,
    Value,
    VectorType,
    scalar_of,
)
from mlirlab.ir.types import row_major_strides
from mlirlab.rewrite import BufferBuilder, Bufferizable
from mlirlab.runtime import numerics
from mlirlab.runtime.footprints import Footprint, OperandValues
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run

_INDEXED = f"""{MASKED_EXAMPLE}
        %steps = arith.constant dense<[3, 100, 0, 1]> : vector<4xi32>"""


def _addresses(base: MemRef, indices: Sequence[Index], steps: Array) -> Index:
    """A step past the end of a row leads into the next, whatever lies between the two in memory."""
    if len(base.shape) < 2 or base.strides == row_major_strides(base.shape):
        return base.address(indices) + steps * (base.strides[-1] if base.strides else 1)
    moved: list[Index] = []
    for index, size in zip(indices[:0:-1], base.shape[:0:-1]):
        steps, within = np.divmod(index + steps, size)
        moved.insert(0, within)
    return base.address([indices[0] + steps, *moved])


class IndexedAccess(Access):
    """Each lane lies its own number of elements after the place that `indices` name."""

    steps: Operand[VectorType]
    mask: Operand[VectorType]
    value: Operand[VectorType]

    def verify(self) -> None:
        type, steps = self.value.type, self.steps.type
        self.verify_access(type)
        self.require(type.element == self.base.type.element, f"expected scalars in {self.base.type}")
        fits = steps.shape == type.shape and not isinstance(steps.element, FloatType)
        self.require(fits, f"expected an integer index for each lane of {type}, found {steps}")
        require_mask(self, self.mask, type.shape)

    def locator(self) -> Callable[[Array | MemRef, Sequence[Index], Array], Places]:
        signed = numerics.signed(scalar_of(self.steps.type))

        def locate(base: Array | MemRef, indices: Sequence[Index], steps: Array) -> Places:
            base = base if isinstance(base, MemRef) else MemRef.of(np.asarray(base))
            base.require_alive()
            return base.flat(), (_addresses(base, indices, signed(steps).astype(np.int64)),)

        return locate

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        lanes = given.indices(self.indices)
        if lanes:
            lanes[-1] = lanes[-1] + numerics.signed(scalar_of(self.steps.type))(given[self.steps]).astype(np.int64)
        return [Footprint(operand, lanes, given[self.mask] & given.active, crosses_rows=True)]


@vector.op("gather", Maskable.traits | MAY_FAIL)
class Gather(IndexedAccess, Maskable, Bufferizable):
    """Reads each lane from an index of its own. Lanes that are masked off are passed through."""

    syntax = (
        "$base[$indices] [$steps], $mask, $value attr-dict"
        " : type($base), type($steps), type($mask), type($value) into type($result)"
    )
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    example = f"""{_INDEXED}
        %v = vector.gather %buffer[%c2] [%steps], %mask, %row
            : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    """
    result: Result[VectorType]

    @property
    def mask_shape(self) -> Shape:
        return self.value.type.shape

    def infer(self) -> Type:
        return self.value.type

    def own_effects(self) -> int:
        return READS if isinstance(self.base.type, MemRefType) else super().own_effects()

    def read_operands(self) -> Sequence[Value]:
        return [self.base]

    def bufferize(self, build: BufferBuilder) -> None:
        self.update(base=build.row_major(self.base))  # its offsets count through the whole tensor

    def evaluator(self) -> Evaluator:
        locate = self.locator()

        def gather(
            run: Run,
            outer_mask: Array | None,
            base: Array | MemRef,
            indices: tuple[Index, ...],
            steps: Array,
            mask: Array,
            value: Array,
        ) -> Array | Poisoned:
            active = mask if outer_mask is None else mask & outer_mask
            return read_lanes(run, self, *locate(base, indices, steps), active, value)

        return gather


@vector.op("scatter", MAY_FAIL)
class Scatter(IndexedAccess):
    """Writes each lane where the mask is true to an index of its own. Of two at one index, the later stays."""

    syntax = (
        "$base[$indices] [$steps], $mask, $value attr-dict"
        " : type($base), type($steps), type($mask), type($value) Arrow($results)"
    )
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    example = f"""{_INDEXED}
        vector.scatter %buffer[%c2] [%steps], %mask, %row : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
    """
    outputs: Results[TensorType]

    def infer(self) -> list[Type]:
        return [self.base.type] if isinstance(self.base.type, TensorType) else []

    def own_effects(self) -> int:
        return 0 if self.results else WRITES

    def written_operands(self) -> Sequence[Value]:
        return [self.base]

    def semantics(self) -> Evaluator:
        locate = self.locator()

        def scatter(
            base: Array | MemRef, indices: tuple[Index, ...], steps: Array, mask: Array, value: Array
        ) -> list[Array | MemRef]:
            target = np.array(base, order="C") if self.results else base
            write_lanes(self, *locate(target, indices, steps), mask, value)
            return [target] if self.results else []

        return scatter
