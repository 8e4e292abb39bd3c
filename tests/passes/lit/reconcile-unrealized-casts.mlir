// RUN: mlir-opt %s --reconcile-unrealized-casts | FileCheck %s

// There and back again is no change.

// CHECK:      func.func @f
// CHECK-NEXT: return %a
func.func @f(%a: i64) -> i64 {
  %there = builtin.unrealized_conversion_cast %a : i64 to index
  %back = builtin.unrealized_conversion_cast %there : index to i64
  return %back : i64
}
