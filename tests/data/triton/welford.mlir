module {
  tt.func public @welford(%x: !tt.ptr<f32>, %o: !tt.ptr<f32>) attributes {noinline = false} {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<4x8xf32>
    %c4_i32 = arith.constant 4 : i32
    %cst_1 = arith.constant dense<1.000000e+00> : tensor<4x8xf32>
    %v = arith.constant dense<8> : tensor<4x1xi32>
    %v_2 = arith.constant 32 : i32
    %p = tt.get_program_id x : i32
    %v_3 = arith.muli %p, %v_2 : i32
    %v_4 = tt.addptr %x, %v_3 : !tt.ptr<f32>, i32
    %v_5 = tt.make_range {end = 4 : i32, start = 0 : i32} : tensor<4xi32>
    %v_6 = tt.expand_dims %v_5 {axis = 1 : i32} : tensor<4xi32> -> tensor<4x1xi32>
    %v_7 = arith.muli %v_6, %v : tensor<4x1xi32>
    %v_8 = tt.splat %v_4 : !tt.ptr<f32> -> tensor<4x1x!tt.ptr<f32>>
    %v_9 = tt.addptr %v_8, %v_7 : tensor<4x1x!tt.ptr<f32>>, tensor<4x1xi32>
    %v_10 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32>
    %v_11 = tt.expand_dims %v_10 {axis = 0 : i32} : tensor<8xi32> -> tensor<1x8xi32>
    %v_12 = tt.broadcast %v_9 : tensor<4x1x!tt.ptr<f32>> -> tensor<4x8x!tt.ptr<f32>>
    %v_13 = tt.broadcast %v_11 : tensor<1x8xi32> -> tensor<4x8xi32>
    %v_14 = tt.addptr %v_12, %v_13 : tensor<4x8x!tt.ptr<f32>>, tensor<4x8xi32>
    %v_15 = tt.load %v_14 : tensor<4x8x!tt.ptr<f32>>
    %0:3 = "tt.reduce"(%v_15, %cst_0, %cst_1) <{axis = 1 : i32}> ({
    ^bb0(%arg2: f32, %arg3: f32, %arg4: f32, %arg5: f32, %arg6: f32, %arg7: f32):
      %d = arith.subf %arg5, %arg2 : f32
      %w = arith.addf %arg4, %arg7 : f32
      %r = arith.cmpf oeq, %w, %cst : f32
      %r_16 = arith.divf %arg7, %w : f32
      %r_17 = arith.select %r, %cst, %r_16 : f32
      %6 = arith.mulf %d, %r_17 : f32
      %7 = arith.addf %arg2, %6 : f32
      %8 = arith.addf %arg3, %arg6 : f32
      %9 = arith.mulf %d, %d : f32
      %10 = arith.mulf %9, %arg4 : f32
      %11 = arith.mulf %10, %r_17 : f32
      %12 = arith.addf %8, %11 : f32
      tt.reduce.return %7, %12, %w : f32, f32, f32
    }) : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>)
    %1 = arith.muli %p, %c4_i32 : i32
    %2 = tt.addptr %o, %1 : !tt.ptr<f32>, i32
    %3 = tt.splat %2 : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
    %4 = tt.addptr %3, %v_5 : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
    %5 = arith.divf %0#1, %0#2 : tensor<4xf32>
    tt.store %4, %5 : tensor<4x!tt.ptr<f32>>
    tt.return
  }
}
