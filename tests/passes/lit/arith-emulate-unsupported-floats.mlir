// RUN: mlir-opt %s --arith-emulate-unsupported-floats | FileCheck %s

// The product is taken in f32, and rounded to bf16.

// CHECK:      arith.extf %x : bf16 to f32
// CHECK:      arith.mulf %{{.*}} : f32
// CHECK-NEXT: arith.truncf %{{.*}} : f32 to bf16
func.func @f(%x: bf16) -> bf16 {
  %y = arith.mulf %x, %x : bf16
  return %y : bf16
}
