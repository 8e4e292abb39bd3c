// RUN: mlir-opt %s --split-full-tiles --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @ragged
// CHECK: %[[ROWS:.*]] = affine.min
// CHECK: %[[FULL:.*]] = arith.cmpi eq, %[[ROWS]], %c4
// CHECK: scf.if %[[FULL]]
// CHECK-NOT: %[[ROWS]]
// CHECK: linalg.fill
// CHECK: } else {
// CHECK: memref.subview %x[%{{.*}}] [%[[ROWS]]]
// CHECK: linalg.fill
func.func @ragged(%x: memref<10xf32>, %value: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  scf.for %i = %c0 to %c10 step %c4 {
    %rows = affine.min affine_map<(i) -> (10 - i, 4)>(%i)
    %tile = memref.subview %x[%i] [%rows] [1] : memref<10xf32> to memref<?xf32, strided<[1], offset: ?>>
    linalg.fill ins(%value : f32) outs(%tile : memref<?xf32, strided<[1], offset: ?>>)
  }
  return
}
