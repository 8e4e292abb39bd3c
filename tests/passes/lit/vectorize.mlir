// RUN: mlir-opt %s --split-input-file --vectorize | FileCheck %s

// Each scalar of the body becomes a vector with a lane for each iteration. The maps move into the reads.

// CHECK-LABEL: func.func @elementwise
// CHECK:         %[[X:.*]] = vector.transfer_read %x{{.*}} : tensor<2x4xf32>, vector<2x4xf32>
// CHECK:         %[[BIAS:.*]] = vector.transfer_read %bias{{.*}}permutation_map{{.*}} : tensor<4xf32>, vector<2x4xf32>
// CHECK:         %[[SUM:.*]] = arith.addf %[[X]], %[[BIAS]] : vector<2x4xf32>
// CHECK:         vector.transfer_write %[[SUM]], %x
func.func @elementwise(%x: tensor<2x4xf32>, %bias: tensor<4xf32>) -> tensor<2x4xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%bias : tensor<4xf32>) outs(%x : tensor<2x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %sum = arith.addf %out, %in : f32
    linalg.yield %sum : f32
  } -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// -----

// A sum of products becomes a contraction, and any other reduction a multi_reduction.

// CHECK-LABEL: func.func @reductions
// CHECK:         vector.contract {{.*}} : vector<2x3xf32>, vector<3xf32> into vector<2xf32>
// CHECK:         vector.multi_reduction <maximumf>, {{.*}} [1] : vector<2x3xf32> to vector<2xf32>
func.func @reductions(%m: tensor<2x3xf32>, %v: tensor<3xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %product = linalg.matvec ins(%m, %v : tensor<2x3xf32>, tensor<3xf32>) outs(%y : tensor<2xf32>) -> tensor<2xf32>
  %most = linalg.reduce { arith.maximumf } ins(%m : tensor<2x3xf32>) outs(%product : tensor<2xf32>) dimensions = [1]
  return %most : tensor<2xf32>
}

// -----

// A window is unrolled: each of its two positions reads a shifted slice of the input.

// CHECK-LABEL: func.func @window
// CHECK:         tensor.extract_slice %x[0] [4] [1]
// CHECK:         arith.mulf {{.*}} : vector<4xf32>
// CHECK:         tensor.extract_slice %x[1] [4] [1]
// CHECK:         arith.mulf {{.*}} : vector<4xf32>
func.func @window(%x: tensor<5xf32>, %w: tensor<2xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<5xf32>, tensor<2xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// A vector has a static length, so this op stays, with a remark. Tile and peel it first.

// CHECK-LABEL: func.func @dynamic
// CHECK-NEXT:    linalg.exp
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
