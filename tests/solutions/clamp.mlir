func.func @clamp(%x: i32, %low: i32, %high: i32) -> i32 {
  %below = arith.cmpi slt, %x, %low : i32
  %raised = arith.select %below, %low, %x : i32
  %above = arith.cmpi sgt, %raised, %high : i32
  %y = arith.select %above, %high, %raised : i32
  return %y : i32
}
