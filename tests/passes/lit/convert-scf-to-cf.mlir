// RUN: mlir-opt %s --split-input-file --convert-scf-to-cf | FileCheck %s

// A loop is three blocks: a test, the body, and what follows.
// The counter and the carried value are arguments of the test, to which the body jumps back.

// CHECK-LABEL: func.func @sum_below
// CHECK:         cf.br ^[[TEST:.*]](%{{.*}}, %{{.*}} : index, index)
// CHECK-NEXT:  ^[[TEST]](%[[I:.*]]: index, %[[SUM:.*]]: index):
// CHECK-NEXT:    %[[MORE:.*]] = arith.cmpi slt, %[[I]]
// CHECK-NEXT:    cf.cond_br %[[MORE]], ^[[BODY:.*]], ^[[AFTER:.*]]
// CHECK-NEXT:  ^[[BODY]]:
// CHECK-NEXT:    %[[NEXT_SUM:.*]] = arith.addi %[[SUM]], %[[I]]
// CHECK-NEXT:    %[[NEXT_I:.*]] = arith.addi %[[I]]
// CHECK-NEXT:    cf.br ^[[TEST]](%[[NEXT_I]], %[[NEXT_SUM]] : index, index)
// CHECK-NEXT:  ^[[AFTER]]:
// CHECK-NEXT:    return %[[SUM]]
func.func @sum_below(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> index {
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  return %total : index
}

// -----

// The result of a conditional is an argument of the block where its branches meet. Other compilers call that a phi.

// CHECK-LABEL: func.func @either
// CHECK-NEXT:    cf.cond_br %{{.*}}, ^[[THEN:.*]], ^[[ELSE:.*]]
// CHECK-NEXT:  ^[[THEN]]:
// CHECK-NEXT:    cf.br ^[[JOIN:.*]](%{{.*}} : f32)
// CHECK-NEXT:  ^[[ELSE]]:
// CHECK-NEXT:    cf.br ^[[JOIN]](%{{.*}} : f32)
// CHECK-NEXT:  ^[[JOIN]](%[[RESULT:.*]]: f32):
// CHECK:         return %[[RESULT]]
func.func @either(%which: i1, %a: f32, %b: f32) -> f32 {
  %result = scf.if %which -> f32 {
    scf.yield %a : f32
  } else {
    scf.yield %b : f32
  }
  return %result : f32
}
