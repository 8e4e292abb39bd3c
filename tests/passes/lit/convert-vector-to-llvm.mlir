// RUN: mlir-opt %s --convert-vector-to-llvm | FileCheck %s

// Two rows are an array of two vectors, with an FMA for each.

// CHECK:      llvm.extractvalue %{{.*}}[0] : !llvm.array<2 x vector<4xf32>>
// CHECK:      llvm.intr.fmuladd
// CHECK:      llvm.extractvalue %{{.*}}[1]
// CHECK:      llvm.intr.fmuladd
func.func @f(%x: vector<2x4xf32>) -> vector<2x4xf32> {
  %y = vector.fma %x, %x, %x : vector<2x4xf32>
  return %y : vector<2x4xf32>
}
