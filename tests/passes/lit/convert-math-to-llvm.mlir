// RUN: mlir-opt %s --convert-math-to-llvm | FileCheck %s

// An intrinsic is a function that LLVM knows the meaning of.

// CHECK:      llvm.intr.sqrt(%x)
func.func @f(%x: f32) -> f32 {
  %y = math.sqrt %x : f32
  return %y : f32
}
