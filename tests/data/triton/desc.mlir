module {
  tt.func public @desc(%d: !tt.tensordesc<8x8xf32>, %d.shape.0: i32, %d.shape.1: i32, %d.stride.0: i64, %d.stride.1: i64, %e: !tt.tensordesc<8x8xf32>, %e.shape.0: i32, %e.shape.1: i32, %e.stride.0: i64, %e.stride.1: i64) attributes {noinline = false} {
    %c0_i32 = arith.constant 0 : i32
    %c8_i32 = arith.constant 8 : i32
    %p = tt.get_program_id x : i32
    %0 = arith.muli %p, %c8_i32 : i32
    %1 = tt.descriptor_load %d[%0, %c0_i32] : !tt.tensordesc<8x8xf32> -> tensor<8x8xf32>
    %2 = tt.trans %1 {order = array<i32: 1, 0>} : tensor<8x8xf32> -> tensor<8x8xf32>
    tt.descriptor_reduce add, %e[%0, %c0_i32], %2 : !tt.tensordesc<8x8xf32>, tensor<8x8xf32>
    tt.print " p: " {hex = false, isSigned = array<i32: 1>} : %p : i32
    tt.return
  }
}
