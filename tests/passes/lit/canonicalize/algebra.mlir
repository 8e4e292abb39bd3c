// RUN: mlir-opt %s --split-input-file --canonicalize | FileCheck %s

// 1 * x is first turned around to x * 1, which is x. Then (x + y) - y is x too.

// CHECK-LABEL: func.func @identities
// CHECK-SAME:    (%[[X:[^:]*]]: i32
// CHECK-NEXT:    return %[[X]]
func.func @identities(%x: i32, %y: i32) -> i32 {
  %one = arith.constant 1 : i32
  %same = arith.muli %one, %x : i32
  %sum = arith.addi %same, %y : i32
  %back = arith.subi %sum, %y : i32
  return %back : i32
}

// -----

// Integer addition is associative, so the two constants can be added first.

// CHECK-LABEL: func.func @regrouped
// CHECK-NEXT:    %[[SEVEN:.*]] = arith.constant 7
// CHECK-NEXT:    %[[SUM:.*]] = arith.addi %{{.*}}, %[[SEVEN]]
// CHECK-NEXT:    return %[[SUM]]
func.func @regrouped(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %four = arith.constant 4 : i32
  %first = arith.addi %x, %three : i32
  %second = arith.addi %first, %four : i32
  return %second : i32
}

// -----

// With floats, only x * 1.0 goes. x + 0.0 turns -0.0 into 0.0, and x * 0.0 is NaN if x is infinite.

// CHECK-LABEL: func.func @floats
// CHECK-SAME:    (%[[X:[^:]*]]: f32
// CHECK:         %[[SUM:.*]] = arith.addf %[[X]]
// CHECK-NEXT:    %[[PRODUCT:.*]] = arith.mulf %[[X]]
// CHECK-NEXT:    return %[[X]], %[[SUM]], %[[PRODUCT]]
func.func @floats(%x: f32) -> (f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %same = arith.mulf %x, %one : f32
  %sum = arith.addf %x, %zero : f32
  %product = arith.mulf %x, %zero : f32
  return %same, %sum, %product : f32, f32, f32
}

// -----

// Widening and then narrowing loses nothing. The other order drops bits, and stays.

// CHECK-LABEL: func.func @casts
// CHECK-SAME:    (%[[X:[^:]*]]: i16
// CHECK-NEXT:    arith.trunci %[[X]] : i16 to i8
// CHECK-NEXT:    %[[LOSSY:.*]] = arith.extsi
// CHECK-NEXT:    return %[[X]], %[[LOSSY]]
func.func @casts(%x: i16) -> (i16, i16) {
  %wide = arith.extsi %x : i16 to i32
  %exact = arith.trunci %wide : i32 to i16
  %narrow = arith.trunci %x : i16 to i8
  %lossy = arith.extsi %narrow : i8 to i16
  return %exact, %lossy : i16, i16
}
