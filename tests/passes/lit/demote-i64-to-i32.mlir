// RUN: mlir-opt %s --split-input-file --demote-i64-to-i32 --verify-diagnostics | FileCheck %s

// The type changes everywhere: in the signature, in values and in constants. The extension has nothing left to do.

// CHECK-LABEL: func.func @narrowed(%small: i32) -> i32
// CHECK-NEXT:    %ten = arith.constant 10 : i32
// CHECK-NEXT:    arith.muli %small, %ten : i32
func.func @narrowed(%small: i32) -> i64 {
  %ten = arith.constant 10 : i64
  %wide = arith.extsi %small : i32 to i64
  %product = arith.muli %wide, %ten : i64
  return %product : i64
}

// -----

// A constant that does not fit usually stands for "the largest", so it becomes the largest that does.

// CHECK-LABEL: func.func @largest
// CHECK-NEXT:    arith.constant 2147483647 : i32
func.func @largest() -> i64 {
  // expected-remark @below {{does not fit in i32 and is clamped}}
  %largest = arith.constant 9223372036854775807 : i64
  return %largest : i64
}

// -----

// The number of leading zeros depends on the width, however small the value is. So the whole module stays wide.

// CHECK-LABEL: func.func @leading_zeros(%x: i64) -> i64
// expected-remark @below {{nothing is demoted}}
module {
  func.func @leading_zeros(%x: i64) -> i64 {
    %zeros = math.ctlz %x : i64
    return %zeros : i64
  }
}
