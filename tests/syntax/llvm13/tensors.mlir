func @main() -> f32 {
  %c1 = constant 1 : index
  %half = constant 0.5 : f32
  %a = constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %b = constant dense<[[7.0, 1.0], [2.0, 9.0], [3.0, 5.0]]> : tensor<3x2xf32>
  %empty = linalg.init_tensor [2, 2] : tensor<2x2xf32>
  %halves = linalg.fill(%half, %empty) : f32, tensor<2x2xf32> -> tensor<2x2xf32>
  %product = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%halves : tensor<2x2xf32>)
      -> tensor<2x2xf32>
  %zeros = constant dense<0.0> : tensor<2xf32>
  %sums = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                          iterator_types = ["parallel", "reduction"]}
      ins(%product : tensor<2x2xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %j = linalg.index 1 : index
    %k = index_cast %j : index to i32
    %weight = sitofp %k : i32 to f32
    %root = math.sqrt %x : f32
    %weighted = mulf %x, %weight : f32
    %both = addf %root, %weighted : f32
    %next = addf %sum, %both : f32
    linalg.yield %next : f32
  } -> tensor<2xf32>
  %answer = tensor.extract %sums[%c1] : tensor<2xf32>
  return %answer : f32
}
