// RUN: mlir-opt %s --split-input-file --linalg-generalize-named-ops | FileCheck %s

// A name stands for maps, iterator types and a body.

// CHECK-DAG:   #[[LHS:.*]] = affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-DAG:   #[[RHS:.*]] = affine_map<(d0, d1, d2) -> (d2, d1)>
// CHECK-DAG:   #[[OUT:.*]] = affine_map<(d0, d1, d2) -> (d0, d1)>
// CHECK-LABEL: func.func @matmul
// CHECK-NEXT:    linalg.generic {indexing_maps = [#[[LHS]], #[[RHS]], #[[OUT]]],
// CHECK-SAME:        iterator_types = ["parallel", "parallel", "reduction"]}
// CHECK:           %[[PRODUCT:.*]] = arith.mulf
// CHECK-NEXT:      arith.addf %out, %[[PRODUCT]]
func.func @matmul(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// -----

// The strides of a convolution move into its map, and the body shows that i8 is widened before it is multiplied.

// CHECK:       affine_map<(d0, d1, d2, d3) -> (d0, d1 * 2 + d3, d2)>
// CHECK-LABEL: func.func @convolution
// CHECK-COUNT-2:   arith.extsi {{.*}} : i8 to i32
// CHECK-NEXT:      arith.muli
func.func @convolution(%x: memref<1x5x2xi8>, %w: memref<3x2xi8>, %y: memref<1x2x2xi32>) {
  linalg.depthwise_conv_1d_nwc_wc {strides = dense<2> : tensor<1xi64>}
      ins(%x, %w : memref<1x5x2xi8>, memref<3x2xi8>) outs(%y : memref<1x2x2xi32>)
  return
}

// -----

// A vector that fills a memref of vectors is one element. Softmax is several loop nests, so it stays, with a remark.

// CHECK-LABEL: func.func @odd_ones
// CHECK-NEXT:    linalg.generic
// CHECK-NEXT:    ^bb0(%{{.*}}: vector<2xf32>, %{{.*}}: vector<2xf32>):
// CHECK:         linalg.softmax
func.func @odd_ones(%v: vector<2xf32>, %vectors: memref<3xvector<2xf32>>, %x: memref<4xf32>) {
  linalg.fill ins(%v : vector<2xf32>) outs(%vectors : memref<3xvector<2xf32>>)
  linalg.softmax dimension(0) ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}
