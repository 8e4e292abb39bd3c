#element = affine_map<(i, j) -> (i, j)>
#channel = affine_map<(i, j) -> (j)>
func.func @to_floats(%q: tensor<?x?xi8>, %scales: tensor<?xf32>, %zeros: tensor<?xi8>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %q, %c0 : tensor<?x?xi8>
  %columns = tensor.dim %q, %c1 : tensor<?x?xi8>
  %empty = tensor.empty(%rows, %columns) : tensor<?x?xf32>
  %x = linalg.generic {indexing_maps = [#element, #channel, #channel, #element],
                       iterator_types = ["parallel", "parallel"]}
      ins(%q, %scales, %zeros : tensor<?x?xi8>, tensor<?xf32>, tensor<?xi8>)
      outs(%empty : tensor<?x?xf32>) {
  ^bb0(%stored: i8, %scale: f32, %zero: i8, %out: f32):
    %wide_stored = arith.extsi %stored : i8 to i32
    %wide_zero = arith.extsi %zero : i8 to i32
    %steps = arith.subi %wide_stored, %wide_zero : i32
    %float = arith.sitofp %steps : i32 to f32
    %real = arith.mulf %float, %scale : f32
    linalg.yield %real : f32
  } -> tensor<?x?xf32>
  return %x : tensor<?x?xf32>
}
