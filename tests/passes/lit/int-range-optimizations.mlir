// RUN: mlir-opt %s --split-input-file --int-range-optimizations | FileCheck %s

// %i is at most 12, so a whole tile of 4 always fits.

// CHECK-LABEL: func.func @whole_tiles
// CHECK:         scf.for
// CHECK-NEXT:      %[[FOUR:.*]] = arith.constant 4 : index
// CHECK-NEXT:      memref.store %[[FOUR]]
func.func @whole_tiles(%sizes: memref<16xindex>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  scf.for %i = %c0 to %c16 step %c4 {
    %size = affine.min affine_map<(d0) -> (4, 16 - d0)>(%i)
    memref.store %size, %sizes[%i] : memref<16xindex>
  }
  return
}

// -----

// %x + 1 > %x is not always true: 127 + 1 wraps round. The low four bits, plus one, are always positive.

// CHECK-LABEL: func.func @wrapping
// CHECK:         %[[GROWS:.*]] = arith.cmpi sgt
// CHECK-NEXT:    %[[TRUE:.*]] = arith.constant true
// CHECK-NEXT:    return %[[GROWS]], %[[TRUE]]
func.func @wrapping(%x: i8) -> (i1, i1) {
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %mask = arith.constant 15 : i8
  %next = arith.addi %x, %one : i8
  %grows = arith.cmpi sgt, %next, %x : i8
  %low = arith.andi %x, %mask : i8
  %count = arith.addi %low, %one : i8
  %positive = arith.cmpi sgt, %count, %zero : i8
  return %grows, %positive : i1, i1
}
