// RUN: mlir-opt %s --convert-complex-to-llvm | FileCheck %s

// The imaginary part is the second member.

// CHECK:      llvm.extractvalue %{{.*}}[1] : !llvm.struct<(f32, f32)>
func.func @f(%z: complex<f32>) -> f32 {
  %y = complex.im %z : complex<f32>
  return %y : f32
}
