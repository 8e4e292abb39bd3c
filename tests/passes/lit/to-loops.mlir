// RUN: mlir-opt %s --to-loops | FileCheck %s --implicit-check-not=linalg.

// One op on tensors goes all the way down: to a linalg.generic, then onto buffers, then to a loop.
// The function keeps its tensors, so they are turned into buffers at its start and back at its end.

// CHECK-LABEL: func.func @add
// CHECK-DAG:     %[[A:.*]] = bufferization.to_buffer %a
// CHECK-DAG:     %[[B:.*]] = bufferization.to_buffer %b
// CHECK-DAG:     %[[OUT:.*]] = memref.alloc()
// CHECK:         scf.for %[[I:.*]] = %c0 to %c8 step %c1
// CHECK-NEXT:      memref.load %[[A]][%[[I]]]
// CHECK-NEXT:      memref.load %[[B]][%[[I]]]
// CHECK-NEXT:      %[[SUM:.*]] = arith.addf
// CHECK-NEXT:      memref.store %[[SUM]], %[[OUT]][%[[I]]]
// CHECK:         bufferization.to_tensor %[[OUT]]
func.func @add(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %sum = arith.addf %a, %b : tensor<8xf32>
  return %sum : tensor<8xf32>
}
