"""Ops that read or write at computed positions."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Updating, Yield, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import (
    Array,
    Bool,
    IndexType,
    IntegerType,
    Ints,
    MayIgnoreContents,
    Region,
    Value,
    i1,
    index,
    shape_of,
)
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime import access
from mlirlab.runtime.footprints import Footprint, OperandValues
from mlirlab.runtime.values import ArrayBody
from mlirlab.runtime.whole_array import rounds_of

_Side = TypeVar("_Side")
_TABLE = """%table = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
    %where = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>"""


def _require_inside(places: Arrays, shape: tuple[int, ...]) -> None:
    outside = np.flatnonzero(access.outside(places, shape))
    if outside.size:
        place = [int(part[outside[0]]) for part in places]
        raise MLIRError(f"the index {place} is out of bounds for the shape {list(shape)}")


class _Indexed(Updating):
    """Pairs a batch of slices with places in a whole tensor. The ins end with the indices and perhaps a mask."""

    input_counts = (2, 3)
    dimension_map: Ints | None = None  # which dimension of the whole each index is for

    def sides(self, first: _Side, init: _Side) -> tuple[_Side, _Side]:
        """The slices and the whole."""
        raise NotImplementedError

    def batch_rank(self, slices: Sequence[int], indices: Sequence[int], whole: Sequence[int]) -> int:
        """Today a slice spans the dimensions that are not indexed. Until 2025 it could span more."""
        depth = len(self.dimension_map) if self.dimension_map is not None else indices[-1] if indices else 1
        for rank in (len(slices) - len(whole) + depth, len(indices) - 1):
            with_depth = shapes_agree(indices, [*slices[:rank], depth])
            fits = with_depth or (depth == 1 and shapes_agree(indices, slices[:rank]))
            if fits and 0 <= rank <= len(slices) <= rank + len(whole):
                return rank
        raise MLIRError(
            f"indices of shape {shape_text(indices)} cannot place slices of {shape_text(slices)} in {shape_text(whole)}"
        )

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        slices, whole = self.sides(inputs[0], inits[0])
        rank = self.batch_rank(slices, inputs[1], whole)
        dimensions = self.dimension_map or ()
        self.require(len(set(dimensions)) == len(dimensions), "dimension_map names a dimension twice")
        for dimension in dimensions:
            self.require_dimension(dimension, len(whole))
        for mask in inputs[2:]:
            require_agree(mask, slices[:rank], "the mask")

    def verify(self) -> None:
        super().verify()
        self.require(isinstance(self.elements[1], IntegerType | IndexType), "its indices must be integers")
        self.require(self.elements[0] == self.elements[-1], f"its out must hold {self.elements[0]}")

    def places(self, inputs: Arrays, init: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which elements of the slices the mask lets through, and the flat position of each in the whole."""
        first, indices, *mask = inputs
        slices, whole = (array.shape for array in self.sides(first, init))
        rank = self.batch_rank(slices, indices.shape, whole)
        batch = (*slices[:rank], *[1] * (len(slices) - rank))
        places: list[Array] = [np.zeros((), np.int64)] * (len(whole) - len(slices) + rank)
        places += np.indices(slices, sparse=True)[rank:]
        columns = np.moveaxis(indices, -1, 0) if indices.ndim > rank else [indices]
        for dimension, column in zip(self.dimension_map or range(len(whole)), columns):
            places[dimension] = places[dimension] + column.astype(np.int64).reshape(batch)
        chosen = np.broadcast_to(mask[0].reshape(batch) != 0 if mask else True, slices)
        places = [np.broadcast_to(part, slices)[chosen] for part in places]
        _require_inside(places, whole)
        return chosen, np.broadcast_to(np.ravel_multi_index(places, whole) if chosen.any() else 0, chosen.sum())

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, is_exact=False)]


class Scattering(_Indexed):
    unique_indices: Bool = True
    body: Region

    def sides(self, first: _Side, init: _Side) -> tuple[_Side, _Side]:
        return first, init

    def verify(self) -> None:
        super().verify()
        self.require_body([self.elements[0]] * 2, self.elements[:1])

    def compute(self, inputs: Arrays, inits: Arrays, combine: ArrayBody) -> Arrays:
        chosen, targets = self.places(inputs, inits[0])
        updates, result = inputs[0][chosen], inits[0].flatten()
        for now in rounds_of(targets):
            (result[targets[now]],) = combine(updates[now], result[targets[now]])
        return [result.reshape(inits[0].shape)]


@iree_linalg_ext.op("scatter")
class Scatter(Scattering):
    """Combines each update with the slice of its out that the indices name. The body takes the update first."""

    syntax = (
        f"attr-dict {{? dimension_map = $dimension_map ?}} unique_indices($unique_indices) {INS_OUTS} $body {RESULTS}"
    )
    other_syntax = (syntax.replace("{? dimension_map = $dimension_map ?}", "dimension_map($dimension_map)"),)
    example = f"""
    {_TABLE}
    %ones = arith.constant dense<1> : tensor<2xi32>
    %bumped = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
        ins(%ones, %where : tensor<2xi32>, tensor<2x1xi32>) outs(%table : tensor<3xi32>) {{
    ^bb0(%update: i32, %old: i32):
      %sum = arith.addi %update, %old : i32
      iree_linalg_ext.yield %sum : i32
    }} -> tensor<3xi32>
    """
    terminator = Yield


@iree_linalg_ext.op("gather")
class Gather(_Indexed, MayIgnoreContents):
    """The slices of its source that the indices name."""

    syntax = f"attr-dict dimension_map = $dimension_map {INS_OUTS} {RESULTS}"
    example = f"""
    {_TABLE}
    %empty = tensor.empty() : tensor<2xi32>
    %picked = iree_linalg_ext.gather dimension_map = [0]
        ins(%table, %where : tensor<3xi32>, tensor<2x1xi32>) outs(%empty : tensor<2xi32>) -> tensor<2xi32>
    """

    def sides(self, first: _Side, init: _Side) -> tuple[_Side, _Side]:
        return init, first

    def ignores_contents(self, value: Value) -> bool:
        return value not in self.inputs and len(self.inputs) == 2

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        chosen, sources = self.places(inputs, inits[0])
        result = inits[0].copy()
        result[chosen] = inputs[0].reshape(-1)[sources]
        return [result]


class _Mapping(Updating):
    syntax = f"attr-dict $inputs into $inits $body : type($inputs) into type($inits) {RESULTS}"
    terminator = Yield
    input_counts = (1,)
    body: Region

    @property
    def ranks(self) -> list[int]:
        return [len(shape_of(operand.type)) for operand in self.operands]

    def verify(self) -> None:
        super().verify()
        self.require(self.elements[0] == self.elements[1], f"its destination must hold {self.elements[0]}")

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, is_exact=False)]


def _shifted(op: str, last: str, last_type: str) -> str:
    return f"""
    %x = arith.constant dense<[1, 2]> : tensor<2xi32>
    %zeros = arith.constant dense<0> : tensor<3xi32>
    %shifted = iree_linalg_ext.{op} %x into %zeros {{
    ^bb0(%i: index):
      %c1 = arith.constant 1 : index
      %next = arith.addi %i, %c1 : index
      %last = arith.constant {last}
      iree_linalg_ext.yield %next, %last : index, {last_type}
    }} : tensor<2xi32> into tensor<3xi32> -> tensor<3xi32>
    """


@iree_linalg_ext.op("map_store", spellings=["iree_linalg_ext.map_scatter"])
class MapStore(_Mapping):
    """Puts each element where the body says: it yields an index, and whether to write at all."""

    example = _shifted("map_store", "true", "i1")

    def verify(self) -> None:
        super().verify()
        self.require_body([index] * self.ranks[0], [*[index] * self.ranks[1], i1])

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody) -> Arrays:
        (source,), result = inputs, inits[0].copy()
        *places, chosen = body(*np.indices(source.shape, np.int64, sparse=True))
        places = [part[chosen] for part in places]
        _require_inside(places, result.shape)
        result[None][(np.zeros(chosen.sum(), int), *places)] = source[chosen]  # the new axis lets a 0-d one be indexed
        return [result]


@iree_linalg_ext.op("map_load", spellings=["iree_linalg_ext.map_gather"])
class MapLoad(_Mapping, MayIgnoreContents):
    """Takes each element from where the body says: it yields an index, and the value to use out of bounds."""

    example = _shifted("map_load", "-1 : i32", "i32")

    def verify(self) -> None:
        super().verify()
        self.require_body([index] * self.ranks[1], [*[index] * self.ranks[0], self.elements[0]])

    def ignores_contents(self, value: Value) -> bool:
        return value not in self.inputs

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody) -> Arrays:
        (source,) = inputs
        *places, padding = body(*np.indices(inits[0].shape, np.int64, sparse=True))
        result = padding.copy()
        inside = ~np.broadcast_to(access.outside(places, source.shape), result.shape)
        result[inside] = source[tuple(part[inside] for part in places)]
        return [result]
