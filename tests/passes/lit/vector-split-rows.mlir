// RUN: mlir-opt %s --vector-split-rows | FileCheck %s

// The loop carries three rows of 8 in place of one of 24.

// CHECK:      iter_args({{.*}}) -> (vector<3x8xf32>)
// CHECK-NEXT: arith.addf %{{.*}} : vector<3x8xf32>
// CHECK:      vector.store %{{.*}} vector<8xf32>
func.func @double(%m: memref<24xf32>, %n: index, %c0: index, %c1: index) {
  %start = vector.load %m[%c0] : memref<24xf32>, vector<24xf32>
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%row = %start) -> (vector<24xf32>) {
    %twice = arith.addf %row, %row : vector<24xf32>
    scf.yield %twice : vector<24xf32>
  }
  vector.store %end, %m[%c0] : memref<24xf32>, vector<24xf32>
  return
}
