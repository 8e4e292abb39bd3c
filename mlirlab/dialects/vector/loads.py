"""The loads and stores that a processor has. They work on addresses, so one may run on into the next row."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.dialects.families.shapes import require_indices
from mlirlab.dialects.vector.dialect import ROW, require_mask, vector
from mlirlab.dialects.vector.lanes import as_scalars, read_lanes, write_lanes
from mlirlab.ir import (
    DYNAMIC,
    PASSES_POISON,
    PURE,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Bool,
    Evaluator,
    IndexType,
    Int,
    MemRefType,
    Operand,
    Operands,
    Result,
    Shape,
    TensorType,
    Type,
    Value,
    VectorType,
    element_of,
    shape_of,
)
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime import access
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues, ViewLike
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.poison import Poisoned, require_clean
from mlirlab.runtime.run import Run

ALIGNED = "{? alignment = $alignment ?} attr-dict"  # as written after LLVM 22
_NONTEMPORAL = "{? alignment = $alignment ?} {? nontemporal = $nontemporal ?} attr-dict"
_BUFFER = f"""
        {ROW}
        %c2 = arith.constant 2 : index
        %buffer = memref.alloc() : memref<8xf32>
        vector.store %row, %buffer[%c2] : memref<8xf32>, vector<4xf32>"""
MASKED_EXAMPLE = f"""{_BUFFER}
        %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>"""

Places = tuple[Array | MemRef, tuple[Index]]
"""A flat buffer, and the address in it of each lane."""


class Access(MemoryAccess):
    """`indices` say where in `base` the first lane lies."""

    base: Operand[MemRefType | TensorType]
    indices: Operands[IndexType]
    alignment: Int | None = None

    def verify_access(self, type: VectorType) -> None:
        base = self.base.type
        require_indices(self, base, self.indices)
        if isinstance(base.element, VectorType):
            self.require(type == base.element, f"expected the vector to be an element of {base}, found {type}")
        else:
            self.require(type.element == base.element, f"{type} does not hold elements of {base}")


class Consecutive(Access):
    """The lanes lie side by side in a memref."""

    base: Operand[MemRefType]

    def verify_contiguous(self, type: VectorType) -> None:
        self.verify_access(type)
        base = self.base.type
        if type.size > 1 and type != base.element:
            self.require(type.rank <= max(base.rank, 1), f"{type} has more dimensions than {base}")
            packed = base.strided.strides[-1:] in ((), (1,), (DYNAMIC,))
            self.require(packed, f"the last stride of {base} must be 1", hint="vector.transfer_read takes any stride")

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        moved = self.results[0] if self.results else self.operands[0]
        lanes = lane_indices(self.base.type, given.indices(self.indices), shape_of(moved.type))
        return [Footprint(operand, lanes, crosses_rows=True)]


def lane_addresses(shape: Shape) -> Callable[[MemRef, Sequence[Index]], tuple[Array | MemRef, Index]]:
    """The function that gives the flat buffer of a memref, and where in it each lane of such a vector lies."""
    steps = np.indices(shape, sparse=True)[::-1]

    def locate(base: MemRef, indices: Sequence[Index]) -> tuple[Array | MemRef, Index]:
        base.require_alive()
        base = as_scalars(base)
        # From the last dimension outward. The last is consecutive, and those that the memref lacks stand still.
        strides = (1, *reversed(base.strides[:-1]), *[0] * len(shape))
        addresses = base.address(indices)
        for step, stride in zip(steps, strides):
            addresses = addresses + step * stride
        return base.flat(), addresses

    return locate


def lane_indices(base: MemRefType, first: Sequence[Index], shape: Shape) -> list[Index]:
    """The index of each lane of such a vector, which runs along the last dimensions of `base` seen as scalars."""
    indices = [*first, *[0] * len(shape_of(base.element))]
    for back, steps in zip(range(1, len(indices) + 1), reversed(np.indices(shape, sparse=True))):
        indices[-back] = indices[-back] + steps
    return indices


@vector.op("load", READS | USES_RUN)
class Load(Consecutive):
    """Reads consecutive elements of a memref."""

    syntax = "$base[$indices] attr-dict : type($base), type($result)"
    other_syntax = (syntax.replace("attr-dict", _NONTEMPORAL),)
    example = f"""{_BUFFER}
        %v = vector.load %buffer[%c2] : memref<8xf32>, vector<2xf32>
    """
    nontemporal: Bool = False
    result: Result[VectorType]

    def verify(self) -> None:
        self.verify_contiguous(self.result.type)

    def semantics(self) -> Evaluator:
        locate = lane_addresses(self.result.type.shape)

        def load(run: Run, base: MemRef, indices: tuple[Index, ...]) -> Array | Poisoned:
            buffer, addresses = locate(base, indices)
            return access.read(run, self, buffer, (addresses,))

        return load


@vector.op("store", WRITES)
class Store(Consecutive):
    """Writes consecutive elements of a memref."""

    syntax = "$value, $base[$indices] attr-dict : type($base), type($value)"
    other_syntax = (syntax.replace("attr-dict", _NONTEMPORAL),)
    example = _BUFFER
    operand_order = ("value",)
    value: Operand[VectorType]
    nontemporal: Bool = False

    def verify(self) -> None:
        self.verify_contiguous(self.value.type)

    def semantics(self) -> Evaluator:
        locate = lane_addresses(self.value.type.shape)

        def store(value: Array, base: MemRef, indices: tuple[Index, ...]) -> None:
            buffer, addresses = locate(base, indices)
            access.write(buffer, (addresses,), value)

        return store


class MaskedAccess(Consecutive):
    """`value` is what a store writes, or what a load gives in the lanes that are masked off."""

    packs = False  # whether the active lanes lie side by side in memory
    mask: Operand[VectorType]
    value: Operand[VectorType]

    def verify(self) -> None:
        self.verify_contiguous(self.value.type)
        require_mask(self, self.mask, self.value.type.shape)

    def locator(self) -> Callable[[MemRef, Sequence[Index], Array], Places]:
        locate = lane_addresses(self.value.type.shape)

        def masked(base: MemRef, indices: Sequence[Index], mask: Array) -> Places:
            buffer, addresses = locate(base, indices)
            if self.packs:  # each lane moves down by the number of inactive lanes before it
                addresses = addresses - np.cumsum(~mask, axis=-1)
            return buffer, (addresses,)

        return masked

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        mask = given[self.mask]
        lanes = lane_indices(self.base.type, given.indices(self.indices), mask.shape)
        if self.packs and lanes:
            lanes[-1] = lanes[-1] - np.cumsum(~mask, axis=-1)
        return [Footprint(operand, lanes, mask, crosses_rows=True)]


class MaskedRead(MaskedAccess):
    traits = READS | USES_RUN
    syntax = "$base[$indices], $mask, $value attr-dict : type($base), type($mask), type($value) into type($result)"
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    example = f"""{MASKED_EXAMPLE}
        %zeros = arith.constant dense<0.0> : vector<4xf32>
        %v = $OP %buffer[%c2], %mask, %zeros : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    """
    result: Result[VectorType]

    def infer(self) -> Type:
        return self.value.type

    def semantics(self) -> Evaluator:
        locate = self.locator()
        return lambda run, base, indices, mask, value: read_lanes(run, self, *locate(base, indices, mask), mask, value)


class MaskedWrite(MaskedAccess):
    traits = WRITES | PASSES_POISON
    syntax = "$base[$indices], $mask, $value attr-dict : type($base), type($mask), type($value)"
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    example = f"""{MASKED_EXAMPLE}
        %tens = arith.constant dense<[10.0, 20.0, 30.0, 40.0]> : vector<4xf32>
        $OP %buffer[%c2], %mask, %tens : memref<8xf32>, vector<4xi1>, vector<4xf32>
        %after = vector.load %buffer[%c2] : memref<8xf32>, vector<4xf32>
    """

    def semantics(self) -> Evaluator:
        locate = self.locator()

        def store(base: MemRef, indices: tuple[Index, ...], mask: Array, value: Array | Poisoned) -> None:
            require_clean([*indices, mask], "is used", self)
            write_lanes(self, *locate(base, indices, mask), mask, value)

        return store


@vector.op("maskedload")
class MaskedLoad(MaskedRead):
    """Reads the lanes where the mask is true; the others are passed through."""


@vector.op("maskedstore")
class MaskedStore(MaskedWrite):
    """Writes the lanes where the mask is true."""


@vector.op("expandload")
class ExpandLoad(MaskedRead):
    """Reads consecutive elements into the lanes where the mask is true."""

    packs = True


@vector.op("compressstore")
class CompressStore(MaskedWrite):
    """Writes the lanes where the mask is true, side by side."""

    packs = True


@vector.op("type_cast", PURE)
class TypeCast(ViewLike):
    """A view of a memref in which its last dimensions belong to the elements, which are vectors."""

    syntax = "$source attr-dict : type($source) to type($result)"
    example = f"""{_BUFFER}
        %whole = vector.type_cast %buffer : memref<8xf32> to memref<vector<8xf32>>
    """
    source: Operand[MemRefType]
    result: Result[MemRefType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        for type in (source, result):
            packed = type.is_static and type.strided == MemRefType(type.shape, type.element).strided
            self.require(packed, f"expected a static shape and no layout, found {type}")
        before, after = ((type.shape + shape_of(type.element), element_of(type.element)) for type in (source, result))
        self.require(before == after, f"{source} and {result} must have the same dimensions and scalars")

    def semantics(self) -> Evaluator:
        type = self.result.type

        def cast(source: MemRef) -> MemRef:
            elements = source.array.reshape(type.size, *shape_of(type.element))
            return MemRef(elements, 0, type.shape, row_major_strides(type.shape), source.allocation)

        return cast
