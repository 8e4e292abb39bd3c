// RUN: mlir-opt %s --erase-schedule | FileCheck %s

// Only the payload is left.

// CHECK:      func.func @f
// CHECK-NOT:  transform.named_sequence
module attributes {transform.with_named_sequence} {
  func.func @f() { return }
  transform.named_sequence @__transform_main(%root: !transform.any_op) { transform.yield }
}
