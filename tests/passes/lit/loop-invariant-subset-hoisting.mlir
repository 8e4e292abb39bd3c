// RUN: mlir-opt %s --loop-invariant-subset-hoisting | FileCheck %s

// The slice leaves both loops.
// CHECK-LABEL: func.func @nested
// CHECK: tensor.extract_slice
// CHECK: scf.for
// CHECK: scf.for
// CHECK-NEXT: arith.addf
// CHECK: tensor.insert_slice
// CHECK-NEXT: return
func.func @nested(%x: tensor<8xf32>, %at: index, %n: index) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %x) -> tensor<8xf32> {
    %s = scf.for %j = %c0 to %n step %c1 iter_args(%t = %outer) -> tensor<8xf32> {
      %part = tensor.extract_slice %t[%at] [2] [1] : tensor<8xf32> to tensor<2xf32>
      %twice = arith.addf %part, %part : tensor<2xf32>
      %u = tensor.insert_slice %twice into %t[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
      scf.yield %u : tensor<8xf32>
    }
    scf.yield %s : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// A slice that moves with the loop stays.
// CHECK-LABEL: func.func @moving
// CHECK: scf.for
// CHECK-NEXT: tensor.extract_slice
func.func @moving(%x: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<8xf32> {
    %part = tensor.extract_slice %t[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    %twice = arith.addf %part, %part : tensor<2xf32>
    %u = tensor.insert_slice %twice into %t[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    scf.yield %u : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
