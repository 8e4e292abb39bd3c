// RUN: mlir-opt %s --to-dispatch | FileCheck %s

// Four ops become two kernels. The addition and the tanh fuse into one linalg.generic, which joins the first matmul.

// CHECK-LABEL: func.func @two_layers
// CHECK:         %[[HIDDEN:.*]] = flow.dispatch.workgroups
// CHECK:           linalg.fill
// CHECK:           linalg.matmul
// CHECK:           linalg.generic
// CHECK:             arith.addf
// CHECK-NEXT:        math.tanh
// CHECK:           flow.return

// The second matmul reads whole rows of that result, so it is a kernel of its own.

// CHECK:         %[[OUTPUT:.*]] = flow.dispatch.workgroups{{.*}}(%[[HIDDEN]]
// CHECK:           linalg.matmul
// CHECK:         return %[[OUTPUT]]
func.func @two_layers(%x: tensor<4x4xf32>, %weights: tensor<4x4xf32>, %bias: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %product = stablehlo.dot_general %x, %weights, contracting_dims = [1] x [0]
      : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %sum = stablehlo.add %product, %bias : tensor<4x4xf32>
  %hidden = stablehlo.tanh %sum : tensor<4x4xf32>
  %output = stablehlo.dot_general %hidden, %weights, contracting_dims = [1] x [0]
      : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return %output : tensor<4x4xf32>
}
