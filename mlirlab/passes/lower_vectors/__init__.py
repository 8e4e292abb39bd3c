"""From vectors of any shape to those that a processor has. A *row* is a 1-D vector along the last dimension.

contractions.py   contract to outer products, and those to FMAs
reductions.py     multi_reduction and scan
shapes.py         broadcast, transpose, shape_cast, slices and interleaving
masks.py          vector.mask and create_mask
transfers.py      transfer_read and transfer_write
accesses.py       loads, stores, gathers and scatters
unit_dims.py      dimensions of size 1, which only a schedule asks to drop
"""

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Op
from mlirlab.passes.canonicalize import vector_moves
from mlirlab.passes.canonicalize.folding import fold_to_existing_value
from mlirlab.passes.lower_vectors import accesses, contractions, masks, reductions, shapes, transfers
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Journal, Pattern, apply_patterns, patterns_in

FOLDS = [fold_to_existing_value, *patterns_in(vector_moves)]


def _stages() -> list[list[Pattern]]:
    """Each stage builds only ops that a later one lowers, or that stay."""
    return [
        [masks.move_mask_into_access, contractions.contraction_lowering(), reductions.lower_scan],
        [reductions.multi_reduction_lowering(), transfers.lower_permutation_map],
        [contractions.lower_outer_product, masks.neutralize_masked_lanes],
        [transfers.unroll_strided_row, transfers.transfer_unrolling()],
        [transfers.transfer_to_load_or_store(), accesses.unroll_access, shapes.unroll_into_rows],
        [accesses.pack_by_indices, accesses.scalarize_strided_gather, shapes.select_dynamic_row],
        [masks.lower_constant_mask, masks.unroll_create_mask, masks.materialize_mask],
        [shapes.transpose_lowering(by_shuffle=False), shapes.interleave_by_shuffle, shapes.deinterleave_by_shuffles],
        [shapes.lower_shape_cast, shapes.lower_extract_slice, shapes.lower_insert_slice, shapes.lower_shuffle],
        [shapes.unroll_from_elements, shapes.lower_to_elements, shapes.lower_broadcast],
    ]


@compiler_pass("lower-vectors")
def lower_vectors(root: Op, journal: Journal) -> None:
    """After bufferization, leaves only the vector ops that LLVM has: elementwise ops, `fma`, `extract`, `insert`,
    `step` and `print`, and on one row `shuffle`, `from_elements`, `bitcast`, `reduction`, the broadcast of a scalar,
    and plain, masked and indexed loads and stores. A vector of more dimensions only holds rows."""
    for stage in _stages():
        # A sweep over all ops costs far more than asking whether a stage has work.
        roots = tuple(cls for pattern in stage for cls in pattern.roots)
        if any(isinstance(op, roots) for op in root.walk()):
            apply_patterns(root, [*FOLDS, *stage], journal)


@compiler_pass("lower-vector-mask")
def lower_vector_mask(root: Op, journal: Journal) -> None:
    """Takes `vector.mask` off transfers and gathers, which get the mask as an operand."""
    apply_patterns(root, [*FOLDS, masks.move_mask_into_access], journal)


@compiler_pass("lower-vector-multi-reduction")
def lower_vector_multi_reduction(root: Op, journal: Journal, lowering_strategy: str = "inner-parallel") -> None:
    """Turns `vector.multi_reduction` into elementwise ops on slices (`inner-parallel`), or into a `vector.reduction`
    for each element of the result (`inner-reduction`)."""
    if lowering_strategy not in ("inner-parallel", "inner-reduction"):
        raise MLIRError(
            f"there is no lowering strategy {lowering_strategy}", hint="use inner-parallel or inner-reduction"
        )
    apply_patterns(
        root, [*FOLDS, reductions.multi_reduction_lowering(lowering_strategy.removeprefix("inner-"))], journal
    )


@compiler_pass("convert-vector-to-scf")
def convert_vector_to_scf(
    root: Op, journal: Journal, full_unroll: bool = False, target_rank: int = 1, lower_tensors: bool = False
) -> None:
    """Turns each transfer on a memref into loops over transfers of `target-rank` dimensions, or with `full-unroll`
    into one such transfer after another. A row that is not consecutive in memory is moved element by element."""
    unroll = transfers.transfer_unrolling(target_rank, full_unroll, lower_tensors)
    apply_patterns(root, [*FOLDS, transfers.lower_permutation_map, unroll], journal)
