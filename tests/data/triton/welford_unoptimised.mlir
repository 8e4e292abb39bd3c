module {
  tt.func public @welford(%x: !tt.ptr<f32>, %o: !tt.ptr<f32>) attributes {noinline = false} {
    %p = tt.get_program_id x : i32
    %v = arith.constant 32 : i32
    %v_0 = arith.extsi %p : i32 to i64
    %v_1 = arith.extsi %v : i32 to i64
    %v_2 = arith.muli %v_0, %v_1 : i64
    %v_3 = arith.constant 2147483647 : i64
    %v_4 = arith.constant -2147483648 : i64
    %v_5 = arith.cmpi sle, %v_2, %v_3 : i64
    %v_6 = arith.cmpi sge, %v_2, %v_4 : i64
    %v_7 = arith.andi %v_5, %v_6 : i1
    %v_8 = arith.muli %p, %v : i32
    %v_9 = tt.addptr %x, %v_8 : !tt.ptr<f32>, i32
    %v_10 = tt.make_range {end = 4 : i32, start = 0 : i32} : tensor<4xi32>
    %v_11 = tt.expand_dims %v_10 {axis = 1 : i32} : tensor<4xi32> -> tensor<4x1xi32>
    %v_12 = arith.constant 8 : i32
    %v_13 = arith.constant dense<8> : tensor<4x1xi32>
    %v_14 = arith.extsi %v_11 : tensor<4x1xi32> to tensor<4x1xi64>
    %v_15 = arith.extsi %v_13 : tensor<4x1xi32> to tensor<4x1xi64>
    %v_16 = arith.muli %v_14, %v_15 : tensor<4x1xi64>
    %v_17 = arith.constant 2147483647 : i64
    %v_18 = arith.constant -2147483648 : i64
    %v_19 = arith.constant dense<2147483647> : tensor<4x1xi64>
    %v_20 = arith.cmpi sle, %v_16, %v_19 : tensor<4x1xi64>
    %v_21 = arith.constant dense<-2147483648> : tensor<4x1xi64>
    %v_22 = arith.cmpi sge, %v_16, %v_21 : tensor<4x1xi64>
    %v_23 = arith.andi %v_20, %v_22 : tensor<4x1xi1>
    %v_24 = arith.muli %v_11, %v_13 : tensor<4x1xi32>
    %v_25 = tt.splat %v_9 : !tt.ptr<f32> -> tensor<4x1x!tt.ptr<f32>>
    %v_26 = tt.addptr %v_25, %v_24 : tensor<4x1x!tt.ptr<f32>>, tensor<4x1xi32>
    %v_27 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32>
    %v_28 = tt.expand_dims %v_27 {axis = 0 : i32} : tensor<8xi32> -> tensor<1x8xi32>
    %v_29 = tt.broadcast %v_26 : tensor<4x1x!tt.ptr<f32>> -> tensor<4x8x!tt.ptr<f32>>
    %v_30 = tt.broadcast %v_28 : tensor<1x8xi32> -> tensor<4x8xi32>
    %v_31 = tt.addptr %v_29, %v_30 : tensor<4x8x!tt.ptr<f32>>, tensor<4x8xi32>
    %v_32 = tt.load %v_31 : tensor<4x8x!tt.ptr<f32>>
    %0 = tt.call @triton.language.standard.zeros_like__fp32S4_8S(%v_32) : (tensor<4x8xf32>) -> tensor<4x8xf32>
    %cst = arith.constant 1.000000e+00 : f32
    %cst_33 = arith.constant dense<1.000000e+00> : tensor<4x8xf32>
    %1:3 = "tt.reduce"(%v_32, %0, %cst_33) <{axis = 1 : i32}> ({
    ^bb0(%arg2: f32, %arg3: f32, %arg4: f32, %arg5: f32, %arg6: f32, %arg7: f32):
      %14:3 = tt.call @__main__.wc__fp32_fp32_fp32_fp32_fp32_fp32(%arg2, %arg3, %arg4, %arg5, %arg6, %arg7) : (f32, f32, f32, f32, f32, f32) -> (f32, f32, f32)
      tt.reduce.return %14#0, %14#1, %14#2 : f32, f32, f32
    }) : (tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>)
    %c4_i32 = arith.constant 4 : i32
    %2 = arith.extsi %p : i32 to i64
    %3 = arith.extsi %c4_i32 : i32 to i64
    %4 = arith.muli %2, %3 : i64
    %c2147483647_i64 = arith.constant 2147483647 : i64
    %c-2147483648_i64 = arith.constant -2147483648 : i64
    %5 = arith.cmpi sle, %4, %c2147483647_i64 : i64
    %6 = arith.cmpi sge, %4, %c-2147483648_i64 : i64
    %7 = arith.andi %5, %6 : i1
    %8 = arith.muli %p, %c4_i32 : i32
    %9 = tt.addptr %o, %8 : !tt.ptr<f32>, i32
    %10 = tt.make_range {end = 4 : i32, start = 0 : i32} : tensor<4xi32>
    %11 = tt.splat %9 : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
    %12 = tt.addptr %11, %10 : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
    %13 = arith.divf %1#1, %1#2 : tensor<4xf32>
    tt.store %12, %13 : tensor<4x!tt.ptr<f32>>
    tt.return
  }
  tt.func private @triton.language.standard.zeros_like__fp32S4_8S(%input: tensor<4x8xf32>) -> tensor<4x8xf32> attributes {noinline = false} {
    %0 = tt.call @triton.language.standard.zeros__Tc4_c8T_cfp32() : () -> tensor<4x8xf32>
    tt.return %0 : tensor<4x8xf32>
  ^bb1:
    %1 = ub.poison : tensor<4x8xf32>
    tt.return %1 : tensor<4x8xf32>
  }
  tt.func private @triton.language.standard.zeros__Tc4_c8T_cfp32() -> tensor<4x8xf32> attributes {noinline = false} {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<4x8xf32>
    tt.return %cst_0 : tensor<4x8xf32>
  ^bb1:
    %0 = ub.poison : tensor<4x8xf32>
    tt.return %0 : tensor<4x8xf32>
  }
  tt.func private @__main__.wc__fp32_fp32_fp32_fp32_fp32_fp32(%m1: f32, %s1: f32, %w1: f32, %m2: f32, %s2: f32, %w2: f32) -> (f32, f32, f32) attributes {noinline = false} {
    %d = arith.subf %m2, %m1 : f32
    %w = arith.addf %w1, %w2 : f32
    %r = arith.constant 0.000000e+00 : f32
    %r_0 = arith.cmpf oeq, %w, %r : f32
    %r_1 = arith.divf %w2, %w : f32
    %r_2 = arith.constant 0.000000e+00 : f32
    %r_3 = arith.select %r_0, %r_2, %r_1 : f32
    %0 = arith.mulf %d, %r_3 : f32
    %1 = arith.addf %m1, %0 : f32
    %2 = arith.addf %s1, %s2 : f32
    %3 = arith.mulf %d, %d : f32
    %4 = arith.mulf %3, %w1 : f32
    %5 = arith.mulf %4, %r_3 : f32
    %6 = arith.addf %2, %5 : f32
    tt.return %1, %6, %w : f32, f32, f32
  ^bb1:
    %7 = ub.poison : f32
    %8 = ub.poison : f32
    %9 = ub.poison : f32
    tt.return %7, %8, %9 : f32, f32, f32
  }
}
