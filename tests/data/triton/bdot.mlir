module {
  tt.func public @bdot(%x: !tt.ptr<f16>, %o: !tt.ptr<f16>) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<2x16x16xf16>
    %i = arith.constant dense<16> : tensor<1x16x1xi32>
    %i_0 = arith.constant dense<256> : tensor<2x1x1xi32>
    %i_1 = arith.constant 512 : i32
    %r = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32>
    %i_2 = tt.get_program_id x : i32
    %i_3 = arith.muli %i_2, %i_1 : i32
    %i_4 = tt.make_range {end = 2 : i32, start = 0 : i32} : tensor<2xi32>
    %i_5 = tt.expand_dims %i_4 {axis = 1 : i32} : tensor<2xi32> -> tensor<2x1xi32>
    %i_6 = tt.expand_dims %i_5 {axis = 2 : i32} : tensor<2x1xi32> -> tensor<2x1x1xi32>
    %i_7 = arith.muli %i_6, %i_0 : tensor<2x1x1xi32>
    %i_8 = tt.splat %i_3 : i32 -> tensor<2x1x1xi32>
    %i_9 = arith.addi %i_8, %i_7 : tensor<2x1x1xi32>
    %i_10 = tt.expand_dims %r {axis = 0 : i32} : tensor<16xi32> -> tensor<1x16xi32>
    %i_11 = tt.expand_dims %i_10 {axis = 2 : i32} : tensor<1x16xi32> -> tensor<1x16x1xi32>
    %i_12 = arith.muli %i_11, %i : tensor<1x16x1xi32>
    %i_13 = tt.broadcast %i_9 : tensor<2x1x1xi32> -> tensor<2x16x1xi32>
    %i_14 = tt.broadcast %i_12 : tensor<1x16x1xi32> -> tensor<2x16x1xi32>
    %i_15 = arith.addi %i_13, %i_14 : tensor<2x16x1xi32>
    %i_16 = tt.expand_dims %i_10 {axis = 1 : i32} : tensor<1x16xi32> -> tensor<1x1x16xi32>
    %i_17 = tt.broadcast %i_15 : tensor<2x16x1xi32> -> tensor<2x16x16xi32>
    %i_18 = tt.broadcast %i_16 : tensor<1x1x16xi32> -> tensor<2x16x16xi32>
    %i_19 = arith.addi %i_17, %i_18 : tensor<2x16x16xi32>
    %v = tt.splat %x : !tt.ptr<f16> -> tensor<2x16x16x!tt.ptr<f16>>
    %v_20 = tt.addptr %v, %i_19 : tensor<2x16x16x!tt.ptr<f16>>, tensor<2x16x16xi32>
    %v_21 = tt.load %v_20 : tensor<2x16x16x!tt.ptr<f16>>
    %0 = tt.splat %o : !tt.ptr<f16> -> tensor<2x16x16x!tt.ptr<f16>>
    %1 = tt.addptr %0, %i_19 : tensor<2x16x16x!tt.ptr<f16>>, tensor<2x16x16xi32>
    %2 = tt.trans %v_21 {order = array<i32: 0, 2, 1>} : tensor<2x16x16xf16> -> tensor<2x16x16xf16>
    %3 = tt.dot %v_21, %2, %cst, inputPrecision = tf32 : tensor<2x16x16xf16> * tensor<2x16x16xf16> -> tensor<2x16x16xf16>
    tt.store %1, %3 : tensor<2x16x16x!tt.ptr<f16>>
    tt.return
  }
}
