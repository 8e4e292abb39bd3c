// RUN: mlir-opt %s --split-input-file --canonicalize | FileCheck %s

// A result has the shape of its `outs`, and that was made from %n. So no tensor is needed to tell the size.

// CHECK-LABEL: func.func @size
// CHECK-SAME:    (%[[N:[^:]*]]: index
// CHECK-NEXT:    return %[[N]]
func.func @size(%n: index, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %filled, %c0 : tensor<?xf32>
  return %size : index
}

// -----

// A constant size moves into the type, and spreads to the users. A cast keeps the signature as it was.

// CHECK-LABEL: func.func @static
// CHECK-NEXT:    tensor.empty() : tensor<4xf32>
// CHECK-NEXT:    linalg.fill {{.*}} -> tensor<4xf32>
// CHECK-NEXT:    tensor.cast {{.*}} : tensor<4xf32> to tensor<?xf32>
func.func @static(%x: f32) -> tensor<?xf32> {
  %c4 = arith.constant 4 : index
  %empty = tensor.empty(%c4) : tensor<?xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %filled : tensor<?xf32>
}

// -----

// A slice that is taken from where one was just put is that one.

// CHECK-LABEL: func.func @slice
// CHECK-SAME:    (%[[TILE:[^:]*]]: tensor<2xf32>
// CHECK-NEXT:    return %[[TILE]]
func.func @slice(%tile: tensor<2xf32>, %whole: tensor<8xf32>, %at: index) -> tensor<2xf32> {
  %updated = tensor.insert_slice %tile into %whole[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %again = tensor.extract_slice %updated[%at] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %again : tensor<2xf32>
}
