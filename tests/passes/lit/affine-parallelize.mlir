// RUN: mlir-opt %s --affine-parallelize | FileCheck %s

// Each row needs the one above, but the elements of a row are independent.
// CHECK: affine.for %i
// CHECK-NEXT: affine.parallel (%j) = (0) to (8)
func.func @down(%a: memref<8x8xf32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 8 {
      %v = affine.load %a[%i - 1, %j] : memref<8x8xf32>
      affine.store %v, %a[%i, %j] : memref<8x8xf32>
    }
  }
  return
}
