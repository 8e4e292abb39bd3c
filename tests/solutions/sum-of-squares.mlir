func.func @sum_of_squares(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> (i32) : i32 {
    %k = arith.addi %i, %one : i32
    %square = arith.muli %k, %k : i32
    %next = arith.addi %sum, %square : i32
    scf.yield %next : i32
  }
  return %total : i32
}
