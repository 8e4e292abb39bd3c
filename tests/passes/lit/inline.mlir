// RUN: mlir-opt %s --split-input-file --inline --verify-diagnostics | FileCheck %s

// Each call becomes a copy of the body. A private function that is no longer called goes.

// CHECK-NOT:   @square
// CHECK-LABEL: func.func @fourth_power
// CHECK-NEXT:    %[[SQUARE:.*]] = arith.mulf
// CHECK-NEXT:    %[[FOURTH:.*]] = arith.mulf %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT:    return %[[FOURTH]]
func.func private @square(%x: f32) -> f32 {
  %product = arith.mulf %x, %x : f32
  return %product : f32
}
func.func @fourth_power(%x: f32) -> f32 {
  %second = call @square(%x) : (f32) -> f32
  %fourth = call @square(%second) : (f32) -> f32
  return %fourth : f32
}

// -----

// If the body branches, the caller's block is cut in two, and each return becomes a jump to the second half.

// CHECK-LABEL: func.func @root_of_either
// CHECK:         cf.cond_br
// CHECK:         cf.br ^[[REST:[a-z0-9]+]]
// CHECK:         cf.br ^[[REST]]
// CHECK:       ^[[REST]](%[[CHOSEN:.*]]: f32):
// CHECK-NEXT:    math.sqrt %[[CHOSEN]]
func.func private @either(%which: i1, %a: f32, %b: f32) -> f32 {
  cf.cond_br %which, ^first, ^second
^first:
  return %a : f32
^second:
  return %b : f32
}
func.func @root_of_either(%which: i1, %a: f32, %b: f32) -> f32 {
  %chosen = call @either(%which, %a, %b) : (i1, f32, f32) -> f32
  %root = math.sqrt %chosen : f32
  return %root : f32
}

// -----

// A copy of a recursive function would hold another call, so it stays.

// CHECK-LABEL: func.func @forever
// CHECK-NEXT:    call @forever
func.func @forever(%x: f32) -> f32 {
  // expected-remark @below {{@forever is recursive}}
  %y = call @forever(%x) : (f32) -> f32
  return %y : f32
}
