func.func @power15(%x: f64) -> f64 {
  %x2 = arith.mulf %x, %x : f64
  %x3 = arith.mulf %x2, %x : f64
  %x6 = arith.mulf %x3, %x3 : f64
  %x12 = arith.mulf %x6, %x6 : f64
  %x15 = arith.mulf %x12, %x3 : f64
  return %x15 : f64
}
