// RUN: mlir-opt %s --convert-linalg-to-affine-loops | FileCheck %s

// The indexing maps become subscripts, which the dependence analysis can read: y[i] += x[i + k] * w[k].

// CHECK-LABEL: func.func @convolve
// CHECK:         %[[N:.*]] = memref.dim %y
// CHECK:         affine.for %[[I:.*]] = 0 to %[[N]] {
// CHECK-NEXT:      affine.for %[[K:.*]] = 0 to 3 {
// CHECK-NEXT:        affine.load %x[%[[I]] + %[[K]]]
// CHECK-NEXT:        affine.load %w[%[[K]]]
// CHECK-NEXT:        affine.load %y[%[[I]]]
// CHECK-NEXT:        arith.mulf
// CHECK-NEXT:        %[[SUM:.*]] = arith.addf
// CHECK-NEXT:        affine.store %[[SUM]], %y[%[[I]]]
func.func @convolve(%x: memref<?xf32>, %w: memref<3xf32>, %y: memref<?xf32>) {
  linalg.conv_1d ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%y : memref<?xf32>)
  return
}
