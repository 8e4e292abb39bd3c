// RUN: mlir-opt %s --transform-interpreter --canonicalize | FileCheck %s

// The schedule tiles the last op, and computes the rows of the matmul inside that loop.

// CHECK-LABEL: func.func @layer
// CHECK-NOT:     linalg.matmul
// CHECK:         scf.forall (%{{.*}}) in (4)
// CHECK:           %[[ROWS:.*]] = linalg.matmul {{.*}} -> tensor<2x8xf32>
// CHECK:           linalg.exp ins(%[[ROWS]] : tensor<2x8xf32>)
module attributes {transform.with_named_sequence} {
  func.func @layer(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %p = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    %empty = tensor.empty() : tensor<8x8xf32>
    %r = linalg.exp ins(%p : tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %r : tensor<8x8xf32>
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %exp = transform.structured.match ops{["linalg.exp"]} in %root : (!transform.any_op) -> !transform.any_op
    %matmul = transform.get_producer_of_operand %exp[0] : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_forall %exp tile_sizes [2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %rows, %same = transform.structured.fuse_into_containing_op %matmul into %loop
        : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
