func.func @multiply_add(%a: f32, %x: f32, %b: f32) -> f32 {
  %product = arith.mulf %a, %x : f32
  %y = arith.addf %product, %b : f32
  return %y : f32
}
