// RUN: mlir-opt %s --split-input-file --linalg-fuse-elementwise-ops | FileCheck %s

// The body of exp moves into the loops of the sum, so the tensor of powers is never stored.

// CHECK-LABEL: func.func @into_a_reduction
// CHECK-NEXT:    linalg.generic {{.*}} ins(%x : tensor<2x3xf32>) outs(%start : tensor<2xf32>)
// CHECK-NEXT:    ^bb0(%[[IN:.*]]: f32, %[[OUT:.*]]: f32):
// CHECK-NEXT:      %[[POWER:.*]] = math.exp %[[IN]]
// CHECK-NEXT:      arith.addf %[[OUT]], %[[POWER]]
func.func @into_a_reduction(%x: tensor<2x3xf32>, %start: tensor<2xf32>) -> tensor<2xf32> {
  %powers = linalg.exp ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  %sums = linalg.reduce { arith.addf } ins(%powers : tensor<2x3xf32>) outs(%start : tensor<2xf32>) dimensions = [1]
  return %sums : tensor<2xf32>
}

// -----

// A transpose leaves only a map behind, and a fill only its scalar.

// CHECK:       affine_map<(d0, d1) -> (d1, d0)>
// CHECK-LABEL: func.func @transpose_and_fill
// CHECK-NEXT:    linalg.generic {{.*}} ins(%x : tensor<2x3xf32>) outs(%y : tensor<3x2xf32>)
// CHECK:           arith.mulf %{{.*}}, %scale : f32
func.func @transpose_and_fill(%x: tensor<2x3xf32>, %scale: f32, %y: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %turned = linalg.transpose ins(%x : tensor<2x3xf32>) outs(%y : tensor<3x2xf32>) permutation = [1, 0]
  %scales = linalg.fill ins(%scale : f32) outs(%y : tensor<3x2xf32>) -> tensor<3x2xf32>
  %r = linalg.mul ins(%turned, %scales : tensor<3x2xf32>, tensor<3x2xf32>) outs(%y : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %r : tensor<3x2xf32>
}

// -----

// An element of a matmul is not finished in one iteration, so this pass cannot move it. `tile{fuse=true}` can.

// CHECK-LABEL: func.func @after_a_reduction
// CHECK-NEXT:    linalg.matmul
// CHECK-NEXT:    linalg.exp
func.func @after_a_reduction(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %p = linalg.matmul ins(%x, %x : tensor<2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %r = linalg.exp ins(%p : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}
