func.func @collatz(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  cf.br ^test(%n, %zero : i64, i64)
^test(%x: i64, %steps: i64):
  %is_one = arith.cmpi eq, %x, %one : i64
  cf.cond_br %is_one, ^done, ^step
^step:
  %rest = arith.remsi %x, %two : i64
  %is_even = arith.cmpi eq, %rest, %zero : i64
  %half = arith.divsi %x, %two : i64
  %triple = arith.muli %x, %three : i64
  %grown = arith.addi %triple, %one : i64
  %next = arith.select %is_even, %half, %grown : i64
  %count = arith.addi %steps, %one : i64
  cf.br ^test(%next, %count : i64, i64)
^done:
  return %steps : i64
}
