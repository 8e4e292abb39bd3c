// RUN: mlir-opt %s --affine-loop-interchange | FileCheck %s

// The distance (1, 0) becomes (0, 1), which still points forward.
// CHECK-LABEL: func.func @down
// CHECK-NEXT: affine.for %j
func.func @down(%a: memref<9x9xf32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 8 {
      %v = affine.load %a[%i - 1, %j] : memref<9x9xf32>
      affine.store %v, %a[%i, %j] : memref<9x9xf32>
    }
  }
  return
}

// The distance (1, -1) would become (-1, 1).
// CHECK-LABEL: func.func @skewed
// CHECK-NEXT: affine.for %i
func.func @skewed(%a: memref<9x9xf32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 8 {
      %v = affine.load %a[%i - 1, %j + 1] : memref<9x9xf32>
      affine.store %v, %a[%i, %j] : memref<9x9xf32>
    }
  }
  return
}
