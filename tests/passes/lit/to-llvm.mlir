// RUN: mlir-opt %s --to-llvm | FileCheck %s

// The result gets a buffer of its own, which the caller frees.

// CHECK:      llvm.func @f
// CHECK-SAME: mlirlab.signature = (tensor<4xf32>) -> tensor<4xf32>
// CHECK:      llvm.call @aligned_alloc
// CHECK:      llvm.load
// CHECK:      llvm.fadd
// CHECK:      llvm.store
// CHECK-NOT:  llvm.call @free
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.add %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
