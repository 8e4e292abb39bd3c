// RUN: mlir-opt %s --promote-buffers-to-stack | FileCheck %s

// The small buffer leaves the loop. The large one stays on the heap.

// CHECK:      memref.alloca() : memref<16xf32>
// CHECK:      scf.for
// CHECK-NEXT: memref.alloc() : memref<100000xf32>
func.func @tiles(%n: index, %one: index, %x: f32) {
  scf.for %i = %one to %n step %one {
    %small = memref.alloc() : memref<16xf32>
    %large = memref.alloc() : memref<100000xf32>
    memref.store %x, %small[%one] : memref<16xf32>
    memref.store %x, %large[%one] : memref<100000xf32>
  }
  return
}
