// RUN: mlir-opt %s --tosa-to-linalg --canonicalize | FileCheck %s --implicit-check-not=tosa. --implicit-check-not=quant.

// A quantized layer. The input loses its zero point, the products are summed in i32, and the rescale multiplies and
// shifts in i64 before it clips to i8. The quantized types become the integers that store them.

// CHECK-LABEL: func.func @layer(%x: tensor<1x2x3xi8>, %weights: tensor<1x3x4xi8>) -> tensor<1x2x4xi8>
// CHECK:         %[[CENTRED:.*]] = linalg.generic {{.*}} ins(%x :
// CHECK:           arith.subi
// CHECK:         %[[SUMS:.*]] = linalg.batch_matmul ins(%[[CENTRED]], %weights :
// CHECK:         linalg.generic {{.*}} ins(%[[SUMS]] :
// CHECK:           arith.muli {{.*}} : i64
// CHECK:           arith.shrsi
// CHECK:           arith.trunci {{.*}} : i64 to i8
!input = tensor<1x2x3x!quant.uniform<i8:f32, 0.5:-3>>
!output = tensor<1x2x4x!quant.uniform<i8:f32, 8.0>>
func.func @layer(%x: !input, %weights: tensor<1x3x4xi8>) -> !output {
  %sums = tosa.matmul %x, %weights {quantization_info = #tosa.matmul_quant<a_zp = -3, b_zp = 0>}
      : (!input, tensor<1x3x4xi8>) -> tensor<1x2x4xi32>
  %y = tosa.rescale %sums {multiplier = array<i32: 1518500250>, shift = array<i8: 38>, input_zp = 0 : i32,
      output_zp = 0 : i32, scale32 = true, double_round = false, per_channel = false} : (tensor<1x2x4xi32>) -> !output
  return %y : !output
}
