// RUN: mlir-opt %s --ownership-based-buffer-deallocation | FileCheck %s

// A buffer that stays in its block is freed after its last use. One that a branch may yield goes with a flag that
// says whether it is ours.

// CHECK:      func.func @pick
// CHECK:      %[[SCRATCH:.*]] = memref.alloc
// CHECK:      memref.load %[[SCRATCH]]
// CHECK-NEXT: memref.dealloc %[[SCRATCH]]
// CHECK:      %[[PICKED:.*]]:2 = scf.if %{{.*}} -> (memref<4xf32>, i1)
// CHECK:      memref.load %[[PICKED]]#0
// CHECK-NEXT: bufferization.dealloc (%[[PICKED]]#0 : memref<4xf32>) if (%[[PICKED]]#1)
func.func @pick(%given: memref<4xf32>, %is_new: i1, %i: index) -> f32 {
  %scratch = memref.alloc() : memref<4xf32>
  memref.copy %given, %scratch : memref<4xf32> to memref<4xf32>
  %x = memref.load %scratch[%i] : memref<4xf32>
  %picked = scf.if %is_new -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.store %x, %new[%i] : memref<4xf32>
    scf.yield %new : memref<4xf32>
  } else {
    scf.yield %given : memref<4xf32>
  }
  %y = memref.load %picked[%i] : memref<4xf32>
  return %y : f32
}
