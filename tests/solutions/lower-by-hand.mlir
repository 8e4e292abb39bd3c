func.func @weighted_columns(%x: tensor<3x5xf32>, %w: tensor<3xf32>) -> tensor<5xf32> {
  %ones = arith.constant dense<1.0> : tensor<5xf32>
  %y = linalg.generic {
      indexing_maps = [affine_map<(j, i) -> (i, j)>, affine_map<(j, i) -> (i)>, affine_map<(j, i) -> (j)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<3x5xf32>, tensor<3xf32>) outs(%ones : tensor<5xf32>) {
  ^bb0(%a: f32, %weight: f32, %sum: f32):
    %product = arith.mulf %a, %weight : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<5xf32>
  return %y : tensor<5xf32>
}
