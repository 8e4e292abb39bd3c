// RUN: mlir-opt %s --split-input-file --lower-affine --verify-diagnostics | FileCheck %s

// The bounds of the loop become values, and the subscript becomes arithmetic.

// CHECK-LABEL: func.func @odd_elements
// CHECK:         scf.for %[[I:.*]] = %{{.*}} to %{{.*}} step
// CHECK:           %[[DOUBLE:.*]] = arith.muli %[[I]]
// CHECK:           %[[ODD:.*]] = arith.addi %[[DOUBLE]]
// CHECK-NEXT:      memref.store %{{.*}}[%[[ODD]]]
func.func @odd_elements(%data: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 4 {
    affine.store %x, %data[2 * %i + 1] : memref<8xf32>
  }
  return
}

// -----

// `mod` is never negative, but arith.remsi can be, so the divisor is added where it is.

// CHECK-LABEL: func.func @modulo
// CHECK:         %[[REMAINDER:.*]] = arith.remsi
// CHECK:         %[[NEGATIVE:.*]] = arith.cmpi slt, %[[REMAINDER]]
// CHECK-NEXT:    %[[RAISED:.*]] = arith.addi %[[REMAINDER]]
// CHECK-NEXT:    arith.select %[[NEGATIVE]], %[[RAISED]], %[[REMAINDER]]
func.func @modulo(%i: index) -> index {
  %lane = affine.apply affine_map<(i) -> (i mod 4)>(%i)
  return %lane : index
}

// -----

// Each constraint of a set is a comparison with 0, and all must hold.

// CHECK-LABEL: func.func @guarded
// CHECK-COUNT-2: arith.cmpi sge
// CHECK:         %[[INSIDE:.*]] = arith.andi
// CHECK-NEXT:    scf.if %[[INSIDE]]
// CHECK-NEXT:      memref.store
func.func @guarded(%data: memref<8xf32>, %i: index, %x: f32) {
  affine.if affine_set<(i) : (i >= 0, 7 - i >= 0)>(%i) {
    affine.store %x, %data[%i] : memref<8xf32>
  }
  return
}

// -----

// An affine op that has no lowering here stays, and says so.

// CHECK-LABEL: func.func @transfer
// CHECK-NEXT:    affine.dma_wait
func.func @transfer(%tag: memref<1xi32>, %count: index) {
  // expected-remark @below {{no pattern converts it}}
  affine.dma_wait %tag[0], %count : memref<1xi32>
  return
}
