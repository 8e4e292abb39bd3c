// RUN: mlir-opt %s --split-input-file --chlo-legalize-to-stablehlo | FileCheck %s

// CHLO broadcasts as NumPy does, and StableHLO never does. So the row is repeated first, and the matrix is left alone.

// CHECK-LABEL: func.func @add_bias
// CHECK-NEXT:    %[[ROWS:.*]] = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:    stablehlo.add %x, %[[ROWS]]
func.func @add_bias(%x: tensor<2x3xf32>, %bias: tensor<3xf32>) -> tensor<2x3xf32> {
  %sum = chlo.broadcast_add %x, %bias : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %sum : tensor<2x3xf32>
}

// -----

// Where both sizes are dynamic, either may turn out to be the 1 that stretches. The program decides when it runs.

// CHECK-LABEL: func.func @unknown_sizes
// CHECK:         %[[IS_ONE:.*]] = arith.cmpi eq
// CHECK-NEXT:    arith.select %[[IS_ONE]]
// CHECK:         stablehlo.dynamic_broadcast_in_dim %a
// CHECK:         stablehlo.dynamic_broadcast_in_dim %b
// CHECK-NEXT:    stablehlo.multiply
func.func @unknown_sizes(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %product = chlo.broadcast_multiply %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %product : tensor<?xf32>
}

// -----

// A special function becomes a formula: atanh(x) = (log1p(x) - log1p(-x)) / 2. An f16 computes in f32 meanwhile.

// CHECK-LABEL: func.func @special_function
// CHECK-NEXT:    %[[X:.*]] = stablehlo.convert %x : (tensor<4xf16>) -> tensor<4xf32>
// CHECK-NEXT:    %[[UP:.*]] = stablehlo.log_plus_one %[[X]]
// CHECK-NEXT:    %[[MINUS:.*]] = stablehlo.negate %[[X]]
// CHECK-NEXT:    %[[DOWN:.*]] = stablehlo.log_plus_one %[[MINUS]]
// CHECK-NEXT:    stablehlo.subtract %[[UP]], %[[DOWN]]
// CHECK:         stablehlo.multiply
// CHECK-NEXT:    stablehlo.convert {{.*}} -> tensor<4xf16>
func.func @special_function(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = chlo.atanh %x : tensor<4xf16> -> tensor<4xf16>
  return %y : tensor<4xf16>
}

// -----

// top_k sorts the elements together with their positions, and keeps the first k of both.

// CHECK-LABEL: func.func @top_two
// CHECK:         %[[POSITIONS:.*]] = stablehlo.dynamic_iota
// CHECK-NEXT:    "stablehlo.sort"(%x, %[[POSITIONS]])
// CHECK:           stablehlo.compare GT
// CHECK:         stablehlo.real_dynamic_slice {{.*}} -> tensor<2xf32>
// CHECK-NEXT:    stablehlo.real_dynamic_slice {{.*}} -> tensor<2xi32>
func.func @top_two(%x: tensor<5xf32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %values, %at = chlo.top_k(%x, k = 2) : tensor<5xf32> -> (tensor<2xf32>, tensor<2xi32>)
  return %values, %at : tensor<2xf32>, tensor<2xi32>
}
