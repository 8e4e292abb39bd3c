// RUN: mlir-opt %s --split-input-file --canonicalize | FileCheck %s

// A vector that is written and read back need not go through the tensor.

// CHECK-LABEL: func.func @forwarded
// CHECK-SAME:    (%[[VECTOR:[^:]*]]: vector<4xf32>
// CHECK-NEXT:    return %[[VECTOR]]
func.func @forwarded(%vector: vector<4xf32>, %tensor: tensor<8xf32>, %at: index, %pad: f32) -> vector<4xf32> {
  %written = vector.transfer_write %vector, %tensor[%at] {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
  %read = vector.transfer_read %written[%at], %pad {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  return %read : vector<4xf32>
}

// -----

// A loop that reads and rewrites one whole tile keeps it in a vector: one read before it, and one write after.
// MLIR has a pass of its own for this, loop-invariant-subset-hoisting.

// CHECK-LABEL: func.func @accumulator
// CHECK:         %[[START:.*]] = vector.transfer_read
// CHECK-NEXT:    %[[END:.*]] = scf.for {{.*}} = %[[START]]) -> (vector<4xf32>)
// CHECK-NEXT:      arith.addf
// CHECK-NEXT:      scf.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    vector.transfer_write %[[END]]
func.func @accumulator(%start: tensor<4xf32>, %term: vector<4xf32>, %n: index, %pad: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%tile = %start) -> tensor<4xf32> {
    %old = vector.transfer_read %tile[%c0], %pad {in_bounds = [true]} : tensor<4xf32>, vector<4xf32>
    %new = arith.addf %old, %term : vector<4xf32>
    %next = vector.transfer_write %new, %tile[%c0] {in_bounds = [true]} : vector<4xf32>, tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %end : tensor<4xf32>
}
