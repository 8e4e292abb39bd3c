// RUN: mlir-opt %s --optimize-for-cpu | FileCheck %s

// The matmul gets a kernel, and the two elementwise ops share one loop, in which exp is a polynomial.

// CHECK:      func.func private @layer_sum
// CHECK:      vector.fma
// CHECK:      func.func private @layer_map
// CHECK:      linalg.generic
// CHECK:      arith.negf
// CHECK:      math.fma
// CHECK-NOT:  linalg.generic
// CHECK:      func.func @layer(%x: tensor<12x32xf32>
func.func @layer(%x: tensor<12x32xf32>, %w: tensor<32x16xf32>) -> tensor<12x16xf32> {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<12x32xf32>, tensor<32x16xf32>) -> tensor<12x16xf32>
  %minus = stablehlo.negate %y : tensor<12x16xf32>
  %z = stablehlo.exponential %minus : tensor<12x16xf32>
  return %z : tensor<12x16xf32>
}
