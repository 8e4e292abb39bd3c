// RUN: mlir-opt %s --to-linalg | FileCheck %s --implicit-check-not=stablehlo --implicit-check-not=@relu

// A layer as JAX would print it. The call is inlined, and each op becomes a linalg op of its own: nothing is fused yet.
// A matmul adds to its output, so that is first filled with zeros.

// CHECK-LABEL: func.func @layer
// CHECK:         %[[ZEROS:.*]] = linalg.fill
// CHECK:         %[[PRODUCT:.*]] = linalg.matmul {{.*}} outs(%[[ZEROS]] :
// CHECK:         %[[SUM:.*]] = linalg.generic {{.*}} ins(%[[PRODUCT]], %bias :
// CHECK:           arith.addf
// CHECK:         linalg.generic {{.*}} ins(%[[SUM]]
// CHECK:           arith.maximumf
func.func @layer(%x: tensor<2x3xf32>, %weights: tensor<3x4xf32>, %bias: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %product = stablehlo.dot_general %x, %weights, contracting_dims = [1] x [0]
      : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %sum = stablehlo.add %product, %bias : tensor<2x4xf32>
  %result = call @relu(%sum) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}
func.func private @relu(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %zeros = stablehlo.constant dense<0.0> : tensor<2x4xf32>
  %result = stablehlo.maximum %x, %zeros : tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}
