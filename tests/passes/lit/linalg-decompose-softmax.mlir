// RUN: mlir-opt %s --linalg-decompose-softmax | FileCheck %s

// A maximum, the powers, their sum, and the shares.

// CHECK:      arith.maxnumf
// CHECK:      math.exp
// CHECK:      arith.addf
// CHECK:      arith.divf
func.func @f(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
