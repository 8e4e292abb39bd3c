func.func @row_sums(%x: tensor<2x?xf32>) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %n = tensor.dim %x, %c1 : tensor<2x?xf32>
  %y = scf.for %j = %c0 to %n step %c4 iter_args(%sums = %zeros) -> (tensor<2xf32>) {
    %size = affine.min affine_map<(j)[n] -> (4, n - j)>(%j)[%n]
    %tile = tensor.extract_slice %x[0, %j] [2, %size] [1, 1] : tensor<2x?xf32> to tensor<2x?xf32>
    %next = linalg.reduce { arith.addf } ins(%tile : tensor<2x?xf32>) outs(%sums : tensor<2xf32>)
        dimensions = [1]
    scf.yield %next : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}
