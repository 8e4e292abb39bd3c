func.func @scaled(%x: tensor<4x6xf32>, %scale: tensor<4xf32>, %w: tensor<6x5xf32>) -> tensor<4x5xf32> {
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<4x6xf32>, tensor<6x5xf32>) -> tensor<4x5xf32>
  %wide = stablehlo.broadcast_in_dim %scale, dims = [0] : (tensor<4xf32>) -> tensor<4x5xf32>
  %y = stablehlo.multiply %product, %wide : tensor<4x5xf32>
  return %y : tensor<4x5xf32>
}
