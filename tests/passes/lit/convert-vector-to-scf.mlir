// RUN: mlir-opt %s --convert-vector-to-scf | FileCheck %s
// RUN: mlir-opt %s --convert-vector-to-scf="full-unroll" | FileCheck %s --check-prefix=UNROLLED

// CHECK: memref.alloca() : memref<vector<2x4xf32>>
// CHECK: scf.for
// CHECK: scf.if
// CHECK: vector.transfer_read {{.*}} vector<4xf32>
// UNROLLED-NOT: scf.for
// UNROLLED-COUNT-2: vector.transfer_read {{.*}} vector<4xf32>
func.func @read(%m: memref<?x?xf32>, %i: index, %pad: f32) -> vector<2x4xf32> {
  %v = vector.transfer_read %m[%i, %i], %pad : memref<?x?xf32>, vector<2x4xf32>
  return %v : vector<2x4xf32>
}
