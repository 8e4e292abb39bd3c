// RUN: mlir-opt %s --split-input-file --form-dispatch-regions | FileCheck %s

// A dispatch is one kernel. Its root, here the matmul, sets the tiles. The tanh can go on with each finished tile, so
// it joins, and the product is never stored. The fill costs nothing, so the kernel has its own copy.
// The workload is the shape of the root's result, which workgroups will share out.

// CHECK-LABEL: func.func @layer
// CHECK:         flow.dispatch.workgroups[%c4{{.*}}, %c2{{.*}}](%x, %w)
// CHECK:           linalg.fill
// CHECK:           linalg.matmul
// CHECK-NEXT:      %[[SQUASHED:.*]] = linalg.tanh
// CHECK-NEXT:      dispatch.tensor.store %[[SQUASHED]]
// CHECK-NOT:     flow.dispatch.workgroups
func.func @layer(%x: tensor<4x8xf32>, %w: tensor<8x2xf32>) -> tensor<4x2xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x2xf32>) -> tensor<4x2xf32>
  %product = linalg.matmul ins(%x, %w : tensor<4x8xf32>, tensor<8x2xf32>)
      outs(%zeros : tensor<4x2xf32>) -> tensor<4x2xf32>
  %y = linalg.tanh ins(%product : tensor<4x2xf32>) outs(%empty : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// -----

// A producer joins only if each of its elements is read once. The matmul would compute each exp four times.
// The matmul adds to %sum, so its result is tied to that operand, whose storage it reads and writes.

// CHECK-LABEL: func.func @producer
// CHECK:         %exp = flow.dispatch.workgroups
// CHECK:           linalg.exp
// CHECK:         flow.dispatch.workgroups{{.*}}(%exp, %x, %sum) {{.*}} -> %sum
// CHECK-SAME:        readwrite
// CHECK:           linalg.matmul
func.func @producer(%x: tensor<4x4xf32>, %sum: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %empty = tensor.empty() : tensor<4x4xf32>
  %exp = linalg.exp ins(%x : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
  %y = linalg.matmul ins(%exp, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%sum : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

// A slice becomes the window of a load. A reshape moves no element, so it stays on the host.

// CHECK-LABEL: func.func @bookkeeping
// CHECK:         flow.dispatch.workgroups
// CHECK:           dispatch.tensor.load {{.*}} offsets = [2], sizes = [4]
// CHECK:           linalg.exp
// CHECK:         } count(
// CHECK:         tensor.expand_shape
func.func @bookkeeping(%x: tensor<8xf32>) -> tensor<2x2xf32> {
  %middle = tensor.extract_slice %x[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %empty = tensor.empty() : tensor<4xf32>
  %exp = linalg.exp ins(%middle : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %y = tensor.expand_shape %exp [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
