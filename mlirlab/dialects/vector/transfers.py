"""Moving a vector from or to a tensor or memref, with padding, masks, transposition and broadcasts."""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Self

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.dialects.families.shapes import require_indices
from mlirlab.dialects.vector.dialect import require_mask, vector
from mlirlab.dialects.vector.lanes import as_scalars, read_lanes, write_lanes
from mlirlab.dialects.vector.masks import Maskable
from mlirlab.ir import (
    MAY_FAIL,
    PASSES_POISON,
    READS,
    WRITES,
    AffineMap,
    Array,
    BoolList,
    Evaluator,
    IndexType,
    Map,
    MemRefType,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    Shape,
    TensorType,
    Type,
    Value,
    VectorType,
    element_of,
    shape_of,
)
from mlirlab.rewrite import Bufferizable, Builder
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues
from mlirlab.runtime.interfaces import MovesElements, UpdatesDestination
from mlirlab.runtime.memory import Index, MemRef
from mlirlab.runtime.poison import Poisoned, require_clean
from mlirlab.runtime.run import Run
from mlirlab.syntax import Directive, OpState, Parser, Printer

_SOURCE = """
        %t = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
        %c1 = arith.constant 1 : index"""


class TransferAttributes(Directive["Transfer"]):
    """The attribute dictionary, less a map and bounds that are the usual ones."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attributes.update(parser.dictionary())

    def print(self, printer: Printer, op: "Transfer") -> None:
        is_usual = op.permutation_map == op.usual_map and None not in op.permutation_map.plain_dims
        usual = {"permutation_map": is_usual, "in_bounds": not any(op.in_bounds)}
        printer.write(printer.dictionary(op, [name for name in usual if usual[name]]))


class Transfer(Maskable, MemoryAccess):
    """Result `k` of the map is the dimension of `base` along which vector dimension `k` runs, or 0 to broadcast.

    Lanes past the end are skipped, except along dimensions that `in_bounds` promises are inside.
    """

    traits = Maskable.traits | MAY_FAIL
    base: Operand[TensorType | MemRefType]
    indices: Operands[IndexType]
    mask: OptionalOperand[VectorType]
    in_bounds: BoolList = None  # type: ignore[assignment]
    permutation_map: Map = None  # type: ignore[assignment]

    @property
    def vector_type(self) -> VectorType:
        raise NotImplementedError

    @property
    def usual_map(self) -> AffineMap:
        """The vector runs along the last dimensions."""
        rank, count = len(shape_of(self.base.type)), self._moved_rank
        if rank == 0 and shape_of(self.vector_type) == (1,) and count:
            return AffineMap.of(0, [0])
        return AffineMap.projection(rank, range(max(rank - count, 0), rank))

    @property
    def _moved_rank(self) -> int:
        """The last dimensions of the vector are those of an element, if `base` holds vectors."""
        return len(shape_of(self.vector_type)) - len(shape_of(element_of(self.base.type)))

    @property
    def mask_shape(self) -> Shape:
        """A mask lies over `base`: it has no broadcast dimension, and is not transposed."""
        pairs = zip(self.permutation_map.plain_dims, self.vector_type.shape)
        sizes = {axis: size for axis, size in pairs if axis is not None}
        return tuple(sizes[axis] for axis in sorted(sizes)) or (1,)

    @property
    def is_in_memory_order(self) -> bool:
        """Whether it neither broadcasts nor transposes."""
        return self.permutation_map.plain_dims == tuple(sorted(self.permutation_map.projected_dims))

    @property
    def is_whole(self) -> bool:
        """Whether every lane takes part."""
        return all(self.in_bounds) and self.mask is None and not self.is_masked

    def rebuilt(self, build: Builder, type: VectorType, **changes: object) -> Self:
        """A transfer like this one, but for these fields, of a vector of that type."""
        types = [type] if isinstance(self, TransferRead) else None
        return build.insert(self.__class__(self.schema.contents(self) | changes, types, location=build.location))

    def complete(self) -> None:
        if self.permutation_map is None:
            self.permutation_map = self.usual_map
        if self.in_bounds is None:
            self.in_bounds = (False,) * len(self.permutation_map.results)

    def verify(self) -> None:
        base, type, map = self.base.type, self.vector_type, self.permutation_map
        require_indices(self, base, self.indices)
        holds = element_of(base.element) == type.element and type.shape[self._moved_rank :] == shape_of(base.element)
        self.require(holds, f"{type} does not hold elements of {base}")
        if (map.dim_count, map.symbol_count, len(map.results)) != (base.rank, 0, self._moved_rank):
            raise self.error(
                f"expected a map from {plural(base.rank, 'dimension')} to {self._moved_rank}, found {map}",
                hint="it has a dimension for each of the source's, and a result for each of the vector's",
            )
        moved = [result for result in map.results if result.terms or result.constant]
        picks = AffineMap.of(base.rank, moved).is_projected_permutation
        self.require(picks, f"each result of the map must be 0 or a dimension of its own, found {map}")
        count = len(map.results)
        self.require(len(self.in_bounds) == count, f"expected {plural(count, 'flag')} in in_bounds")
        if self.mask:
            self.require(not self.is_masked, "it has a mask already, so it cannot stand in a vector.mask")
            require_mask(self, self.mask, self.mask_shape)

    def refusal(self) -> str | None:
        holds_vectors = isinstance(self.base.type, TensorType) and isinstance(self.base.type.element, VectorType)
        return "tensors of vectors are not supported" if holds_vectors else None

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        mask = given[self.mask] if self.mask else None
        if self.is_masked:
            mask = given.active
        scalars = given.shape(operand) + shape_of(self.base.type.element)
        lanes, active = _Lanes(self).places(scalars, given.indices(self.indices), mask)
        return [Footprint(operand, lanes, active)]


class _Lanes:
    """Where the lanes of a transfer lie in its base, seen as scalars."""

    def __init__(self, op: Transfer) -> None:
        rank, lanes = op.base.type.rank, len(shape_of(op.base.type.element))
        self.shape = op.vector_type.shape
        self.dims = [*op.permutation_map.plain_dims, *range(rank, rank + lanes)]
        self.corner = (0,) * lanes
        moved = {dim: size for dim, size in zip(self.dims, self.shape) if dim is not None}
        self.sizes = [moved.get(dim, 1) for dim in range(rank + lanes)]
        self.may_overhang = [dim for dim, inside in zip(self.dims, op.in_bounds) if dim is not None and not inside]
        self.axes = [dim for dim in self.dims if dim is not None] + [d for d in range(rank + lanes) if d not in moved]
        self.mask_sizes = self.sizes[:rank] + [1] * lanes

    def in_vector_order(self, box: np.ndarray) -> np.ndarray:
        """A view of an array that lies over the base, with the vector's axes. Broadcast ones have length 1."""
        return box.transpose(self.axes).reshape([1 if dim is None else box.shape[dim] for dim in self.dims])

    def window(self, base: Array | MemRef, indices: Sequence[Index], writes: bool = False) -> np.ndarray | None:
        """A view of all lanes, if they are all inside."""
        if isinstance(base, MemRef) and not base.fits:
            return None
        box: list[slice] = []
        for start, size, extent in zip((*indices, *self.corner), self.sizes, base.shape):
            if not 0 <= start <= extent - size:
                return None
            box.append(slice(start, start + size))
        at: tuple[slice | EllipsisType, ...] = (*box, ...)
        if not isinstance(base, MemRef):
            return self.in_vector_order(np.asarray(base)[at])
        return self.in_vector_order(base.part_to_write(at) if writes else base.part_to_read(at))

    def places(self, base_shape: Shape, indices: Sequence[Index], mask: Array | None) -> tuple[list[Array], Array]:
        """The index of each lane, and whether it is active."""
        steps = map(self.in_vector_order, np.indices(self.sizes, sparse=True))
        at = [start + step for start, step in zip((*indices, *self.corner), steps)]
        active: Array | bool = True if mask is None else self.in_vector_order(mask.reshape(self.mask_sizes))
        for dim in self.may_overhang:
            active = active & (at[dim] < base_shape[dim])
        return at, np.broadcast_to(active, self.shape)


@vector.op("transfer_read")
class TransferRead(Transfer, MovesElements, Bufferizable):
    """Reads a vector from a tensor or memref. Lanes that are past the end, or masked off, get the padding."""

    syntax = "$base[$indices], $padding{? , $mask ?} TransferAttributes() : type($base), type($result)"
    example = f"""{_SOURCE}
        %pad = arith.constant 0.0 : f32
        %v = vector.transfer_read %t[%c1, %c1], %pad : tensor<2x3xf32>, vector<4xf32>
    """
    operand_order = ("base", "indices", "padding", "mask")
    padding: Operand
    result: Result[VectorType]

    @property
    def vector_type(self) -> VectorType:
        return self.result.type

    def own_effects(self) -> int:
        return READS if isinstance(self.base.type, MemRefType) else super().own_effects()

    def verify(self) -> None:
        super().verify()
        self.require_types([self.padding], [self.base.type.element], "the padding")

    def read_operands(self) -> Sequence[Value]:
        return [self.base]

    def evaluator(self) -> Evaluator:
        lanes, shape = _Lanes(self), self.vector_type.shape

        def read(
            run: Run,
            outer_mask: Array | None,
            base: Array | MemRef,
            indices: tuple[Index, ...],
            padding: Array,
            own_mask: Array | None,
        ) -> Array | Poisoned:
            base, mask = as_scalars(base), own_mask if outer_mask is None else outer_mask
            window = lanes.window(base, indices) if mask is None else None
            if window is None:
                return read_lanes(run, self, base, *lanes.places(base.shape, indices, mask), padding)
            window = window.copy() if isinstance(base, MemRef) else window
            return window if window.shape == shape else np.broadcast_to(window, shape)

        return read


@vector.op("transfer_write", PASSES_POISON)
class TransferWrite(Transfer, UpdatesDestination, Bufferizable):
    """Writes a vector into a memref, or into a copy of a tensor. It skips lanes past the end, or masked off."""

    syntax = "$value, $base[$indices]{? , $mask ?} TransferAttributes() : type($value), type($base)"
    example = f"""{_SOURCE}
        %zeros = arith.constant dense<0.0> : vector<4xf32>
        %changed = vector.transfer_write %zeros, %t[%c1, %c1] : vector<4xf32>, tensor<2x3xf32>
    """
    operand_order = ("value", "base", "indices", "mask")
    destination_field = "base"
    value: Operand[VectorType]
    outputs: Results[TensorType]

    @property
    def vector_type(self) -> VectorType:
        return self.value.type

    def infer(self) -> list[Type]:
        return [self.base.type] if isinstance(self.base.type, TensorType) else []

    def own_effects(self) -> int:
        return super().own_effects() if self.results else WRITES

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        return super().overwritten(is_overwritten) if self.results else ()

    def verify(self) -> None:
        super().verify()
        moves = None not in self.permutation_map.plain_dims or self.permutation_map == self.usual_map
        self.require(moves, f"a write cannot broadcast, but its map is {self.permutation_map}")

    def written_operands(self) -> Sequence[Value]:
        return [self.base]

    def evaluator(self) -> Evaluator:
        lanes, is_on_tensor = _Lanes(self), bool(self.results)

        def write(
            run: Run,
            outer_mask: Array | None,
            value: Array | Poisoned,
            base: Array | MemRef,
            indices: tuple[Index, ...],
            own_mask: Array | None,
        ) -> list[Array | MemRef]:
            require_clean([base, *indices, own_mask], "is used", self)
            target, mask = as_scalars(base), own_mask if outer_mask is None else outer_mask
            is_plain = mask is None and not isinstance(value, Poisoned)
            window = lanes.window(target, indices, writes=True) if is_plain else None
            if window is None:
                write_lanes(self, target, *lanes.places(target.shape, indices, mask), value)
            else:
                window[...] = value
            return [base] if is_on_tensor else []

        return write
