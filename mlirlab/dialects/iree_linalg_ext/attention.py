"""Attention: `softmax(query @ key.T * scale + mask) @ value`, over whichever loops the indexing maps give."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Updating, Yield
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import (
    DYNAMIC,
    AffineMap,
    AnyAttr,
    Array,
    Bool,
    FloatType,
    Maps,
    MayIgnoreContents,
    Region,
    ShapedType,
    Value,
    shape_of,
)
from mlirlab.ir.affine import dim
from mlirlab.ir.attributes import Dictionary
from mlirlab.ir.iteration import loop_extents
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.structured import spread
from mlirlab.runtime.values import ArrayBody
from mlirlab.syntax import OpState

_SYNTAX = (
    f"Properties($indexing_maps, $decomposition_config, $transpose_v, $is_causal) {INS_OUTS} {{? $body ?}} {RESULTS}"
)


def _example(op: str, outs: str, more_maps: str = "") -> str:
    types = ", ".join(["tensor<2x2xf32>", *["tensor<2xf32>"] * outs.count(",")])
    maps = ", ".join(
        f"affine_map<(m, k, s, n) -> ({loops})>" for loops in f"m, k;s, k;s, n;;m, n{more_maps}".split(";")
    )
    return f"""
    %q = arith.constant dense<[[1.0, 0.0], [0.0, 1.0]]> : tensor<2x2xf32>
    %k = arith.constant dense<[[1.0, 2.0], [0.0, 1.0]]> : tensor<2x2xf32>
    %v = arith.constant dense<[[1.0, 2.0], [3.0, 5.0]]> : tensor<2x2xf32>
    %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
    %row = arith.constant dense<0.0> : tensor<2xf32>
    %scale = arith.constant 0.5 : f32
    %y:{outs.count(",") + 1} = iree_linalg_ext.{op} <indexing_maps = [{maps}]>
        ins(%q, %k, %v, %scale : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, f32) outs({outs} : {types}) {{
    ^bb0(%score: f32):
      iree_linalg_ext.yield %score : f32
    }} -> {types}
    """


def _contract(lhs: np.ndarray, rhs: np.ndarray, summed: Sequence[int]) -> np.ndarray:
    """`(lhs * rhs).sum(summed, keepdims=True)`, without making the product."""
    shape = [1 if axis in summed else size for axis, size in enumerate(np.broadcast_shapes(lhs.shape, rhs.shape))]
    left, right, kept = ([axis for axis, size in enumerate(s) if size != 1] for s in (lhs.shape, rhs.shape, shape))
    check_shape(shape, lhs.dtype)
    return np.einsum(lhs.squeeze(), left, rhs.squeeze(), right, kept, optimize=True).reshape(shape)


def _laid_out(spread_out: np.ndarray, map: AffineMap, like: np.ndarray) -> np.ndarray:
    """The inverse of `spread`."""
    result = np.empty(like.shape, like.dtype)
    spread(result, map, spread_out.shape)[...] = spread_out
    return result


class Attending(Updating, MayIgnoreContents):
    """Its ins are the query, key and value, then perhaps a scalar scale, then perhaps a mask."""

    input_counts: ClassVar[Sequence[int]] = (3, 4, 5)
    hidden_row_divisor = 0  # a row that the mask hides whole is zero divided by this
    is_causal: Bool = False  # a query sees no key that comes after it

    @property
    def tensors(self) -> list[int]:
        """The positions of the operands other than the scale."""
        return [k for k, operand in enumerate(self.operands) if isinstance(operand.type, ShapedType)]

    @property
    def is_value_transposed(self) -> bool:
        return False

    @property
    def maps(self) -> Sequence[AffineMap]:
        """One for each of `tensors`. By default all but the last two dimensions are the batch."""
        rank = len(shape_of(self.inputs[0].type))
        batch, (m, k, s, n) = range(rank - 2), range(rank - 2, rank + 2)
        value = (n, s) if self.is_value_transposed else (s, n)
        masks = [(m, s)] * (len(self.tensors) - len(self.inits) - 3)
        loops = [(m, k), (s, k), value, *masks, (m, n), (m,), (m,)][: len(self.tensors)]
        return [AffineMap.of(rank + 2, map(dim, (*batch, *last))) for last in loops]

    def default_scale(self, head_size: int) -> float:
        return 1 / math.sqrt(head_size or 1)

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require(self.tensors[:3] == [0, 1, 2], "its ins must start with a query, a key and a value")
        shapes, maps = [[*inputs, *inits][k] for k in self.tensors], list(self.maps)
        fits = [(len(m.results), m.dim_count) for m in maps] == [(len(shape), maps[0].dim_count) for shape in shapes]
        self.require(fits, "each operand needs a map with one result for each of its dimensions")
        self.require(all(map.is_projected_permutation for map in maps), "each map must only pick loops")
        if len(shapes) - len(inits) > 3:  # a mask may broadcast
            mask = [DYNAMIC if size == 1 else size for size in shapes[3]]
            shapes[3] = tuple(mask)
        loop_extents(maps, shapes)

    def verify(self) -> None:
        super().verify()
        floats = [*self.elements[:3], *self.elements[len(self.inputs) :]]
        self.require(all(isinstance(element, FloatType) for element in floats), "it works on floats")
        if self.regions and self.regions[0].blocks:
            score = [argument.type for argument in self.regions[0].args[:1]]
            self.require_body(score, score)

    def weighted(
        self, inputs: Arrays, inits: Arrays, body: ArrayBody | None, unit: float, floor: Array | float
    ) -> Arrays:
        """The weighted sum of the values, the greatest score and the sum of the weights, with an axis per loop.

        Scores are counted in `unit`s, and the weights are relative to the greatest score, or `floor` if that is more.
        """
        maps, arrays = self.maps, [[*inputs, *inits][k] for k in self.tensors]
        loops = [1] * maps[0].dim_count
        query, key, value, *masks = (spread(a, m, loops) for a, m in zip(arrays[: -len(inits)], maps))
        in_query, in_key, in_value, in_output = (set(maps[k].projected_dims) for k in (0, 1, 2, -len(inits)))
        head, sequence = tuple((in_query & in_key) - in_value - in_output), tuple((in_key & in_value) - in_output)
        dtype = np.float64 if query.dtype == np.float64 else np.float32
        is_scaled = len(arrays) < len(self.operands)
        scale = inputs[3] if is_scaled else self.default_scale(math.prod(query.shape[loop] for loop in head))
        scores = _contract(query.astype(dtype), key.astype(dtype), head) * dtype(scale)
        if body:
            scores = body(scores.astype(self.regions[0].args[0].type.dtype))[0].astype(dtype)
        visible = np.array(True)
        for mask in masks:
            if mask.dtype.kind in "biu":
                visible = mask != 0
            else:
                scores, visible = scores + mask.astype(dtype), mask != -np.inf
        if self.is_causal:  # with the default maps, whose last loops are m, k, s and n
            queries, _, keys, _ = scores.shape[-4:]
            visible = visible & np.tri(queries, keys, dtype=bool)[:, None, :, None]
        scores = np.where(visible, scores / dtype(unit), -np.inf)
        greatest = np.maximum(scores.max(sequence, keepdims=True, initial=-np.inf), floor)
        weights = np.exp((scores - np.where(greatest == -np.inf, 0, greatest)) * dtype(unit))
        value = value.astype(dtype)
        if visible.all() or np.isfinite(value).all():
            total = _contract(weights, value, sequence)
        else:  # a hidden NaN must not reach the result, as it would through 0 * NaN
            check_shape(np.broadcast_shapes(weights.shape, value.shape), value.dtype)
            total = np.where(visible, weights * value, 0).sum(sequence, keepdims=True)
        return total, greatest, weights.sum(sequence, keepdims=True)

    def ignores_contents(self, value: Value) -> bool:
        return value not in self.inputs and len(self.inits) == 1

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody | None = None) -> Arrays:
        total, _, weight = self.weighted(inputs, inits, body, 1, -np.inf)
        return [_laid_out(total / np.where(weight == 0, self.hidden_row_divisor, weight), self.maps[-1], inits[0])]


class _Mapped(Attending):
    syntax = _SYNTAX
    terminator = Yield
    indexing_maps: Maps | None = None
    decomposition_config: AnyAttr | None = None
    transpose_v: Bool = False
    body: Region

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        super().upgrade(state)
        state.regions = state.regions or [Region()]

    @property
    def is_value_transposed(self) -> bool:
        return self.transpose_v

    @property
    def maps(self) -> Sequence[AffineMap]:
        """The scale has had a map of its own only since late 2024."""
        given = self.indexing_maps
        if not given:
            return super().maps
        return [given[k] for k in self.tensors] if len(given) == len(self.operands) else given

    def refusal(self) -> str | None:
        return "is_causal is not supported with indexing_maps" if self.is_causal and self.indexing_maps else None

    def default_scale(self, head_size: int) -> float:
        """The op of 2023, which had no maps, did not scale."""
        return super().default_scale(head_size) if self.indexing_maps else 1


@iree_linalg_ext.op("attention")
class Attention(_Mapped):
    """Scaled dot-product attention. The body may change each score; a row that the mask hides whole gives NaN."""

    example = _example("attention", "%zeros")


@iree_linalg_ext.op("online_attention")
class OnlineAttention(_Mapped):
    """Attention over one more block of keys, as in flash attention. Its outs are the running output, greatest score
    and sum of weights; dividing the first by the last finishes it."""

    example = _example("online_attention", "%zeros, %row, %row", ";m;m")
    init_counts = (3,)

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody | None = None) -> Arrays:
        config = self.decomposition_config
        unit = math.log(2) if not isinstance(config, Dictionary) or config.get("use_exp2", True) else 1
        maps = self.maps[-3:]
        output, old_greatest, old_weight = (spread(a, m, [1] * m.dim_count) for a, m in zip(inits, maps))
        total, greatest, weight = self.weighted(inputs, inits, body, unit, old_greatest)
        decay = np.where(old_greatest == greatest, 1, np.exp((old_greatest - greatest) * unit))
        news = output * decay + total, greatest, old_weight * decay + weight
        return list(map(_laid_out, news, maps, inits))
