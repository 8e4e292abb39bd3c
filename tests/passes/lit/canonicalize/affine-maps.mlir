// RUN: mlir-opt %s --split-input-file --canonicalize --mlir-print-local-scope | FileCheck %s

// A constant operand, and an affine.apply that feeds another, move into the map.

// CHECK-LABEL: func.func @composed
// CHECK-NEXT:    %[[POSITION:.*]] = affine.apply affine_map<({{.*}} * 4 + 3)>
// CHECK-NEXT:    return %[[POSITION]]
func.func @composed(%row: index) -> index {
  %column = arith.constant 3 : index
  %start = affine.apply affine_map<(i) -> (i * 4)>(%row)
  %position = affine.apply affine_map<(i, j) -> (i + j)>(%start, %column)
  return %position : index
}

// -----

// i + 8 can never be less than i + 2, so there is no minimum to take.

// CHECK-LABEL: func.func @dominated
// CHECK-NEXT:    affine.apply affine_map<({{.*}} + 2)>
// CHECK-NEXT:    return
func.func @dominated(%i: index) -> index {
  %least = affine.min affine_map<(i) -> (i + 8, i + 2)>(%i)
  return %least : index
}
