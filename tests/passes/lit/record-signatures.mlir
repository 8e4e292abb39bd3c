// RUN: mlir-opt %s --record-signatures | FileCheck %s

// The attribute outlives the passes that change the function's type.

// CHECK:      mlirlab.signature = (tensor<4xf32>) -> tensor<4xf32>
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
