// RUN: mlir-opt %s --outline-parallel-loops | FileCheck %s

// The 4 x 6 iterations are numbered from 0 to 24, and the function runs any range of those numbers.

// CHECK:      func.func private @fill_forall(%[[FIRST:.*]]: index, %[[END:.*]]: index, %x: f32, %m: memref<4x6xf32>)
// CHECK:      scf.for %{{.*}} = %[[FIRST]] to %[[END]]
// CHECK:      arith.remsi
// CHECK:      func.func @fill
// CHECK:      call @fill_forall(%c0, %c24, %x, %m) {mlirlab.parallel}
func.func @fill(%m: memref<4x6xf32>, %x: f32) {
  scf.forall (%i, %j) in (4, 6) {
    memref.store %x, %m[%i, %j] : memref<4x6xf32>
  }
  return
}
