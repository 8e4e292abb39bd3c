// RUN: mlir-opt %s --math-polynomial-approximation | FileCheck %s

// The power of two is built from bits, and the rest is a polynomial.

// CHECK-NOT:  math.exp
// CHECK:      math.fma
// CHECK:      arith.shli
func.func @f(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}
