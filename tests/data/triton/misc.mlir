module {
  tt.func public @misc(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %b: !tt.ptr<i1>, %o: !tt.ptr<f32>, %f8: !tt.ptr<f8E5M2>, %mn: !tt.ptr<f32>) attributes {noinline = false} {
    %v = arith.constant dense<-1> : tensor<8xi32>
    %v_0 = arith.constant dense<true> : tensor<8xi1>
    %i = arith.constant 8 : i64
    %c31_i32 = arith.constant 31 : i32
    %cst = arith.constant dense<0.000000e+00> : tensor<8xf32>
    %v_1 = arith.constant 3 : i32
    %cst_2 = arith.constant dense<1> : tensor<8xi32>
    %cst_3 = arith.constant dense<1.000000e+02> : tensor<8xf32>
    %k = arith.constant dense<0> : tensor<8xi8>
    %c0_i32 = arith.constant 0 : i32
    %src = arith.constant 2 : i32
    %cst_4 = arith.constant dense<-2147483648> : tensor<8xi64>
    %cst_5 = arith.constant dense<2147483647> : tensor<8xi64>
    %c-2147483648_i64 = arith.constant -2147483648 : i64
    %c2147483647_i64 = arith.constant 2147483647 : i64
    %i_6 = arith.constant 8 : i32
    %p = tt.get_program_id x : i32
    %i_7 = arith.extsi %p : i32 to i64
    %i_8 = arith.muli %i_7, %i : i64
    %i_9 = arith.cmpi sle, %i_8, %c2147483647_i64 : i64
    %i_10 = arith.cmpi sge, %i_8, %c-2147483648_i64 : i64
    %i_11 = arith.andi %i_9, %i_10 : i1
    tt.assert %i_11, "int32 overflow detected for operation mul" : i1
    %i_12 = arith.muli %p, %i_6 : i32
    %i_13 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32>
    %i_14 = tt.splat %i_12 : i32 -> tensor<8xi32>
    %i_15 = arith.extsi %i_12 : i32 to i64
    %i_16 = tt.splat %i_15 : i64 -> tensor<8xi64>
    %i_17 = arith.extsi %i_13 : tensor<8xi32> to tensor<8xi64>
    %i_18 = arith.addi %i_16, %i_17 : tensor<8xi64>
    %i_19 = arith.cmpi sle, %i_18, %cst_5 : tensor<8xi64>
    %i_20 = arith.cmpi sge, %i_18, %cst_4 : tensor<8xi64>
    %i_21 = arith.andi %i_19, %i_20 : tensor<8xi1>
    tt.assert %i_21, "int32 overflow detected for operation add" : tensor<8xi1>
    %i_22 = arith.addi %i_14, %i_13 : tensor<8xi32>
    %src_23 = arith.remsi %p, %src : i32
    %src_24 = arith.cmpi eq, %src_23, %c0_i32 : i32
    %src_25 = arith.select %src_24, %x, %y : !tt.ptr<f32>
    %v_26 = tt.splat %src_25 : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
    %v_27 = tt.addptr %v_26, %i_22 : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
    %v_28 = tt.load %v_27 {cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_normal>, isVolatile = true} : tensor<8x!tt.ptr<f32>>
    %k_29 = tt.splat %b : !tt.ptr<i1> -> tensor<8x!tt.ptr<i1>>
    %k_30 = tt.addptr %k_29, %i_22 : tensor<8x!tt.ptr<i1>>, tensor<8xi32>
    %k_31 = tt.bitcast %k_30 : tensor<8x!tt.ptr<i1>> -> tensor<8x!tt.ptr<i8>>
    %k_32 = tt.load %k_31 : tensor<8x!tt.ptr<i8>>
    %k_33 = arith.cmpi ne, %k_32, %k : tensor<8xi8>
    %0 = arith.cmpf olt, %v_28, %cst_3 : tensor<8xf32>
    tt.assert %0, "big" : tensor<8xi1>
    ttg.barrier all
    %v_34 = tt.splat %x : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
    %v_35 = tt.addptr %v_34, %i_22 : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
    tt.assert %v_0, "int32 overflow detected for operation sub" : tensor<8xi1>
    %v_36 = tt.addptr %v_35, %v : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
    %v_37 = arith.cmpi sge, %i_22, %cst_2 : tensor<8xi32>
    %v_38 = arith.cmpi slt, %p, %v_1 : i32
    %v_39 = tt.splat %v_38 : i1 -> tensor<8xi1>
    %v_40 = arith.andi %v_37, %v_39 : tensor<8xi1>
    %v_41 = tt.load %v_36, %v_40, %v_28 : tensor<8x!tt.ptr<f32>>
    %v_42 = arith.select %k_33, %v_28, %v_41 : tensor<8xi1>, tensor<8xf32>
    %1 = tt.splat %o : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
    %2 = tt.addptr %1, %i_22 : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
    tt.store %2, %v_42 : tensor<8x!tt.ptr<f32>>
    %3 = arith.cmpf ogt, %v_42, %cst : tensor<8xf32>
    %4 = arith.extui %3 : tensor<8xi1> to tensor<8xi8>
    tt.store %k_31, %4 : tensor<8x!tt.ptr<i8>>
    %5 = tt.splat %f8 : !tt.ptr<f8E5M2> -> tensor<8x!tt.ptr<f8E5M2>>
    %6 = tt.addptr %5, %i_22 : tensor<8x!tt.ptr<f8E5M2>>, tensor<8xi32>
    %7 = tt.fp_to_fp %v_42, rounding = rtne : tensor<8xf32> -> tensor<8xf8E5M2>
    tt.store %6, %7 : tensor<8x!tt.ptr<f8E5M2>>
    %8 = tt.reshape %v_42 allow_reorder : tensor<8xf32> -> tensor<8xf32>
    %9 = "tt.reduce"(%8) <{axis = 0 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %17 = arith.minnumf %arg6, %arg7 : f32
      tt.reduce.return %17 : f32
    }) : (tensor<8xf32>) -> f32
    %10 = tt.bitcast %9 : f32 -> i32
    %11 = tt.bitcast %mn : !tt.ptr<f32> -> !tt.ptr<i32>
    %12 = arith.shrui %10, %c31_i32 : i32
    %13 = arith.cmpi ne, %12, %c0_i32 : i32
    %14 = arith.cmpi eq, %12, %c0_i32 : i32
    %15 = tt.atomic_rmw min, acq_rel, gpu, %11, %10, %14 : (!tt.ptr<i32>, i32, i1) -> i32
    %16 = tt.atomic_rmw umax, acq_rel, gpu, %11, %10, %13 : (!tt.ptr<i32>, i32, i1) -> i32
    tt.return
  }
}
