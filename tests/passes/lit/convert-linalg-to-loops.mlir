// RUN: mlir-opt %s --split-input-file --convert-linalg-to-loops --verify-diagnostics | FileCheck %s

// A loop for each iterator. The indexing maps give the subscripts: C[i, j] += A[i, k] * B[k, j].

// CHECK-LABEL: func.func @matmul
// CHECK:         scf.for %[[I:.*]] = %{{.*}} to %c2 step
// CHECK-NEXT:      scf.for %[[J:.*]] = %{{.*}} to %c4 step
// CHECK-NEXT:        scf.for %[[K:.*]] = %{{.*}} to %c3 step
// CHECK-NEXT:          memref.load %a[%[[I]], %[[K]]]
// CHECK-NEXT:          memref.load %b[%[[K]], %[[J]]]
// CHECK-NEXT:          memref.load %c[%[[I]], %[[J]]]
// CHECK-NEXT:          arith.mulf
// CHECK-NEXT:          %[[SUM:.*]] = arith.addf
// CHECK-NEXT:          memref.store %[[SUM]], %c[%[[I]], %[[J]]]
func.func @matmul(%a: memref<2x3xf32>, %b: memref<3x4xf32>, %c: memref<2x4xf32>) {
  linalg.matmul ins(%a, %b : memref<2x3xf32>, memref<3x4xf32>) outs(%c : memref<2x4xf32>)
  return
}

// -----

// A tensor is a value, and cannot be stored into. It needs a buffer first.

// CHECK-LABEL: func.func @on_tensors
// CHECK-NEXT:    linalg.fill
func.func @on_tensors(%x: f32, %init: tensor<4xf32>) -> tensor<4xf32> {
  // expected-remark @below {{run one-shot-bufferize first}}
  %filled = linalg.fill ins(%x : f32) outs(%init : tensor<4xf32>) -> tensor<4xf32>
  return %filled : tensor<4xf32>
}
