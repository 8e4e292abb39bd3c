// RUN: mlir-opt %s --bufferization-lower-deallocations | FileCheck %s

// Only their addresses can tell whether the buffer to free is the one to retain.

// CHECK:      memref.extract_aligned_pointer_as_index %old
// CHECK:      arith.cmpi eq
// CHECK:      scf.if
// CHECK-NEXT: memref.dealloc %old
func.func @swap(%old: memref<4xf32>, %owned: i1, %new: memref<4xf32>) -> i1 {
  %ours = bufferization.dealloc (%old : memref<4xf32>) if (%owned) retain (%new : memref<4xf32>)
  return %ours : i1
}
