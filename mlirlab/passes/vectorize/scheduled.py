"""Vectorization as a schedule asks for it: of one op, perhaps with masks, or of all in a function."""

from collections.abc import Sequence

from mlirlab.analysis.dependences import has_overlap
from mlirlab.dialects import affine, arith, cf, linalg, memref, tensor, vector
from mlirlab.dialects.linalg.sliding import Sliding
from mlirlab.ir import Op, Value
from mlirlab.passes.canonicalize import vectors
from mlirlab.passes.common.greedy import apply_and_fold
from mlirlab.passes.lower_affine import lower_map
from mlirlab.passes.restructure.bounds import largest
from mlirlab.passes.vectorize import raising, relayouts
from mlirlab.passes.vectorize.convolutions import vectorized_convolution
from mlirlab.passes.vectorize.lanes import Vectorization, vectorized
from mlirlab.passes.vectorize.sizes import vector_sizes
from mlirlab.rewrite import Builder, Decline, Journal, Pattern, apply_patterns, pattern, replace


def _vector_form(op: Op, build: Builder, how: Vectorization) -> list[Value]:
    match op:
        case Sliding():
            _require_no_overlap(op)
            return vectorized_convolution(op, build, how.sizes)
        case linalg.Structured():
            _require_no_overlap(op)
            vector_sizes(how.sizes, op.extents)
            for map in op.maps:
                if any(index.dim is None and index.terms for index in map.results):
                    raise Decline(f"each index must be a loop or a constant, unlike in {map}")
            if any(isinstance(inner, affine.Apply) for inner in op.body.walk()):
                apply_patterns(op, [lower_map])
            return vectorized(op, build, how)
        case tensor.Pad():
            return relayouts.vectorized_pad(op, build, how.sizes)
        case linalg.Pack():
            return relayouts.vectorized_pack(op, build, how.sizes)
        case linalg.UnPack():
            return relayouts.vectorized_unpack(op, build, how.sizes)
        case tensor.InsertSlice():
            return relayouts.vectorized_insert_slice(op, build, how.sizes)
    raise Decline(f"it applies to a linalg op, tensor.pad or tensor.insert_slice, not to {op.name}")


def _require_no_overlap(op: linalg.Structured) -> None:
    if has_overlap(op):
        raise Decline("an iteration may read what another writes")


def vectorize_op(op: Op, how: Vectorization, journal: Journal) -> None:
    """Replace the op, or raise Decline."""
    build = Builder.before(op)
    try:
        results = _vector_form(op, build, how)
    except Decline:
        build.undo()
        raise
    masks = [made for made in build.built if isinstance(made, vector.CreateMask)]
    if _assert_sizes_fit(masks):
        journal.remark(op, f"it is only right if its sizes never exceed {list(how.sizes)}, so it asserts that")
    replace(op, results)


def _assert_sizes_fit(masks: Sequence[vector.CreateMask]) -> bool:
    """A mask would silently drop what lies beyond its vector. Returns whether any size may be that large."""
    asserted: set[tuple[Value, int]] = set()
    for mask in masks:
        for size, lanes in zip(mask.sizes, mask.result.type.shape):
            bound = largest(size)
            if (bound is None or bound > lanes) and (size, lanes) not in asserted:
                asserted.add((size, lanes))
                build = Builder.before(mask)
                fits = build(arith.CmpI, size, arith.constant(build, lanes), predicate="sle")
                build.op(cf.Assert, fits, msg=f"a size exceeds its vector size of {lanes}: tile before vectorizing")
    return bool(asserted)


@pattern
def read_from_whole_tensor(op: vector.TransferRead, build: Builder) -> Op | None:
    """A read that stays inside a slice is a read of the tensor, further in."""
    window = op.base.owner
    if isinstance(window, tensor.ExtractSlice) and op.is_whole:
        return vectors.moved_out_of_slice(build, op, window, window.source)
    return None


THROUGH_SLICES = [read_from_whole_tensor, vectors.write_through_slice]
_FORWARDING = [vectors.forward_written_vector, vectors.skip_overwritten_write, vectors.infer_in_bounds]


def vectorize_children(root: Op, how: Vectorization, patterns: Sequence[Pattern], journal: Journal) -> None:
    """Vectorize every op that can be, and clean up with the usual patterns and with `patterns`."""

    @pattern
    def vectorize_child(
        op: linalg.Structured | linalg.Pack | linalg.UnPack | memref.Copy, build: Builder
    ) -> list[Value]:
        """Each scalar of the body becomes a vector, with a lane for each iteration."""
        return relayouts.vectorized_copy(op, build) if isinstance(op, memref.Copy) else _vector_form(op, build, how)

    @pattern
    def vectorize_pad(op: tensor.Pad, build: Builder) -> list[Value]:
        """A pad is a read past the end of its source."""
        return relayouts.vectorized_pad(op, build, ())

    # Products are contracted before a transpose can sink between them and their sum. A pad waits for its readers,
    # which may take it over.
    first = [given for given in patterns if given in (raising.contract_products, relayouts.read_through_pad)]
    early = Journal()  # its remarks would be repeated below
    apply_and_fold(root, [vectorize_child, *first], early)
    journal.matches += early.matches
    cleanup = [*_FORWARDING, *THROUGH_SLICES, *raising.SINKING]
    apply_and_fold(root, [vectorize_child, vectorize_pad, *cleanup, *patterns], journal)
