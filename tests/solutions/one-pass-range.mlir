#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @row_range(%x: tensor<3x5xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %top = arith.constant dense<0x7F800000> : tensor<3xf32>
  %bottom = arith.constant dense<0xFF800000> : tensor<3xf32>
  %low, %high = linalg.generic {indexing_maps = [#each, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x5xf32>) outs(%top, %bottom : tensor<3xf32>, tensor<3xf32>) {
  ^bb0(%a: f32, %least: f32, %greatest: f32):
    %min = arith.minimumf %a, %least : f32
    %max = arith.maximumf %a, %greatest : f32
    linalg.yield %min, %max : f32, f32
  } -> (tensor<3xf32>, tensor<3xf32>)
  return %low, %high : tensor<3xf32>, tensor<3xf32>
}
