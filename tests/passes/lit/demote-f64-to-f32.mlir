// RUN: mlir-opt %s --split-input-file --demote-f64-to-f32 --verify-diagnostics | FileCheck %s

// The type changes inside tensors too, and the truncation has nothing left to do.

// CHECK-LABEL: func.func @halved(%x: tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %half = arith.constant dense<{{.*}}> : tensor<4xf32>
// CHECK-NEXT:    %[[PRODUCT:.*]] = arith.mulf %x, %half : tensor<4xf32>
// CHECK-NEXT:    return %[[PRODUCT]]
func.func @halved(%x: tensor<4xf64>) -> tensor<4xf32> {
  %half = arith.constant dense<0.5> : tensor<4xf64>
  %product = arith.mulf %x, %half : tensor<4xf64>
  %short = arith.truncf %product : tensor<4xf64> to tensor<4xf32>
  return %short : tensor<4xf32>
}

// -----

// A bitcast needs all 64 bits, so the whole module stays wide.

// CHECK-LABEL: func.func @bits(%x: f64) -> i64
// expected-remark @below {{nothing is demoted}}
module {
  func.func @bits(%x: f64) -> i64 {
    %bits = arith.bitcast %x : f64 to i64
    return %bits : i64
  }
}
