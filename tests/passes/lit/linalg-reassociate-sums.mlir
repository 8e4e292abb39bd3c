// RUN: mlir-opt %s --linalg-generalize-named-ops --linalg-reassociate-sums | FileCheck %s

// The flags let LLVM keep several partial sums, and use FMAs.

// CHECK:      arith.mulf %{{.*}} fastmath<contract>
// CHECK-NEXT: arith.addf %{{.*}} fastmath<reassoc,contract>
func.func @matmul(%a: memref<12x32xf32>, %b: memref<32x16xf32>, %c: memref<12x16xf32>) {
  linalg.matmul ins(%a, %b : memref<12x32xf32>, memref<32x16xf32>) outs(%c : memref<12x16xf32>)
  return
}
