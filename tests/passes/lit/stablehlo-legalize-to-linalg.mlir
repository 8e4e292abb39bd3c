// RUN: mlir-opt %s --split-input-file --stablehlo-legalize-to-linalg | FileCheck %s

// An elementwise op becomes a generic whose body does the same to one element. linalg wants a tensor to put the
// result in, and as nothing reads its old contents, an empty one will do.

// CHECK-LABEL: func.func @elementwise
// CHECK-NEXT:    %[[EMPTY:.*]] = tensor.empty() : tensor<4xf32>
// CHECK-NEXT:    linalg.generic {{.*}} ins(%a, %b : {{.*}}) outs(%[[EMPTY]]
// CHECK:           arith.addf
func.func @elementwise(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %sum = stablehlo.add %a, %b : tensor<4xf32>
  return %sum : tensor<4xf32>
}

// -----

// A broadcast computes nothing. It is all in the first map, which reads the same element whatever d0 is.

// CHECK:       affine_map<(d0, d1) -> (d1)>
// CHECK-LABEL: func.func @broadcast
// CHECK:         linalg.generic
// CHECK-NEXT:    ^bb0(%[[ELEMENT:.*]]: f32, %{{.*}}: f32):
// CHECK-NEXT:      linalg.yield %[[ELEMENT]]
func.func @broadcast(%row: tensor<3xf32>) -> tensor<2x3xf32> {
  %rows = stablehlo.broadcast_in_dim %row, dims = [1] : (tensor<3xf32>) -> tensor<2x3xf32>
  return %rows : tensor<2x3xf32>
}

// -----

// linalg.matmul adds to its destination, so that is filled with zeros first.

// CHECK-LABEL: func.func @product
// CHECK:         %[[ZEROS:.*]] = linalg.fill
// CHECK-NEXT:    linalg.matmul ins(%a, %b : {{.*}}) outs(%[[ZEROS]]
func.func @product(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %c : tensor<2x4xf32>
}

// -----

// A reduce starts from a fill with its initial value. Its region, on tensors of rank 0, becomes scalar code.

// CHECK-LABEL: func.func @row_maxima
// CHECK:         %[[START:.*]] = linalg.fill
// CHECK-NEXT:    linalg.generic {{.*}}["parallel", "reduction"]} ins(%x : {{.*}}) outs(%[[START]]
// CHECK:           arith.maximumf
func.func @row_maxima(%x: tensor<2x3xf32>, %lowest: tensor<f32>) -> tensor<2xf32> {
  %maxima = stablehlo.reduce(%x init: %lowest) applies stablehlo.maximum across dimensions = [1]
    : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  return %maxima : tensor<2xf32>
}

// -----

// StableHLO gives -1 for a division by zero, where arith leaves it undefined. So the divisor is made safe first.

// CHECK-LABEL: func.func @corner_case
// CHECK:         %[[SAFE:.*]] = arith.select
// CHECK-NEXT:    %[[QUOTIENT:.*]] = arith.divsi %{{.*}}, %[[SAFE]]
// CHECK-NEXT:    %[[MINUS_ONE:.*]] = arith.constant -1
// CHECK-NEXT:    arith.select %{{.*}}, %[[MINUS_ONE]], %[[QUOTIENT]]
func.func @corner_case(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
  %quotient = stablehlo.divide %a, %b : tensor<4xi32>
  return %quotient : tensor<4xi32>
}

// -----

// Control flow becomes scf, which wants its condition as a scalar. The ops in the regions are lowered in their turn.

// CHECK-LABEL: func.func @branch
// CHECK-NEXT:    %[[CONDITION:.*]] = tensor.extract %flips[]
// CHECK-NEXT:    scf.if %[[CONDITION]]
// CHECK:           arith.negf
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %x
func.func @branch(%flips: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "stablehlo.if"(%flips) ({
    %negated = stablehlo.negate %x : tensor<4xf32>
    stablehlo.return %negated : tensor<4xf32>
  }, {
    stablehlo.return %x : tensor<4xf32>
  }) : (tensor<i1>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// An op that linalg has nothing for stays, and a remark says why. With full=true it would be an error.

// CHECK-LABEL: func.func @library_call
// CHECK-NEXT:    stablehlo.custom_call @lapack_spotrf_ffi
func.func @library_call(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %factor = stablehlo.custom_call @lapack_spotrf_ffi(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %factor : tensor<2x2xf32>
}
