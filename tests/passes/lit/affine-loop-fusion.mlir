// RUN: mlir-opt %s --affine-loop-fusion | FileCheck %s

// The second loop joins the first. The third reads an element that they would not have written yet.
// CHECK: affine.for %i
// CHECK-NEXT: affine.store %x, %a[%i]
// CHECK-NEXT: affine.load %a[%i]
// CHECK: affine.for %k
func.func @chain(%a: memref<9xf32>, %b: memref<9xf32>, %c: memref<9xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i] : memref<9xf32>
  }
  affine.for %j = 0 to 8 {
    %v = affine.load %a[%j] : memref<9xf32>
    affine.store %v, %b[%j] : memref<9xf32>
  }
  affine.for %k = 0 to 8 {
    %v = affine.load %b[%k + 1] : memref<9xf32>
    affine.store %v, %c[%k] : memref<9xf32>
  }
  return
}
