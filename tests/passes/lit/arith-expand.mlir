// RUN: mlir-opt %s --arith-expand | FileCheck %s

// A bf16 is the upper half of an f32.

// CHECK:      arith.bitcast %x : bf16 to i16
// CHECK-NEXT: arith.extui
// CHECK-NEXT: arith.constant 16
// CHECK-NEXT: arith.shli
// CHECK-NEXT: arith.bitcast %{{.*}} : i32 to f32
func.func @f(%x: bf16) -> f32 {
  %y = arith.extf %x : bf16 to f32
  return %y : f32
}
