func.func @fibonacci(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %last:2 = scf.for %i = %c0 to %n step %c1
      iter_args(%current = %zero, %next = %one) -> (i64, i64) {
    %sum = arith.addi %current, %next : i64
    scf.yield %next, %sum : i64, i64
  }
  return %last#0 : i64
}
