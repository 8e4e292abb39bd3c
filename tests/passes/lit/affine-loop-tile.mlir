// RUN: mlir-opt %s --affine-loop-tile="tile-sizes=4,8" | FileCheck %s

// 4 divides the first loop, but 8 leaves a partial tile in the second.
// CHECK: affine.for %[[I:.*]] = 0 to 16 step 4
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to 20 step 8
// CHECK-NEXT: affine.for %i = #{{.*}}(%[[I]]) to #{{.*}}(%[[I]])
// CHECK-NEXT: affine.for %j = #{{.*}}(%[[J]]) to min #{{.*}}(%[[J]])
func.func @fill(%a: memref<16x20xf32>, %x: f32) {
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 20 {
      affine.store %x, %a[%i, %j] : memref<16x20xf32>
    }
  }
  return
}
