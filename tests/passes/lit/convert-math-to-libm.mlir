// RUN: mlir-opt %s --convert-math-to-libm | FileCheck %s

// C's function takes one number, so there is a call for each lane.

// CHECK:      llvm.func @erff(f32) -> f32
// CHECK:      llvm.call @erff
// CHECK:      llvm.call @erff
// CHECK-NEXT: vector.from_elements
func.func @f(%x: vector<2xf32>) -> vector<2xf32> {
  %y = math.erf %x : vector<2xf32>
  return %y : vector<2xf32>
}
