// RUN: mlir-opt %s --split-input-file --canonicalize | FileCheck %s

// Three steps: the branch becomes a jump, nothing leads to ^never any more, and ^always joins the block before it.

// CHECK-LABEL: func.func @straightened
// CHECK-NEXT:    %[[ROOT:.*]] = math.sqrt
// CHECK-NEXT:    return %[[ROOT]]
// CHECK-NEXT:  }
func.func @straightened(%x: f32) -> f32 {
  %true = arith.constant true
  cf.cond_br %true, ^always(%x : f32), ^never
^always(%y: f32):
  %root = math.sqrt %y : f32
  return %root : f32
^never:
  return %x : f32
}

// -----

// Of the loop's three arguments only the counter is needed: %limit is always %n, and %total only feeds itself.

// CHECK-LABEL: func.func @arguments
// CHECK-SAME:    (%[[N:[^:]*]]: i32
// CHECK:       ^{{.*}}(%[[I:[^:]*]]: i32):
// CHECK-NEXT:    %[[NEXT:.*]] = arith.addi %[[I]]
// CHECK-NEXT:    arith.cmpi slt, %[[NEXT]], %[[N]]
func.func @arguments(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^loop(%zero, %n, %zero : i32, i32, i32)
^loop(%i: i32, %limit: i32, %total: i32):
  %next = arith.addi %i, %one : i32
  %more = arith.addi %total, %i : i32
  %again = arith.cmpi slt, %next, %limit : i32
  cf.cond_br %again, ^loop(%next, %limit, %more : i32, i32, i32), ^done
^done:
  return %next : i32
}
