#same = affine_map<(i, j) -> (i, j)>
#swapped = affine_map<(i, j) -> (j, i)>
func.func @subtract_squares(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.generic {indexing_maps = [#same, #swapped, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x, %x : tensor<?x?xf32>, tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %square = arith.mulf %b, %b : f32
    %difference = arith.subf %a, %square : f32
    linalg.yield %difference : f32
  } -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
