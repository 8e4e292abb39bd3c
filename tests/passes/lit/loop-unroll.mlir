// RUN: mlir-opt %s --split-input-file --loop-unroll=factor=2 | FileCheck %s

// Seven iterations: three rounds of two, and a second loop for the one that is left.

// CHECK-LABEL: func.func @seven
// CHECK-DAG:     %[[TWO:.*]] = arith.constant 2 : index
// CHECK-DAG:     %[[SIX:.*]] = arith.constant 6 : index
// CHECK:         scf.for %[[I:.*]] = %c0 to %[[SIX]] step %[[TWO]]
// CHECK-NEXT:      memref.store %x, %data[%[[I]]]
// CHECK-NEXT:      %[[NEXT:.*]] = arith.addi %[[I]]
// CHECK-NEXT:      memref.store %x, %data[%[[NEXT]]]
// CHECK:         scf.for %{{.*}} = %[[SIX]] to %c7 step %c1
// CHECK-NEXT:      memref.store
func.func @seven(%data: memref<7xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  scf.for %i = %c0 to %c7 step %c1 {
    memref.store %x, %data[%i] : memref<7xf32>
  }
  return
}

// -----

// A loop that is no longer than the factor disappears. What one copy yields, the next one takes.

// CHECK-LABEL: func.func @twice
// CHECK-NEXT:    %[[FIRST:.*]] = math.sqrt %x
// CHECK-NEXT:    %[[SECOND:.*]] = math.sqrt %[[FIRST]]
// CHECK-NEXT:    return %[[SECOND]]
func.func @twice(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %result = scf.for %i = %c0 to %c2 step %c1 iter_args(%value = %x) -> f32 {
    %root = math.sqrt %value : f32
    scf.yield %root : f32
  }
  return %result : f32
}
