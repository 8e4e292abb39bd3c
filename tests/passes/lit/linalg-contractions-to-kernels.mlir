// RUN: mlir-opt %s --linalg-contractions-to-kernels='rows=2' | FileCheck %s

// B is copied into a panel. Then two rows of C go around the innermost loop as vectors.

// CHECK:      %[[PANEL:.*]] = memref.alloca() {alignment = 64 : i64} : memref<1x32x16xf32>
// CHECK:      memref.load %b
// CHECK:      memref.store %{{.*}}, %[[PANEL]]
// CHECK:      iter_args({{.*}}) -> (vector<16xf32>, vector<16xf32>)
// CHECK:      vector.load %[[PANEL]]
// CHECK:      vector.fma
// CHECK-NEXT: vector.fma
// CHECK:      vector.store %{{.*}}, %c
func.func @matmul(%a: memref<12x32xf32>, %b: memref<32x16xf32>, %c: memref<12x16xf32>) {
  linalg.matmul ins(%a, %b : memref<12x32xf32>, memref<32x16xf32>) outs(%c : memref<12x16xf32>)
  return
}
