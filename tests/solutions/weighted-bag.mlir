func.func @weighted_bag(%table: tensor<?x?xf32>, %ids: tensor<?x?xi32>, %weights: tensor<?x?xf32>)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bags = tensor.dim %ids, %c0 : tensor<?x?xi32>
  %width = tensor.dim %table, %c1 : tensor<?x?xf32>
  %empty = tensor.empty(%bags, %width) : tensor<?x?xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %out = linalg.generic {
      indexing_maps = [affine_map<(b, d, l) -> (b, l)>, affine_map<(b, d, l) -> (b, l)>, affine_map<(b, d, l) -> (b, d)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%ids, %weights : tensor<?x?xi32>, tensor<?x?xf32>) outs(%init : tensor<?x?xf32>) {
  ^bb0(%id: i32, %weight: f32, %sum: f32):
    %row = arith.index_cast %id : i32 to index
    %column = linalg.index 1 : index
    %entry = tensor.extract %table[%row, %column] : tensor<?x?xf32>
    %term = arith.mulf %weight, %entry : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<?x?xf32>
  return %out : tensor<?x?xf32>
}
