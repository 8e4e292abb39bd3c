// RUN: mlir-opt %s --split-input-file --one-shot-bufferize="bufferize-function-boundaries" | FileCheck %s

// Nothing needs the old contents of %ones, so the fill and the insert share one buffer.

// CHECK-LABEL: func.func @in_place
// CHECK:         %[[BUFFER:.*]] = memref.alloc()
// CHECK-NEXT:    linalg.fill {{.*}} outs(%[[BUFFER]] :
// CHECK-NEXT:    memref.store %x, %[[BUFFER]][%i]
// CHECK-NEXT:    return %[[BUFFER]]
func.func @in_place(%x: f32, %i: index) -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<8xf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %changed = tensor.insert %x into %ones[%i] : tensor<8xf32>
  return %changed : tensor<8xf32>
}

// -----

// %ones is read after the insert, which must therefore write to a copy.

// CHECK-LABEL: func.func @read_after_write
// CHECK:         linalg.fill {{.*}} outs(%[[ONES:.*]] :
// CHECK-NEXT:    %[[COPY:.*]] = memref.alloc()
// CHECK-NEXT:    memref.copy %[[ONES]], %[[COPY]]
// CHECK-NEXT:    memref.store %x, %[[COPY]][%i]
// CHECK-NEXT:    memref.load %[[ONES]][%i]
func.func @read_after_write(%x: f32, %i: index) -> (tensor<8xf32>, f32) {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<8xf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %changed = tensor.insert %x into %ones[%i] : tensor<8xf32>
  %old = tensor.extract %ones[%i] : tensor<8xf32>
  return %changed, %old : tensor<8xf32>, f32
}

// -----

// Take a tile out, write to it, put it back: the tile is a view, so the insert has nothing to do, and the loop
// has nothing to carry.

// CHECK-LABEL: func.func @tiled
// CHECK:         scf.for %i = %c0 to %c8 step %c4 {
// CHECK-NEXT:      %[[TILE:.*]] = memref.subview
// CHECK-NEXT:      linalg.fill {{.*}} outs(%[[TILE]] :
// CHECK-NEXT:    }
func.func @tiled(%x: f32) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %empty = tensor.empty() : tensor<8xf32>
  %all = scf.for %i = %c0 to %c8 step %c4 iter_args(%so_far = %empty) -> tensor<8xf32> {
    %tile = tensor.extract_slice %so_far[%i] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %filled = linalg.fill ins(%x : f32) outs(%tile : tensor<4xf32>) -> tensor<4xf32>
    %next = tensor.insert_slice %filled into %so_far[%i] [4] [1] : tensor<4xf32> into tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %all : tensor<8xf32>
}
