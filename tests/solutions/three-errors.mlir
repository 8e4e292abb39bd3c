func.func @mean_of_two(%a: i32, %b: i32) -> f32 {
  %x = arith.sitofp %a : i32 to f32
  %y = arith.sitofp %b : i32 to f32
  %sum = arith.addf %x, %y : f32
  %two = arith.constant 2.0 : f32
  %mean = arith.divf %sum, %two : f32
  return %mean : f32
}
