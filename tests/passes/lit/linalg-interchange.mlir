// RUN: mlir-opt %s --split-input-file --linalg-interchange="order=0,2,1" | FileCheck %s

// The loops i, j, k of a matmul become i, k, j, so that the innermost runs along the rows of %b and %c. Only the maps
// and the iterator types change.

// CHECK-DAG:   #[[LHS:.*]] = affine_map<(d0, d1, d2) -> (d0, d1)>
// CHECK-DAG:   #[[RHS:.*]] = affine_map<(d0, d1, d2) -> (d1, d2)>
// CHECK-DAG:   #[[OUT:.*]] = affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-LABEL: func.func @matmul
// CHECK-NEXT:    linalg.generic {indexing_maps = [#[[LHS]], #[[RHS]], #[[OUT]]],
// CHECK-SAME:        iterator_types = ["parallel", "reduction", "parallel"]}
func.func @matmul(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// -----

// Swapping two reduction loops changes the order of the steps. A sum of floats would round differently, so it stays,
// with a remark. A maximum is the same in any order.

// CHECK-LABEL: func.func @two_reductions
// CHECK-NEXT:    linalg.reduce
// CHECK:           arith.addf
// CHECK:         linalg.generic
// CHECK:           arith.maximumf
func.func @two_reductions(%x: tensor<2x3x4xf32>, %start: tensor<2xf32>) -> tensor<2xf32> {
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<2x3x4xf32>) outs(%start : tensor<2xf32>) dimensions = [1, 2]
  %most = linalg.reduce { arith.maximumf } ins(%x : tensor<2x3x4xf32>) outs(%sums : tensor<2xf32>) dimensions = [1, 2]
  return %most : tensor<2xf32>
}
