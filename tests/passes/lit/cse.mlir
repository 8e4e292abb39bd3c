// RUN: mlir-opt %s --split-input-file --cse | FileCheck %s

// The second product is the first with its operands swapped, which makes no difference to muli.

// CHECK-LABEL: func.func @repeated
// CHECK-NEXT:    %[[PRODUCT:.*]] = arith.muli
// CHECK-NEXT:    arith.addi %[[PRODUCT]], %[[PRODUCT]]
func.func @repeated(%a: i32, %b: i32) -> i32 {
  %x = arith.muli %a, %b : i32
  %y = arith.muli %b, %a : i32
  %sum = arith.addi %x, %y : i32
  return %sum : i32
}

// -----

// A load is reused only until something writes to memory.

// CHECK-LABEL: func.func @loads
// CHECK-NEXT:    %[[BEFORE:.*]] = memref.load
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    %[[AFTER:.*]] = memref.load
// CHECK-NEXT:    return %[[BEFORE]], %[[BEFORE]], %[[AFTER]]
func.func @loads(%cell: memref<f32>, %x: f32) -> (f32, f32, f32) {
  %first = memref.load %cell[] : memref<f32>
  %second = memref.load %cell[] : memref<f32>
  memref.store %x, %cell[] : memref<f32>
  %third = memref.load %cell[] : memref<f32>
  return %first, %second, %third : f32, f32, f32
}

// -----

// Only one branch runs, so neither can reuse the other's value.

// CHECK-LABEL:   func.func @branches
// CHECK-COUNT-2:   arith.muli
func.func @branches(%which: i1, %a: i32) -> i32 {
  %result = scf.if %which -> i32 {
    %x = arith.muli %a, %a : i32
    scf.yield %x : i32
  } else {
    %y = arith.muli %a, %a : i32
    scf.yield %y : i32
  }
  return %result : i32
}
