"""Ops whose body says which of two elements comes first."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Updating, Yield, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import (
    DYNAMIC,
    Bool,
    Flag,
    IndexType,
    Int,
    MayIgnoreContents,
    Op,
    OptionalOperand,
    Region,
    Value,
    i1,
)
from mlirlab.ir.kinds import IntsKind
from mlirlab.runtime.values import ArrayBody
from mlirlab.runtime.whole_array import sorting_order
from mlirlab.syntax import OpState

GREATER = """{
    ^bb0(%a: f32, %b: f32):
      %first = arith.cmpf ogt, %a, %b : f32
      iree_linalg_ext.yield %first : i1
    }"""
_VALUES = "%x = arith.constant dense<[2.0, 9.0, 4.0]> : tensor<3xf32>"


def _best_of(op: str, shape: str) -> str:
    return f"""
    {_VALUES}
    %lowest = arith.constant dense<0xFF800000> : tensor<{shape}f32>
    %zeros = arith.constant dense<0> : tensor<{shape}i32>
    %values, %indices = iree_linalg_ext.{op} dimension(0) ins(%x : tensor<3xf32>)
        outs(%lowest, %zeros : tensor<{shape}f32>, tensor<{shape}i32>) {GREATER}
        -> tensor<{shape}f32>, tensor<{shape}i32>
    """


class _AlongDimension(Updating):
    terminator: ClassVar[type[Op]] = Yield
    dimension: Int
    body: Region

    def rows(self, arrays: Arrays) -> list[np.ndarray]:
        return [np.moveaxis(array, self.dimension, -1) for array in arrays]

    def picked(self, rows: Arrays, order: np.ndarray) -> list[np.ndarray]:
        return [np.moveaxis(np.take_along_axis(row, order, -1), -1, self.dimension) for row in rows]


class Sorting(_AlongDimension):
    init_counts = None

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require_dimension(self.dimension, len(inits[0]))
        for shape in (*inputs, *inits):
            require_agree(shape, inits[0], "every operand")

    def verify(self) -> None:
        super().verify()
        elements = self.elements[len(self.inputs) :]
        self.require(self.elements[: len(self.inputs)] in ([], elements), "its ins must be like its outs")
        self.require_body([element for element in elements for _ in range(2)], [i1])

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody) -> Arrays:
        rows = self.rows(inputs or inits)
        return self.picked(rows, sorting_order(rows, body))


@iree_linalg_ext.op("sort")
class Sort(Sorting, MayIgnoreContents):
    """Sorts its operands together along one dimension. Equal elements keep their order."""

    syntax = f"attr-dict dimension($dimension) {{? is_stable($is_stable) ?}} {INS_OUTS} $body {RESULTS}"
    example = f"""
    {_VALUES}
    %empty = tensor.empty() : tensor<3xf32>
    %descending = iree_linalg_ext.sort dimension(0)
        ins(%x : tensor<3xf32>) outs(%empty : tensor<3xf32>) {GREATER} -> tensor<3xf32>
    """
    is_stable: Bool = False

    def complete(self) -> None:
        if not self.inputs:  # until 2026 it sorted its outs in place
            self.update(inputs=self.inits)

    def ignores_contents(self, value: Value) -> bool:
        return value not in self.inputs


class _Selecting(_AlongDimension):
    """Takes values and perhaps their indices. The outs hold the best so far, and their indices."""

    input_counts = (1, 2)
    init_counts: ClassVar[Sequence[int]] = (2,)

    def verify(self) -> None:
        super().verify()
        element = self.elements[0]
        self.require(self.inits[0].type.element == element, f"its first out must hold {element}")
        self.require_body([element, element], [i1])


def _with_indices(rows: list[np.ndarray]) -> list[np.ndarray]:
    """The values and their indices. Where none are given, they count along each row."""
    return rows if len(rows) == 2 else [*rows, np.indices(rows[0].shape)[-1]]


class TopSelecting(_Selecting):
    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require_dimension(self.dimension, len(inputs[0]))
        require_agree(inputs[-1], inputs[0], "the indices")
        require_agree(inits[0], [DYNAMIC if d == self.dimension else n for d, n in enumerate(inputs[0])], "its outs")
        require_agree(inits[-1], inits[0], "its second out")

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody) -> Arrays:
        old, new = _with_indices(self.rows(inits)), _with_indices(self.rows(inputs))
        values, indices = (np.concatenate(pair, -1) for pair in zip(old, new))
        # Among equals the lower index wins.
        by_index = np.argsort(indices, kind="stable")
        values, indices = (np.take_along_axis(row, by_index, -1) for row in (values, indices))

        def precedes(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
            """A NaN that the body leaves unordered never displaces a number."""
            (forward,), (backward,) = body(first, second), body(second, first)
            return [forward | ((second != second) & (first == first) & ~backward)]

        return self.picked([values, indices], sorting_order([values], precedes)[..., : old[0].shape[-1]])


@iree_linalg_ext.op("topk")
class Topk(TopSelecting):
    """The first k elements along a dimension in the body's order, and their indices. The outs give k."""

    syntax = f"attr-dict dimension($dimension) {INS_OUTS} $body {RESULTS}"
    example = _best_of("topk", "2x")


@iree_linalg_ext.op("topk_v2")
class TopkV2(TopSelecting):
    """Like `topk`, but the indices are optional, and only `is_sorted` promises an order."""

    syntax = f"attr-dict dimension($dimension) {{? is_sorted $is_sorted ?}} {INS_OUTS} $body {RESULTS}"
    example = _best_of("topk_v2", "2x")
    init_counts = (1, 2)
    input_groups = 2
    is_sorted: Flag = False


@iree_linalg_ext.op("arg_compare")
class ArgCompare(_Selecting):
    """The first element along a dimension in the body's order, and its index: argmax, argmin and their kin."""

    syntax = (
        f"attr-dict dimension($dimension) {INS_OUTS}"
        f" {{? index_base($index_base : type($index_base)) ?}} $body {RESULTS}"
    )
    example = _best_of("arg_compare", "")
    index_base: OptionalOperand[IndexType]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        sizes = IntsKind(tuple).read(state.attributes.get("operandSegmentSizes", ()))
        if len(sizes) == 5:
            state.segments = (sum(sizes[:2]), sum(sizes[2:4]), sizes[4])

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require_dimension(self.dimension, len(inputs[0]))
        require_agree(inputs[-1], inputs[0], "the indices")
        for shape in inits:
            require_agree(shape, [size for d, size in enumerate(inputs[0]) if d != self.dimension], "its outs")

    def compute(self, inputs: Arrays, inits: Arrays, base: int | None, precedes: ArrayBody) -> Arrays:
        best, where = inits
        values, *given = (np.moveaxis(array, self.dimension, 0) for array in inputs)
        for value, position in zip(values, given[0] if given else np.arange(len(values)) + (base or 0)):
            (wins,) = precedes(value, best)
            best, where = np.where(wins, value, best), np.where(wins, position, where)
        return best, where
