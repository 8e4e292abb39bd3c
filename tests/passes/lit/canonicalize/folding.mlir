// RUN: mlir-opt %s --split-input-file --canonicalize | FileCheck %s

// An op whose operands are all constants becomes a constant. What nothing uses any more is erased.

// CHECK-LABEL: func.func @folded
// CHECK-NEXT:    %[[ANSWER:.*]] = arith.constant 42 : i32
// CHECK-NEXT:    return %[[ANSWER]]
func.func @folded() -> i32 {
  %six = arith.constant 6 : i32
  %seven = arith.constant 7 : i32
  %product = arith.muli %six, %seven : i32
  return %product : i32
}

// -----

// Folding computes what a run would, so 100 + 100 wraps around in eight bits.

// CHECK-LABEL: func.func @wraps
// CHECK-NEXT:    arith.constant -56 : i8
func.func @wraps() -> i8 {
  %hundred = arith.constant 100 : i8
  %sum = arith.addi %hundred, %hundred : i8
  return %sum : i8
}

// -----

// A division by zero has no value to fold to. It stays, and fails only if a run reaches it.

// CHECK-LABEL: func.func @by_zero
// CHECK:         arith.divsi
func.func @by_zero() -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %quotient = arith.divsi %one, %zero : i32
  return %quotient : i32
}

// -----

// Equal constants become one, at the top of the function.

// CHECK-LABEL: func.func @gathered
// CHECK-NEXT:    %[[TWO:.*]] = arith.constant 2.0
// CHECK-NEXT:    arith.mulf %{{.*}}, %[[TWO]]
// CHECK-NEXT:    arith.addf %{{.*}}, %[[TWO]]
func.func @gathered(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %doubled = arith.mulf %x, %two : f32
  %again = arith.constant 2.0 : f32
  %sum = arith.addf %doubled, %again : f32
  return %sum : f32
}
