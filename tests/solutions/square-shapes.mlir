func.func @layer(%x: tensor<3x3xf32>, %w: tensor<3x3xf32>, %bias: tensor<3xf32>) -> tensor<3x3xf32> {
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %wide = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
  %sum = stablehlo.add %product, %wide : tensor<3x3xf32>
  %y = stablehlo.tanh %sum : tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}
