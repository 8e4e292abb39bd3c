// RUN: mlir-opt %s --memref-expand-atomics | FileCheck %s

// The result is the element as it was.

// CHECK:      %[[OLD:.*]] = memref.load
// CHECK-NEXT: %[[NEW:.*]] = arith.addf %[[OLD]], %x
// CHECK-NEXT: memref.store %[[NEW]]
// CHECK-NEXT: return %[[OLD]]
func.func @add(%total: memref<f32>, %x: f32) -> f32 {
  %old = memref.atomic_rmw addf %x, %total[] : (f32, memref<f32>) -> f32
  return %old : f32
}
