// RUN: mlir-opt %s --generate-runtime-verification | FileCheck %s

// The types do not say that the two are equally long.

// CHECK:      arith.cmpi eq
// CHECK-NEXT: cf.assert %{{.*}}, "the operands of linalg.copy differ in the length of loop d0"
// CHECK-NEXT: linalg.copy
func.func @copy(%a: memref<?xf32>, %b: memref<?xf32>) {
  linalg.copy ins(%a : memref<?xf32>) outs(%b : memref<?xf32>)
  return
}
