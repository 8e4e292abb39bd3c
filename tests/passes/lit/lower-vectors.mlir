// RUN: mlir-opt %s --lower-vectors | FileCheck %s

// A 2x4 tile of a matmul is one FMA for each row. An edge that may overhang becomes a masked store.
// CHECK-LABEL: func.func @tile
// CHECK-NOT: vector.transpose
// CHECK: vector.fma
// CHECK: vector.fma
// CHECK: arith.cmpi slt
// CHECK: vector.maskedstore
// CHECK: vector.maskedstore
func.func @tile(%a: vector<2x1xf32>, %b: vector<1x4xf32>, %c: vector<2x4xf32>, %out: memref<2x?xf32>) {
  %c0 = arith.constant 0 : index
  %r = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      %a, %b, %c : vector<2x1xf32>, vector<1x4xf32> into vector<2x4xf32>
  vector.transfer_write %r, %out[%c0, %c0] {in_bounds = [true, false]} : vector<2x4xf32>, memref<2x?xf32>
  return
}

// A register packs the bits of a mask, and memory gives each a byte, so they are loaded one by one.
// CHECK-LABEL: func.func @bits
// CHECK-COUNT-2: memref.load
// CHECK: vector.from_elements
func.func @bits(%m: memref<2xi1>) -> vector<2xi1> {
  %c0 = arith.constant 0 : index
  %false = arith.constant false
  %v = vector.transfer_read %m[%c0], %false {in_bounds = [true]} : memref<2xi1>, vector<2xi1>
  return %v : vector<2xi1>
}
