// RUN: mlir-opt %s --convert-linalg-ext-to-loops | FileCheck %s

// A running sum carries its outputs around a loop.

// CHECK:      scf.for
// CHECK-SAME: iter_args
// CHECK:      arith.addf
// CHECK:      tensor.insert
// CHECK-NOT:  tm_tensor
func.func @cumsum(%x: tensor<4xf32>, %last: tensor<f32>) -> tensor<4xf32> {
  %sums, %total = tm_tensor.scan dimension(0) inclusive(true) ins(%x : tensor<4xf32>)
      outs(%x, %last : tensor<4xf32>, tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tm_tensor.yield %sum : f32
  } -> tensor<4xf32>, tensor<f32>
  return %sums : tensor<4xf32>
}
