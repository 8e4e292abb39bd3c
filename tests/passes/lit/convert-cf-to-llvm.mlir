// RUN: mlir-opt %s --convert-cf-to-llvm | FileCheck %s

// An assertion is a branch to a block that prints and aborts.

// CHECK:      llvm.cond_br %holds, ^[[ON:.*]], ^[[FAIL:.*]]
// CHECK:      ^[[FAIL]]:
// CHECK:      llvm.call @puts
// CHECK-NEXT: llvm.call @abort
// CHECK-NEXT: llvm.unreachable
func.func @check(%holds: i1) {
  cf.assert %holds, "it does not hold"
  return
}
