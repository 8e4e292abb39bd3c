// A schedule that brings a matmul close to BLAS: cache tiles, a 6x16 register tile kept in vectors, and FMAs.
!op = !transform.any_op
!for = !transform.op<"scf.for">
!left = tensor<384x384xf32>
!right = tensor<384x384xf32>
!result = tensor<384x384xf32>
module attributes {transform.with_named_sequence} {
  func.func @matmul(%a: !left, %b: !right, %c: !result) -> !result {
    %r = linalg.matmul ins(%a, %b : !left, !right) outs(%c : !result) -> !result
    return %r : !result
  }

  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %block, %outer:2 = transform.structured.tile_using_for %matmul tile_sizes [0, 64, 128] : (!op) -> (!op, !op, !op)
    %kernel, %inner:3 = transform.structured.tile_using_for %block tile_sizes [6, 16, 1] : (!op) -> (!op, !op, !op, !op)
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %vectorized = transform.structured.vectorize_children_and_apply_patterns %function : (!op) -> !op
    transform.apply_patterns to %vectorized { transform.apply_patterns.canonicalization } : !op
    transform.apply_cse to %vectorized : !op
    %loops = transform.structured.match ops{["scf.for"]} in %vectorized : (!op) -> !op
    transform.apply_licm to %loops : !op
    transform.loop.hoist_loop_invariant_subsets %loops : !op
    transform.apply_patterns to %vectorized {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "outerproduct"
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.lower_outerproduct
    } : !op
    transform.yield
  }
}
