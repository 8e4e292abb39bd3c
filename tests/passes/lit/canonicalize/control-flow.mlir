// RUN: mlir-opt %s --split-input-file --canonicalize | FileCheck %s

// A conditional whose condition is known is the branch that it takes.

// CHECK-LABEL: func.func @known
// CHECK-NEXT:    %[[ROOT:.*]] = math.sqrt
// CHECK-NEXT:    return %[[ROOT]]
func.func @known(%x: f32) -> f32 {
  %true = arith.constant true
  %result = scf.if %true -> f32 {
    %root = math.sqrt %x : f32
    scf.yield %root : f32
  } else {
    %power = math.exp %x : f32
    scf.yield %power : f32
  }
  return %result : f32
}

// -----

// One that computes nothing, and only picks, is a select.

// CHECK-LABEL: func.func @picks
// CHECK-NEXT:    %[[PICKED:.*]] = arith.select
// CHECK-NEXT:    return %[[PICKED]]
func.func @picks(%which: i1, %a: f32, %b: f32) -> f32 {
  %result = scf.if %which -> f32 {
    scf.yield %a : f32
  } else {
    scf.yield %b : f32
  }
  return %result : f32
}

// -----

// %factor goes around unchanged, so the loop need not carry it.

// CHECK-LABEL: func.func @idle
// CHECK-SAME:    %[[X:[^:]*]]: f32
// CHECK:         scf.for {{.*}} iter_args(%[[POWER:[^ ]*]] = %[[X]]) -> (f32)
// CHECK-NEXT:      arith.mulf %[[POWER]], %[[X]]
func.func @idle(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result:2 = scf.for %i = %c0 to %n step %c1 iter_args(%power = %x, %factor = %x) -> (f32, f32) {
    %next = arith.mulf %power, %factor : f32
    scf.yield %next, %factor : f32, f32
  }
  return %result#0 : f32
}

// -----

// A loop that runs once is its body.

// CHECK-LABEL: func.func @once
// CHECK-NEXT:    %[[SQUARE:.*]] = arith.mulf
// CHECK-NEXT:    return %[[SQUARE]]
func.func @once(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result = scf.for %i = %c0 to %c1 step %c1 iter_args(%value = %x) -> f32 {
    %square = arith.mulf %value, %value : f32
    scf.yield %square : f32
  }
  return %result : f32
}
