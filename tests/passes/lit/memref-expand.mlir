// RUN: mlir-opt %s --memref-expand | FileCheck %s

// A copy with gaps becomes a loop. One without stays, for memmove.

// CHECK:      scf.for
// CHECK-NEXT: memref.load %column
// CHECK-NEXT: memref.store
// CHECK:      memref.copy %a, %b
func.func @copies(%column: memref<4xf32, strided<[6]>>, %a: memref<4xf32>, %b: memref<4xf32>) {
  memref.copy %column, %a : memref<4xf32, strided<[6]>> to memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  return
}
