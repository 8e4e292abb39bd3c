// RUN: mlir-opt %s --split-input-file --linalg-fold-unit-extent-dims | FileCheck %s

// A framework broadcasts a row by reading a 1x4 tensor at row 0. Without that dimension, the map says it plainly.

// CHECK:       #[[COLUMN:.*]] = affine_map<(d0, d1) -> (d1)>
// CHECK-LABEL: func.func @broadcast
// CHECK-NEXT:    %[[FLAT:.*]] = tensor.collapse_shape %row {{.*}} : tensor<1x4xf32> into tensor<4xf32>
// CHECK-NEXT:    linalg.generic {indexing_maps = [#[[COLUMN]], {{.*}} ins(%[[FLAT]] : tensor<4xf32>)
func.func @broadcast(%row: tensor<1x4xf32>, %y: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%row : tensor<1x4xf32>) outs(%y : tensor<3x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

// -----

// A loop that runs once goes, and its index becomes 0. The result gets its old shape back for its users.

// CHECK-LABEL: func.func @unit_loop
// CHECK:         %[[FLAT:.*]] = linalg.generic {{.*}} iterator_types = ["parallel"]
// CHECK-NOT:       linalg.index
// CHECK:           arith.constant 0 : index
// CHECK:         tensor.expand_shape %[[FLAT]] {{.*}} : tensor<4xindex> into tensor<1x4xindex>
func.func @unit_loop(%y: tensor<1x4xindex>) -> tensor<1x4xindex> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%y : tensor<1x4xindex>) {
  ^bb0(%out: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  } -> tensor<1x4xindex>
  return %r : tensor<1x4xindex>
}
