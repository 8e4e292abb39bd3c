// RUN: mlir-opt %s --lower-vector-mask | FileCheck %s

// CHECK-LABEL: func.func @read
// CHECK-NOT: vector.mask
// CHECK: vector.transfer_read %{{.*}}[%{{.*}}], %{{.*}}, %{{.*}} : memref<?xf32>
func.func @read(%m: memref<?xf32>, %i: index, %pad: f32, %mask: vector<4xi1>) -> vector<4xf32> {
  %v = vector.mask %mask { vector.transfer_read %m[%i], %pad : memref<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return %v : vector<4xf32>
}
