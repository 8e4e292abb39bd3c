// RUN: mlir-opt %s --linalg-generalize-named-ops --linalg-order-loops | FileCheck %s

// Along j, both B and C are consecutive, so a matmul runs as i, k, j.

// CHECK:      iterator_types = ["parallel", "reduction", "parallel"]
func.func @matmul(%a: memref<12x32xf32>, %b: memref<32x16xf32>, %c: memref<12x16xf32>) {
  linalg.matmul ins(%a, %b : memref<12x32xf32>, memref<32x16xf32>) outs(%c : memref<12x16xf32>)
  return
}
