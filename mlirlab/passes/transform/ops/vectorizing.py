"""Steps that vectorize, and that keep vectors in registers across the trips of a loop."""

from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.linalg.contractions import Contraction
from mlirlab.ir import ISOLATED, Bools, Flag, Function, LoopLike, Op, Result, Value
from mlirlab.passes.loop_invariant_subset_hoisting import hoist_subsets, hoist_transfers
from mlirlab.passes.lower_vectors.transfers import lower_permutation_map
from mlirlab.passes.transform.base import Made, OnEach, Sizes, expect
from mlirlab.passes.transform.dialect import OpHandle, transform
from mlirlab.passes.transform.examples import OPAQUE_MATMUL, scheduling
from mlirlab.passes.transform.state import State
from mlirlab.passes.vectorize import raising, relayouts
from mlirlab.passes.vectorize.lanes import Vectorization
from mlirlab.passes.vectorize.scheduled import vectorize_children, vectorize_op
from mlirlab.rewrite import Decline, Pattern, integer_of


@transform.op("structured.vectorize")
class Vectorize(OnEach):
    """Turns a linalg op, `tensor.pad` or `tensor.insert_slice` into vector ops. With `vector_sizes`, the vectors have
    those sizes, which the op's must not exceed, and masks switch off the lanes that are left over."""

    syntax = "$target {? vector_sizes SizeList($vector_sizes, $scalable_sizes) ?} attr-dict : type($operands)"
    example = scheduling(
        OPAQUE_MATMUL, "transform.structured.vectorize %mm vector_sizes [4, 8, 2] : !op", mm="linalg.matmul"
    )
    vector_sizes: Sizes
    vectorize_nd_extract: Flag = False
    assume_dynamic_dims_match_vec_sizes: Flag = False
    create_named_contraction: Flag = False
    scalable_sizes: Bools = ()

    def apply_to(self, op: Op, state: State) -> Made:
        if any(self.scalable_sizes):
            raise Decline("scalable vectors are not supported")
        sizes = [_known(size) for size in self.sizes_for(op, self.vector_sizes, state)]
        contracts = self.create_named_contraction and isinstance(op, Contraction)
        vectorize_op(op, Vectorization(sizes, contracts, self.vectorize_nd_extract), state.journal)
        return ()


def _known(size: Value | int) -> int:
    number = integer_of(size)
    if number is None:
        raise Decline(f"a vector size must be a constant, which {size} is not")
    return number


@transform.op("structured.vectorize_children_and_apply_patterns")
class VectorizeChildren(OnEach):
    """Vectorizes each op of static shape in a function. Then sums of products become `vector.contract`, and transfers
    reach through slices. An op that cannot be vectorized stays, with a remark."""

    example = scheduling(
        OPAQUE_MATMUL,
        "%g = transform.structured.vectorize_children_and_apply_patterns %f : (!op) -> !op",
        f="func.func",
    )
    fold_type_extensions_into_contract: Flag = False
    vectorize_padding: Flag = False
    vectorize_nd_extract: Flag = False
    flatten_1d_depthwise_conv: Flag = False
    disable_multi_reduction_to_contract_patterns: Flag = False
    disable_transfer_permutation_map_lowering_patterns: Flag = False
    transformed: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        if not op.has(ISOLATED):
            raise Decline(f"it applies to an op that is isolated from above, such as a function, not to {op.name}")
        self.require_apart(op)
        patterns: list[Pattern] = []
        if not self.disable_transfer_permutation_map_lowering_patterns:
            patterns.append(lower_permutation_map)
        if not self.disable_multi_reduction_to_contract_patterns:
            patterns += raising.TO_CONTRACT
        if self.fold_type_extensions_into_contract:
            patterns.append(raising.absorb_extensions)
        if self.vectorize_padding:
            patterns += [relayouts.read_through_pad, relayouts.fill_and_insert]
        vectorize_children(op, Vectorization((), False, self.vectorize_nd_extract), patterns, state.journal)
        return [op]


@transform.op("loop.hoist_loop_invariant_subsets")
class HoistLoopInvariantSubsets(OnEach):
    """If the loop takes the same slice or vector out of a tensor on each trip and puts it back, it carries that part
    instead. This keeps the accumulators of a matmul in registers."""

    syntax = "$target attr-dict : type($target)"
    consumes_target = False
    example = scheduling(
        OPAQUE_MATMUL,
        """
        %tile, %i, %k = transform.structured.tile_using_for %mm tile_sizes [2, 0, 1] : (!op) -> (!op, !op, !op)
        transform.loop.hoist_loop_invariant_subsets %k : !op
        """,
        mm="linalg.matmul",
    )

    def apply_to(self, op: Op, state: State) -> Made:
        loop = expect(op, LoopLike, "a loop")
        if isinstance(loop, CarryingLoop):
            hoist_subsets(loop, state.journal)
        return ()


@transform.op("structured.hoist_redundant_vector_transfers")
class HoistRedundantVectorTransfers(OnEach):
    """In a function on memrefs, a loop that reads a vector and writes it back on each trip carries it instead."""

    example = scheduling(
        """
        func.func @main() -> memref<4xf32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          %zero = arith.constant 0.0 : f32
          %ones = arith.constant dense<1.0> : vector<4xf32>
          %m = memref.alloc() : memref<4xf32>
          vector.store %ones, %m[%c0] : memref<4xf32>, vector<4xf32>
          scf.for %i = %c0 to %c3 step %c1 {
            %v = vector.transfer_read %m[%c0], %zero {in_bounds = [true]} : memref<4xf32>, vector<4xf32>
            %twice = arith.addf %v, %v : vector<4xf32>
            vector.transfer_write %twice, %m[%c0] {in_bounds = [true]} : vector<4xf32>, memref<4xf32>
          }
          return %m : memref<4xf32>
        }
        """,
        "%g = transform.structured.hoist_redundant_vector_transfers %f : (!op) -> !op",
        f="func.func",
    )
    verify_non_zero_trip: Flag = False
    transformed: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        hoist_transfers(expect(op, Function, "a function"), state.journal, self.verify_non_zero_trip)
        return [op]
