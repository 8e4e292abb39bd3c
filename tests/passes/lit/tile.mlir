// RUN: mlir-opt %s --split-input-file --tile="sizes=4,0,0" | FileCheck %s
// RUN: mlir-opt %s --split-input-file --tile="sizes=4,0,0 fuse=true" | FileCheck %s --check-prefix=FUSED

// The rows are cut by 4, and the other loops stay whole. Each step slices the operands that the rows index, runs the
// same op on the slices, and puts the result into the output, which the loop carries.

// CHECK-LABEL: func.func @divides
// CHECK:         scf.for %[[ROW:.*]] = %c0 to %c8 step %c4 iter_args(%[[OUT:.*]] = %c)
// CHECK-NEXT:      %[[C:.*]] = tensor.extract_slice %[[OUT]][%[[ROW]], 0] [4, 6] [1, 1]
// CHECK-NEXT:      %[[A:.*]] = tensor.extract_slice %a[%[[ROW]], 0] [4, 5] [1, 1]
// CHECK-NEXT:      %[[TILE:.*]] = linalg.matmul ins(%[[A]], %b : {{.*}}) outs(%[[C]] : tensor<4x6xf32>)
// CHECK-NEXT:      tensor.insert_slice %[[TILE]] into %[[OUT]][%[[ROW]], 0] [4, 6] [1, 1]
func.func @divides(%a: tensor<8x5xf32>, %b: tensor<5x6xf32>, %c: tensor<8x6xf32>) -> tensor<8x6xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<8x5xf32>, tensor<5x6xf32>) outs(%c : tensor<8x6xf32>) -> tensor<8x6xf32>
  return %r : tensor<8x6xf32>
}

// -----

// 4 does not divide 10, so the last tile is shorter and the size is known only at run time. A window of 3 makes each
// tile read 2 more elements than it writes.

// CHECK-LABEL: func.func @overlapping
// CHECK:         scf.for
// CHECK-NEXT:      %[[SIZE:.*]] = affine.min
// CHECK-NEXT:      %[[WIDER:.*]] = affine.apply {{.*}}(%[[SIZE]])
// CHECK:           tensor.extract_slice %x[%{{.*}}] [%[[WIDER]]] [1] : tensor<12xf32> to tensor<?xf32>
func.func @overlapping(%x: tensor<12xf32>, %w: tensor<3xf32>, %y: tensor<10xf32>) -> tensor<10xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<12xf32>, tensor<3xf32>) outs(%y : tensor<10xf32>) -> tensor<10xf32>
  return %r : tensor<10xf32>
}

// -----

// Without fusion each op gets a loop of its own. With it there is one loop, and only 4 rows of the shares ever exist.

// CHECK-LABEL:   func.func @producers
// CHECK:           scf.for
// CHECK:           scf.for

// FUSED-LABEL: func.func @producers
// FUSED:         scf.for
// FUSED-NOT:       scf.for
// FUSED:           %[[ZEROS:.*]] = linalg.fill {{.*}} -> tensor<4x6xf32>
// FUSED:           tensor.empty() : tensor<4x5xf32>
// FUSED-NEXT:      %[[SHARES:.*]] = linalg.softmax
// FUSED-NEXT:      linalg.matmul ins(%[[SHARES]], %b : {{.*}}) outs(%[[ZEROS]] :
func.func @producers(%a: tensor<8x5xf32>, %b: tensor<5x6xf32>, %c: tensor<8x6xf32>) -> tensor<8x6xf32> {
  %zero = arith.constant 0.0 : f32
  %room = tensor.empty() : tensor<8x5xf32>
  %shares = linalg.softmax dimension(1) ins(%a : tensor<8x5xf32>) outs(%room : tensor<8x5xf32>) -> tensor<8x5xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%c : tensor<8x6xf32>) -> tensor<8x6xf32>
  %r = linalg.matmul ins(%shares, %b : tensor<8x5xf32>, tensor<5x6xf32>) outs(%zeros : tensor<8x6xf32>) -> tensor<8x6xf32>
  return %r : tensor<8x6xf32>
}

// -----

// The input is read backward, so the next tile is not a slice further on. The loop stays whole, with a remark.

// CHECK-LABEL: func.func @reversed
// CHECK-NOT:     scf.for
func.func @reversed(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (7 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<8xf32>) outs(%y : tensor<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<8xf32>
  return %r : tensor<8xf32>
}
