"""Reading and writing many slices at once, at coordinates that a tensor holds."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.tensor.dialect import tensor
from mlirlab.dialects.tensor.elements import MATRIX
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    Array,
    Evaluator,
    Flag,
    IndexType,
    IntegerType,
    Ints,
    Op,
    Operand,
    Result,
    TensorType,
    Type,
)
from mlirlab.runtime.interfaces import UpdatesDestination
from mlirlab.runtime.numerics import check_shape

_CORNERS = "%at = arith.constant dense<[[0, 0], [1, 2]]> : tensor<2x2xindex>"


SomeSize = TypeVar("SomeSize")  # a number, or for a pass a value


class Addressing(Op):
    """The last dimension of the indices holds a coordinate for each of `dims`."""

    dims: Ints
    unique: Flag = False

    def verify_slices(self, whole: TensorType, indices: TensorType, slices: TensorType) -> None:
        dims = list(self.dims)
        is_ordered = dims and dims == sorted(set(dims)) and dims[0] >= 0 and dims[-1] < whole.rank
        self.require(is_ordered, f"expected dimensions of {whole} in rising order, found {dims}")
        if indices.shape[-1:] != (len(dims),) or not isinstance(indices.element, IntegerType | IndexType):
            raise self.error(f"expected rows of {plural(len(dims), 'integer')} for the indices, found {indices}")
        full, reduced = (
            whole.with_shape(self.slices_shape(whole.shape, indices.shape, keep)) for keep in (True, False)
        )
        self.require(slices in (full, reduced), f"expected the slices to be {full} or {reduced}, found {slices}")

    def slices_shape(
        self, whole: Sequence[SomeSize], indices: Sequence[SomeSize], keep_units: bool
    ) -> tuple[SomeSize | int, ...]:
        sizes = [
            1 if axis in self.dims else size for axis, size in enumerate(whole) if keep_units or axis not in self.dims
        ]
        return (*indices[:-1], *sizes)

    def locate(self, whole: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """A view of `whole` with `dims` in front, and the index of the slices in it."""
        view = np.moveaxis(whole, self.dims, range(len(self.dims)))
        indices = indices.astype(np.int64)
        outside = ((indices < 0) | (indices >= view.shape[: len(self.dims)])).any(axis=-1)
        if outside.any():
            raise MLIRError(
                f"the index {indices[outside][0].tolist()} is out of bounds for "
                f"dimensions {list(self.dims)} of the shape {list(whole.shape)}"
            )
        return view, tuple(np.moveaxis(indices, -1, 0))


@tensor.op("gather", PURE | MAY_FAIL)
class Gather(Addressing):
    """The slices of the source at each of these coordinates."""

    syntax = "$source[$indices] gather_dims($dims) {? unique $unique ?} attr-dict : functional-type"
    example = f"""
        {MATRIX}
        {_CORNERS}
        %corners = tensor.gather %t[%at] gather_dims([0, 1]) : (tensor<2x3xi32>, tensor<2x2xindex>) -> tensor<2xi32>
    """
    ir_names = {"dims": "gather_dims"}
    source: Operand[TensorType]
    indices: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        self.verify_slices(self.source.type, self.indices.type, self.result.type)

    def semantics(self) -> Evaluator:
        keep_units = self.result.type.rank == self.indices.type.rank - 1 + self.source.type.rank

        def gather(source: np.ndarray, indices: np.ndarray) -> np.ndarray:
            shape = check_shape(self.slices_shape(source.shape, indices.shape, keep_units), source.dtype)
            view, at = self.locate(source, indices)
            return np.reshape(view[at], shape)

        return gather


@tensor.op("scatter", PURE | MAY_FAIL)
class Scatter(Addressing, UpdatesDestination):
    """A copy of the destination with the slice at each of these coordinates replaced. They must all differ."""

    syntax = "$source into $dest[$indices] scatter_dims($dims) {? unique $unique ?} attr-dict : functional-type"
    example = f"""
        {MATRIX}
        {_CORNERS}
        %zeros = arith.constant dense<0> : tensor<2xi32>
        %changed = tensor.scatter %zeros into %t[%at] scatter_dims([0, 1]) unique
            : (tensor<2xi32>, tensor<2x3xi32>, tensor<2x2xindex>) -> tensor<2x3xi32>
    """
    ir_names = {"dims": "scatter_dims"}
    source: Operand[TensorType]
    dest: Operand[TensorType]
    indices: Operand[TensorType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.dest.type

    def verify(self) -> None:
        self.require(self.unique, "it needs the keyword unique, which promises that no coordinates repeat")
        self.verify_slices(self.dest.type, self.indices.type, self.source.type)

    def semantics(self) -> Evaluator:
        def scatter(source: Array, dest: np.ndarray, indices: np.ndarray) -> np.ndarray:
            full, reduced = (self.slices_shape(dest.shape, indices.shape, keep) for keep in (True, False))
            if source.shape not in (full, reduced):
                raise MLIRError(f"the source has the shape {list(source.shape)}, but the slices have {list(reduced)}")
            rows = indices.reshape(-1, len(self.dims))
            if len(np.unique(rows, axis=0)) < len(rows):
                raise MLIRError("the coordinates are called unique, but some repeat")
            view, at = self.locate(dest, indices)
            view[at] = source.reshape(reduced)
            return dest

        return scatter
