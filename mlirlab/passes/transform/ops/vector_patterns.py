"""The sets of patterns on vectors that `transform.apply_patterns` can hold."""

from collections.abc import Sequence
from typing import Annotated

from mlirlab.dialects import vector
from mlirlab.ir import Bool, Enum, Int, i32
from mlirlab.passes.lower_vectors import accesses, contractions, masks, reductions, shapes, transfers, unit_dims
from mlirlab.passes.transform.base import PatternSetOp
from mlirlab.passes.transform.dialect import transform
from mlirlab.passes.transform.examples import OPAQUE_MATMUL, scheduling
from mlirlab.passes.vectorize import raising, relayouts
from mlirlab.passes.vectorize.scheduled import THROUGH_SLICES
from mlirlab.rewrite import Pattern

_STRATEGY = "{? lowering_strategy = $lowering_strategy ?} attr-dict"


class _VectorPatterns(PatternSetOp):
    example = scheduling(
        OPAQUE_MATMUL,
        """
        %g = transform.structured.vectorize_children_and_apply_patterns %f : (!op) -> !op
        transform.apply_patterns to %g { $OP } : !op
        """,
        f="func.func",
    )


@transform.op("apply_patterns.vector.reduction_to_contract")
class ReductionToContract(_VectorPatterns):
    """Turns a sum of products into `vector.contract`, which then absorbs broadcasts and transposes."""

    members = [*raising.TO_CONTRACT, *raising.SINKING]


@transform.op("apply_patterns.vector.fold_arith_extension")
class FoldArithExtension(_VectorPatterns):
    """Lets `vector.contract` widen its own factors."""

    members = [raising.absorb_extensions]


@transform.op("apply_patterns.vector.elementwise_to_vector")
class ElementwiseToVector(_VectorPatterns):
    """Turns a broadcast column times a broadcast row into `vector.outerproduct`."""

    members = [raising.find_outer_product]


@transform.op("apply_patterns.vector.sink_ops")
class SinkOps(_VectorPatterns):
    """Moves broadcasts and transposes after elementwise ops, and extracts before them."""

    members = raising.SINKING


@transform.op("apply_patterns.vector.sink_mem_ops")
class SinkMemOps(_VectorPatterns):
    """Loads only the part of a vector that is used, and stores a vector of one element as a scalar."""

    members = [raising.load_only_what_is_used, raising.store_scalar]


@transform.op("apply_patterns.vector.transfer_permutation_patterns")
class TransferPermutationPatterns(_VectorPatterns):
    """Turns the permutation map of a transfer into `vector.broadcast` and `vector.transpose`."""

    members = [transfers.lower_permutation_map]


@transform.op("apply_patterns.tensor.fold_tensor_subset_ops_into_vector_transfers")
class FoldSlicesIntoTransfers(_VectorPatterns):
    """Lets transfers reach through `tensor.extract_slice` and `tensor.insert_slice`."""

    members = THROUGH_SLICES


@transform.op("apply_patterns.linalg.pad_vectorization")
class PadVectorization(_VectorPatterns):
    """Lets a read of a padded tensor do the padding itself."""

    members = [relayouts.read_through_pad]


@transform.op("apply_patterns.vector.cast_away_vector_leading_one_dim")
class CastAwayLeadingOneDim(_VectorPatterns):
    """Drops leading dimensions of size 1 from transfers, elementwise ops and contractions."""

    members = [
        unit_dims.elementwise_squeezing(unit_dims.after_leading_ones),
        unit_dims.squeeze_leading_transfer,
        unit_dims.squeeze_contraction,
    ]


@transform.op("apply_patterns.vector.drop_unit_dims_with_shape_cast")
class DropUnitDims(_VectorPatterns):
    """Drops all dimensions of size 1 from elementwise ops and transposes."""

    members = [unit_dims.elementwise_squeezing(unit_dims.without_ones), unit_dims.squeeze_transpose]


@transform.op("apply_patterns.vector.rank_reducing_subview_patterns")
class RankReducingSubviews(_VectorPatterns):
    """Drops the dimensions of size 1 from a transfer and its memref."""

    members = [unit_dims.subview_squeezing(unit_dims.without_ones)]


@transform.op("apply_patterns.vector.drop_inner_most_unit_dims_from_xfer_ops")
class DropInnermostUnitDims(_VectorPatterns):
    """Drops the last dimensions from a transfer and its memref, if they have size 1."""

    members = [unit_dims.subview_squeezing(unit_dims.before_trailing_ones)]


@transform.op("apply_patterns.vector.lower_outerproduct")
class LowerOuterProduct(_VectorPatterns):
    """Turns `vector.outerproduct` into one `vector.fma` for each row."""

    members = [contractions.lower_outer_product]


@transform.op("apply_patterns.vector.lower_scan")
class LowerScan(_VectorPatterns):
    """Turns `vector.scan` into elementwise ops on slices."""

    members = [reductions.lower_scan]


@transform.op("apply_patterns.vector.lower_broadcast")
class LowerBroadcast(_VectorPatterns):
    """Leaves only broadcasts of a scalar to a 1-D vector."""

    members = [shapes.lower_broadcast]


@transform.op("apply_patterns.vector.lower_shape_cast")
class LowerShapeCast(_VectorPatterns):
    """Turns `vector.shape_cast` into extracts, shuffles and inserts."""

    members = [shapes.lower_shape_cast]


@transform.op("apply_patterns.vector.lower_bitcast")
class LowerBitCast(_VectorPatterns):
    """Leaves only 1-D `vector.bitcast`."""

    members = [shapes.unroll_into_rows._replace(roots=(vector.BitCast,))]


@transform.op("apply_patterns.vector.lower_interleave")
class LowerInterleave(_VectorPatterns):
    """Leaves only 1-D `vector.interleave` and `vector.deinterleave`."""

    members = [shapes.unroll_into_rows._replace(roots=(vector.Interleave, vector.Deinterleave))]


@transform.op("apply_patterns.vector.interleave_to_shuffle")
class InterleaveToShuffle(_VectorPatterns):
    """Turns a 1-D `vector.interleave` into `vector.shuffle`."""

    members = [shapes.interleave_by_shuffle]


@transform.op("apply_patterns.vector.unroll_from_elements")
class UnrollFromElements(_VectorPatterns):
    """Leaves only 1-D `vector.from_elements`."""

    members = [shapes.unroll_from_elements]


@transform.op("apply_patterns.vector.unroll_to_elements")
class UnrollToElements(_VectorPatterns):
    """Turns `vector.to_elements` into extracts."""

    members = [shapes.lower_to_elements]


@transform.op("apply_patterns.vector.lower_gather")
class LowerGather(_VectorPatterns):
    """Turns `vector.gather` into a conditional load for each lane."""

    members = [
        accesses.unroll_access._replace(roots=(vector.Gather,)),
        accesses.access_lane_by_lane._replace(roots=(vector.Gather,)),
    ]


@transform.op("apply_patterns.vector.lower_masked_transfers")
class LowerMaskedTransfers(_VectorPatterns):
    """Takes `vector.mask` off transfers and gathers, which get the mask as an operand."""

    members = [masks.move_mask_into_access]


@transform.op("apply_patterns.vector.lower_masks")
class LowerMasks(_VectorPatterns):
    """Leaves only 1-D `vector.create_mask`, and turns `vector.constant_mask` into a constant."""

    members = [masks.unroll_create_mask, masks.lower_constant_mask]


@transform.op("apply_patterns.vector.lower_create_mask")
class LowerCreateMask(_VectorPatterns):
    """The same as `lower_masks`."""

    members = LowerMasks.members


@transform.op("apply_patterns.vector.materialize_masks")
class MaterializeMasks(_VectorPatterns):
    """Turns a 1-D `vector.create_mask` into a comparison."""

    members = [masks.materialize_mask]


@transform.op("apply_patterns.vector.lower_contraction")
class LowerContraction(_VectorPatterns):
    """Turns `vector.contract` into outer products, dot products or (`parallelarith`) elementwise ops."""

    syntax = _STRATEGY
    lowering_strategy: Annotated[str, Enum("dot llvmintr outerproduct parallelarith", i32)] = "outerproduct"

    def patterns(self) -> Sequence[Pattern]:
        return [contractions.contraction_lowering(self.lowering_strategy)]


@transform.op("apply_patterns.vector.lower_multi_reduction")
class LowerMultiReduction(_VectorPatterns):
    """Turns `vector.multi_reduction` into elementwise ops on slices, or (`innerreduction`) into 1-D reductions."""

    syntax = _STRATEGY
    lowering_strategy: Annotated[str, Enum("innerparallel innerreduction", i32)] = "innerparallel"

    def patterns(self) -> Sequence[Pattern]:
        return [reductions.multi_reduction_lowering(self.lowering_strategy.removeprefix("inner"))]


@transform.op("apply_patterns.vector.lower_transpose")
class LowerTranspose(_VectorPatterns):
    """Turns `vector.transpose` into moves of single elements (`eltwise`), or with any other strategy into a shuffle."""

    syntax = _STRATEGY.replace("attr-dict", "{? avx2_lowering_strategy = $avx2_lowering_strategy ?} attr-dict")
    other_syntax = (f"avx2_lowering_strategy = $avx2_lowering_strategy {_STRATEGY}",)
    lowering_strategy: Annotated[str, Enum("eltwise llvmintr shuffle_1d shuffle_16x16", i32)] = "eltwise"
    avx2_lowering_strategy: Bool = False

    def patterns(self) -> Sequence[Pattern]:
        return [shapes.transpose_lowering(by_shuffle=self.lowering_strategy != "eltwise")]


@transform.op("apply_patterns.vector.lower_transfer")
class LowerTransfer(_VectorPatterns):
    """Turns a transfer of consecutive elements of a memref into a load or a store, with a mask if it needs one."""

    syntax = "{? max_transfer_rank = $max_transfer_rank ?} attr-dict"
    max_transfer_rank: Int = 1

    def patterns(self) -> Sequence[Pattern]:
        return [transfers.transfer_to_load_or_store(self.max_transfer_rank)]


@transform.op("apply_patterns.vector.transfer_to_scf")
class TransferToScf(_VectorPatterns):
    """The patterns of the pass `convert-vector-to-scf`."""

    syntax = "{? max_transfer_rank = $max_transfer_rank ?} {? full_unroll = $full_unroll ?} attr-dict"
    other_syntax = ("full_unroll = $full_unroll max_transfer_rank = $max_transfer_rank attr-dict",)
    max_transfer_rank: Int = 1
    full_unroll: Bool = False

    def patterns(self) -> Sequence[Pattern]:
        return [transfers.lower_permutation_map, transfers.transfer_unrolling(self.max_transfer_rank, self.full_unroll)]


@transform.op("apply_patterns.vector.split_transfer_full_partial")
class SplitTransferFullPartial(_VectorPatterns):
    """Gives a transfer that may run past the end a fast path for when it does not. Unlike in MLIR, the slow path is
    the transfer itself and needs no buffer. `force-in-bounds` only promises that no transfer runs past the end."""

    syntax = "{? split_transfer_strategy = $split_transfer_strategy ?} attr-dict"
    split_transfer_strategy: Annotated[str, Enum("none vector-transfer linalg-copy force-in-bounds", i32)] = (
        "linalg-copy"
    )

    def patterns(self) -> Sequence[Pattern]:
        if self.split_transfer_strategy == "force-in-bounds":
            return [transfers.force_in_bounds]
        return [] if self.split_transfer_strategy == "none" else [transfers.split_full_from_partial]
