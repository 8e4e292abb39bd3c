// RUN: mlir-opt %s --buffer-deallocation-pipeline | FileCheck %s

// The scratch buffer is freed. The one that is returned is the caller's.

// CHECK-LABEL: func.func @copied
// CHECK:         memref.copy %scratch, %kept
// CHECK-NEXT:    memref.dealloc %scratch
// CHECK-NEXT:    return %kept
func.func @copied(%x: memref<4xf32>) -> memref<4xf32> {
  %scratch = memref.alloc() : memref<4xf32>
  %kept = memref.alloc() : memref<4xf32>
  memref.copy %x, %scratch : memref<4xf32> to memref<4xf32>
  memref.copy %scratch, %kept : memref<4xf32> to memref<4xf32>
  return %kept : memref<4xf32>
}
