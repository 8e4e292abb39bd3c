// RUN: mlir-opt %s --convert-complex-to-standard | FileCheck %s

// The conjugate negates the imaginary part.

// CHECK:      %[[RE:.*]] = complex.re %z
// CHECK-NEXT: %[[IM:.*]] = complex.im %z
// CHECK-NEXT: %[[MINUS:.*]] = arith.negf %[[IM]]
// CHECK-NEXT: complex.create %[[RE]], %[[MINUS]]
func.func @f(%z: complex<f32>) -> complex<f32> {
  %y = complex.conj %z : complex<f32>
  return %y : complex<f32>
}
