// RUN: mlir-opt %s --expand-strided-metadata | FileCheck %s

// Row i of a 4x6 matrix begins at 6 * i.

// CHECK:      %[[SIX:.*]] = arith.constant 6 : index
// CHECK-NEXT: %[[OFFSET:.*]] = arith.muli %i, %[[SIX]]
// CHECK-NEXT: memref.reinterpret_cast %m to offset: [%[[OFFSET]]], sizes: [6], strides: [1]
func.func @row(%m: memref<4x6xf32>, %i: index) -> memref<6xf32, strided<[1], offset: ?>> {
  %row = memref.subview %m[%i, 0] [1, 6] [1, 1] : memref<4x6xf32> to memref<6xf32, strided<[1], offset: ?>>
  return %row : memref<6xf32, strided<[1], offset: ?>>
}
