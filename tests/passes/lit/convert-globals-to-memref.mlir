// RUN: mlir-opt %s --convert-globals-to-memref | FileCheck %s

// A load of a tensor takes the buffer's contents as they are at that moment.

// CHECK:      memref.global "private" constant @seed : memref<i64> = dense<7>
// CHECK:      memref.get_global @seed
// CHECK-NEXT: bufferization.to_tensor
ml_program.global private mutable @seed(dense<7> : tensor<i64>) : tensor<i64>
func.func @f() -> tensor<i64> {
  %y = ml_program.global_load @seed : tensor<i64>
  return %y : tensor<i64>
}
