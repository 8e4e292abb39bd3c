// RUN: mlir-opt %s --split-input-file --loop-invariant-code-motion --verify-diagnostics | FileCheck %s

// Each op moves out as far as it can: the root leaves both loops, and the row's start only the inner one.
// The load stays, because the store may change what it reads.

// CHECK-LABEL: func.func @nest
// CHECK:         math.sqrt
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      arith.muli
// CHECK-NEXT:      scf.for
// CHECK-NEXT:        memref.load
func.func @nest(%data: memref<?xf32>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %root = math.sqrt %x : f32
      %row = arith.muli %i, %n : index
      %first = memref.load %data[%c0] : memref<?xf32>
      %sum = arith.addf %first, %root : f32
      %at = arith.addi %row, %j : index
      memref.store %sum, %data[%at] : memref<?xf32>
    }
  }
  return
}

// -----

// If %n and %b are both 0, this program never divides. Before the loop, it would divide by zero.

// CHECK-LABEL: func.func @division
// CHECK:         scf.for
// CHECK-NEXT:      arith.divsi
func.func @division(%data: memref<?xi32>, %n: index, %a: i32, %b: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    // expected-remark @below {{it can fail, and the loop might not run at all}}
    %quotient = arith.divsi %a, %b : i32
    memref.store %quotient, %data[%i] : memref<?xi32>
  }
  return
}
