!t = tensor<?x?x?xf32>
func.func @depthwise(%x: !t, %w: !t, %init: !t) -> !t {
  %y = linalg.generic {
    indexing_maps = [affine_map<(oh, ow, c, kh, kw) -> (oh * 2 + kh, ow * 2 + kw, c)>,
                     affine_map<(oh, ow, c, kh, kw) -> (kh, kw, c)>,
                     affine_map<(oh, ow, c, kh, kw) -> (oh, ow, c)>],
    iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]}
    ins(%x, %w : !t, !t) outs(%init : !t) {
  ^bb0(%pixel: f32, %weight: f32, %sum: f32):
    %product = arith.mulf %pixel, %weight : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !t
  return %y : !t
}
