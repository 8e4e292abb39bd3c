#each = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>
func.func @log_sum_exp(%x: tensor<?xf32>) -> f32 {
  %bottom = arith.constant dense<0xFF800000> : tensor<f32>
  %greatest = linalg.generic {indexing_maps = [#each, #all], iterator_types = ["reduction"]}
      ins(%x : tensor<?xf32>) outs(%bottom : tensor<f32>) {
  ^bb0(%a: f32, %best: f32):
    %next = arith.maximumf %a, %best : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  %m = tensor.extract %greatest[] : tensor<f32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %total = linalg.generic {indexing_maps = [#each, #all], iterator_types = ["reduction"]}
      ins(%x : tensor<?xf32>) outs(%zero : tensor<f32>) {
  ^bb0(%a: f32, %sum: f32):
    %shifted = arith.subf %a, %m : f32
    %exp = math.exp %shifted : f32
    %next = arith.addf %sum, %exp : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  %scalar = tensor.extract %total[] : tensor<f32>
  %log = math.log %scalar : f32
  %y = arith.addf %m, %log : f32
  return %y : f32
}
