"""Ops whose body says which of two elements comes first."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Updating, Yield, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import DYNAMIC, Bool, Flag, IndexType, Int, Kernel, OptionalOperand, Region, i1
from mlirlab.ir.kinds import IntsKind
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


def _exchanges(count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batcher's sorting network. Each round compares disjoint pairs of positions, so it runs whole-array."""
    top = 1 << (count - 1).bit_length() >> 1 if count > 1 else 0
    for bit in (top >> shift for shift in range(top.bit_length())):
        span, wanted, distance = top, 0, bit
        while distance:
            low = np.flatnonzero(np.arange(count - distance) & bit == wanted)
            yield low, low + distance
            span, wanted, distance = span >> 1, bit, span - bit


def sorted_by(keys: Arrays, precedes: Kernel, tiebreak: np.ndarray, riders: Arrays = ()) -> list[np.ndarray]:
    """`keys` and `riders`, sorted along their first axis. `precedes` takes the pair from each key in turn."""
    columns = [np.array(column) for column in (tiebreak, *keys, *riders)]
    for low, high in _exchanges(len(tiebreak)):
        pairs = [(column[low], column[high]) for column in columns]
        compared = pairs[1 : 1 + len(keys)]
        (forward,) = precedes(*(item for pair in compared for item in pair))
        (backward,) = precedes(*(item for pair in compared for item in pair[::-1]))
        swap = np.where(forward == backward, pairs[0][0] > pairs[0][1], backward)
        for column, (first, second) in zip(columns, pairs):
            column[low], column[high] = np.where(swap, second, first), np.where(swap, first, second)
    return columns[1:]


def _positions(like: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.arange(len(like)).reshape(-1, *[1] * (like.ndim - 1)), like.shape)


class _AlongDimension(Updating):
    terminator = Yield
    dimension: Int
    body: Region

    def leading(self, arrays: Arrays) -> list[np.ndarray]:
        return [np.moveaxis(array, self.dimension, 0) for array in arrays]

    def restored(self, arrays: Arrays) -> list[np.ndarray]:
        return [np.moveaxis(array, 0, self.dimension) for array in arrays]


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

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        keys = self.leading(inputs or inits)
        return self.restored(sorted_by(keys, more[0], _positions(keys[0])))


@iree_linalg_ext.op("sort")
class Sort(Sorting):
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

    def fully_overwrites(self, value: Any) -> bool:
        return value not in self.inputs


class _Selecting(_AlongDimension):
    """Takes values and perhaps their indices. The outs hold the best so far, and their indices."""

    input_counts = (1, 2)
    init_counts = (2,)

    def verify(self) -> None:
        super().verify()
        element = self.elements[0]
        self.require(self.inits[0].type.element == element, f"its first out must hold {element}")
        self.require_body([element, element], [i1])


class TopSelecting(_Selecting):
    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require_dimension(self.dimension, len(inputs[0]))
        require_agree(inputs[-1], inputs[0], "the indices")
        require_agree(inits[0], [DYNAMIC if d == self.dimension else n for d, n in enumerate(inputs[0])], "its outs")
        require_agree(inits[-1], inits[0], "its second out")

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        (new, *given), (best, *known) = self.leading(inputs), self.leading(inits)
        values = np.concatenate([best, new])
        indices = np.concatenate([known[0] if known else _positions(best), given[0] if given else _positions(new)])
        # Among equals the lower index wins, and a NaN, which no comparison orders, loses.
        tiebreak = np.argsort(np.lexsort([indices, values != values], axis=0), axis=0)
        return self.restored([column[: len(best)] for column in sorted_by([values], more[0], tiebreak, [indices])])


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

    def compute(self, inputs: Arrays, inits: Arrays, *more: Any) -> Arrays:
        (values, *given), (best, where), (base, precedes) = self.leading(inputs), inits, more
        for value, position in zip(values, given[0] if given else np.arange(len(values)) + (base or 0)):
            (wins,) = precedes(value, best)
            best, where = np.where(wins, value, best), np.where(wins, position, where)
        return best, where
