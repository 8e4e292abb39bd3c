// RUN: mlir-opt %s --split-input-file --sccp | FileCheck %s

// Folding alone learns nothing here, since %x depends on itself. sccp assumes that %x is 1 until it sees otherwise.
// Then only the first branch is taken, which keeps %x at 1.

// CHECK-LABEL: func.func @optimistic
// CHECK:         scf.for
// CHECK:         return %[[ONE:c1.*]] : i32
func.func @optimistic(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last = scf.for %i = %zero to %n step %one iter_args(%x = %one) -> i32 : i32 {
    %is_one = arith.cmpi eq, %x, %one : i32
    %next = scf.if %is_one -> i32 {
      %square = arith.muli %x, %x : i32
      scf.yield %square : i32
    } else {
      scf.yield %i : i32
    }
    func.call @tick() : () -> ()
    scf.yield %next : i32
  }
  return %last : i32
}
func.func private @tick()

// -----

// Every call of a private function can be seen. They agree on %scale, but not on %x.

// CHECK-LABEL: func.func private @scaled
// CHECK-NEXT:    %[[NINE:.*]] = arith.constant 9 : i32
// CHECK-NEXT:    arith.muli %x, %[[NINE]]
func.func private @scaled(%x: i32, %scale: i32) -> i32 {
  %square = arith.muli %scale, %scale : i32
  %y = arith.muli %x, %square : i32
  return %y : i32
}

// Anyone may call a public one, with anything.

// CHECK-LABEL: func.func @doubled
// CHECK-NEXT:    arith.addi %x, %x
func.func @doubled(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

func.func @main(%a: i32) -> (i32, i32) {
  %three = arith.constant 3 : i32
  %once = call @scaled(%a, %three) : (i32, i32) -> i32
  %twice = call @scaled(%once, %three) : (i32, i32) -> i32
  %six = call @doubled(%three) : (i32) -> i32
  return %twice, %six : i32, i32
}
