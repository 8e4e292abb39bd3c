"""The sets of patterns for linalg, tensors, memrefs and loops."""

from collections.abc import Sequence

from mlirlab.dialects import linalg, tensor
from mlirlab.ir import Bool, Int, Op, Value
from mlirlab.passes import linalg_fold_unit_extent_dims as unit_dims
from mlirlab.passes.canonicalize import affine_maps, control_flow, sizes, tensors
from mlirlab.passes.one_shot_bufferize import destinations
from mlirlab.passes.restructure import bounds, buffers, subsets
from mlirlab.passes.transform.base import PatternSetOp
from mlirlab.passes.transform.dialect import transform
from mlirlab.passes.transform.examples import BUFFERS, TILE, on_matmul, scheduling
from mlirlab.passes.vectorize.scheduled import THROUGH_SLICES
from mlirlab.rewrite import Builder, Pattern, pattern, patterns_in
from mlirlab.rewrite.patterns import Replacement

_APPLY = "transform.apply_patterns to %f { $OP } : !op"


class _OnTensors(PatternSetOp):
    example = on_matmul(f"{TILE}\n{_APPLY}")


class _OnBuffers(PatternSetOp):
    example = scheduling(
        BUFFERS,
        f"""
        %tile, %i = transform.structured.tile_using_for %op tile_sizes [3] : (!op) -> (!op, !op)
        %loops = transform.structured.convert_to_loops %tile : (!op) -> !op
        {_APPLY}
        """,
        op="linalg.square",
        f="func.func",
    )


class _OnEmpties(_OnTensors):
    fold_single_use_only: Bool = False

    def patterns(self) -> Sequence[Pattern]:
        return list(map(_on_lone_uses, self.members)) if self.fold_single_use_only else self.members


def _on_lone_uses(original: Pattern) -> Pattern:
    def rewrite(op: Op, build: Builder) -> Replacement:
        return original.rewrite(op, build) if op.operands[0].use_count == 1 else None

    return original._replace(rewrite=rewrite)


@pattern
def decompose_one_tile(op: linalg.Pack | linalg.UnPack, build: Builder) -> Value | None:
    """Packing or unpacking one tile is a pad or a slice, and a transpose."""
    packed = (op.dest if isinstance(op, linalg.Pack) else op.source).type
    if not op.is_on_tensors or any(packed.shape[op.groups[axis][0]] != 1 for axis in op.inner_dims_pos):
        return None
    return tensor.cast(build, op.decompose(build), op.dest.type)


@transform.op("apply_patterns.linalg.tiling_canonicalization")
class TilingCanonicalization(_OnTensors):
    """Those of the canonicalization patterns that tidy index arithmetic, slices and loops."""

    members = patterns_in(affine_maps, sizes, tensors, control_flow)


@transform.op("apply_patterns.linalg.fold_unit_extent_dims_via_reshapes")
class FoldUnitDimsViaReshapes(_OnTensors):
    """Removes from each `linalg.generic` the loops that run once and the dimensions of size 1."""

    members = [unit_dims.drop_unit_loops, unit_dims.drop_unit_dims, subsets.reshape_empty, sizes.resolve_dim]


@transform.op("apply_patterns.linalg.fold_unit_extent_dims_via_slices")
class FoldUnitDimsViaSlices(_OnTensors):
    """The same. MLIR drops those dimensions by slices; mlirlab does so by reshapes here too."""

    members = FoldUnitDimsViaReshapes.members


@transform.op("apply_patterns.linalg.erase_unnecessary_inputs")
class EraseUnnecessaryInputs(_OnTensors):
    """Drops the inputs of a `linalg.generic` that it ignores or is given twice."""

    members = [tensors.drop_unread_inputs]


@transform.op("apply_patterns.linalg.decompose_pad")
class DecomposePad(_OnTensors):
    """Turns `tensor.pad` into a fill and an insertion."""

    members = [destinations.pad_to_insert]


@transform.op("apply_patterns.linalg.decompose_pack_unpack")
class DecomposePackUnpack(_OnTensors):
    """Takes apart each pack and unpack that has been tiled down to a single tile."""

    members = [decompose_one_tile]


@transform.op("apply_patterns.linalg.fold_pack_unpack_into_empty")
class FoldPackUnpackIntoEmpty(_OnEmpties):
    """Drops the packing and unpacking of empty tensors."""

    members = [subsets.relayout_empty]


@transform.op("apply_patterns.tensor.fold_tensor_empty")
class FoldTensorEmpty(_OnEmpties):
    """Turns slices and reshapes of empty tensors into empty tensors."""

    members = [subsets.reshape_empty]


@transform.op("apply_patterns.tensor.decompose_concat")
class DecomposeConcat(_OnTensors):
    """Turns `tensor.concat` into insertions."""

    members = [destinations.concat_to_inserts]


@transform.op("apply_patterns.tensor.merge_consecutive_insert_extract_slice")
class MergeConsecutiveSlices(_OnTensors):
    """Merges a slice of a slice, and an insertion of an insertion that left nothing of its destination."""

    members = [subsets.merge_extractions, subsets.merge_insertions]


@transform.op("apply_patterns.tensor.fold_tensor_subset_ops")
class FoldTensorSubsetOps(_OnTensors):
    """Merges insertions, and lets vector transfers reach through slices."""

    members = [subsets.merge_insertions, *THROUGH_SLICES]


@transform.op("apply_patterns.tensor.drop_redundant_insert_slice_rank_expansion")
class DropRankExpansion(_OnTensors):
    """Drops insertions that only add dimensions of size 1."""

    members = [subsets.drop_rank_expansion, subsets.merge_insertions]


@transform.op("apply_patterns.tensor.reassociative_reshape_folding")
class ReassociativeReshapeFolding(_OnTensors):
    """Folds into slices the reshapes that only add or drop dimensions of size 1."""

    members = [subsets.expand_slice, subsets.insert_unreshaped]


@transform.op("apply_patterns.scf.for_loop_canonicalization")
class ForLoopCanonicalization(_OnTensors):
    """Simplifies the minima and maxima that the bounds of loops settle, and the sizes of carried tensors."""

    members = [bounds.drop_unreached_limits, sizes.resolve_dim]


@transform.op("apply_patterns.memref.resolve_ranked_shaped_type_result_dims")
class ResolveResultDims(_OnTensors):
    """Asks for each size where it was first known."""

    members = [sizes.resolve_dim]


@transform.op("apply_patterns.memref.fold_memref_alias_ops")
class FoldMemrefAliasOps(_OnBuffers):
    """Lets loads, stores and subviews reach through subviews."""

    members = [subsets.fold_subview, subsets.merge_subviews]


@transform.op("apply_patterns.memref.expand_strided_metadata")
class ExpandStridedMetadata(_OnBuffers):
    """Spells out the offset and the strides of each subview."""

    members = [subsets.expand_subview]


@transform.op("apply_patterns.memref.alloc_to_alloca")
class AllocToAlloca(_OnBuffers):
    """Puts on the stack the buffers of a static shape that are freed in their block, below `size_limit` bytes."""

    syntax = "{? size_limit($size_limit) ?} attr-dict"
    size_limit: Int | None = None

    def patterns(self) -> Sequence[Pattern]:
        return [buffers.on_stack(self.size_limit)]
