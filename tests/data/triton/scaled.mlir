module {
  tt.func public @scaled(%a: !tt.ptr<i8>, %s: !tt.ptr<i8>, %b: !tt.ptr<bf16>, %o: !tt.ptr<f32>) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<32x32xf32>
    %B = arith.constant dense<32> : tensor<64x1xi32>
    %S = arith.constant dense<2> : tensor<32x1xi32>
    %cst_0 = arith.constant dense<32> : tensor<32x1xi32>
    %r = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32>
    %A = tt.expand_dims %r {axis = 1 : i32} : tensor<32xi32> -> tensor<32x1xi32>
    %A_1 = arith.muli %A, %cst_0 : tensor<32x1xi32>
    %A_2 = tt.splat %a : !tt.ptr<i8> -> tensor<32x1x!tt.ptr<i8>>
    %A_3 = tt.addptr %A_2, %A_1 : tensor<32x1x!tt.ptr<i8>>, tensor<32x1xi32>
    %A_4 = tt.expand_dims %r {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
    %A_5 = tt.broadcast %A_3 : tensor<32x1x!tt.ptr<i8>> -> tensor<32x32x!tt.ptr<i8>>
    %A_6 = tt.broadcast %A_4 : tensor<1x32xi32> -> tensor<32x32xi32>
    %A_7 = tt.addptr %A_5, %A_6 : tensor<32x32x!tt.ptr<i8>>, tensor<32x32xi32>
    %A_8 = tt.load %A_7 : tensor<32x32x!tt.ptr<i8>>
    %S_9 = arith.muli %A, %S : tensor<32x1xi32>
    %S_10 = tt.splat %s : !tt.ptr<i8> -> tensor<32x1x!tt.ptr<i8>>
    %S_11 = tt.addptr %S_10, %S_9 : tensor<32x1x!tt.ptr<i8>>, tensor<32x1xi32>
    %S_12 = tt.make_range {end = 2 : i32, start = 0 : i32} : tensor<2xi32>
    %S_13 = tt.expand_dims %S_12 {axis = 0 : i32} : tensor<2xi32> -> tensor<1x2xi32>
    %S_14 = tt.broadcast %S_11 : tensor<32x1x!tt.ptr<i8>> -> tensor<32x2x!tt.ptr<i8>>
    %S_15 = tt.broadcast %S_13 : tensor<1x2xi32> -> tensor<32x2xi32>
    %S_16 = tt.addptr %S_14, %S_15 : tensor<32x2x!tt.ptr<i8>>, tensor<32x2xi32>
    %S_17 = tt.load %S_16 : tensor<32x2x!tt.ptr<i8>>
    %B_18 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32>
    %B_19 = tt.expand_dims %B_18 {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
    %B_20 = arith.muli %B_19, %B : tensor<64x1xi32>
    %B_21 = tt.splat %b : !tt.ptr<bf16> -> tensor<64x1x!tt.ptr<bf16>>
    %B_22 = tt.addptr %B_21, %B_20 : tensor<64x1x!tt.ptr<bf16>>, tensor<64x1xi32>
    %B_23 = tt.broadcast %B_22 : tensor<64x1x!tt.ptr<bf16>> -> tensor<64x32x!tt.ptr<bf16>>
    %B_24 = tt.broadcast %A_4 : tensor<1x32xi32> -> tensor<64x32xi32>
    %B_25 = tt.addptr %B_23, %B_24 : tensor<64x32x!tt.ptr<bf16>>, tensor<64x32xi32>
    %B_26 = tt.load %B_25 : tensor<64x32x!tt.ptr<bf16>>
    %0 = tt.splat %o : !tt.ptr<f32> -> tensor<32x1x!tt.ptr<f32>>
    %1 = tt.addptr %0, %A_1 : tensor<32x1x!tt.ptr<f32>>, tensor<32x1xi32>
    %2 = tt.broadcast %1 : tensor<32x1x!tt.ptr<f32>> -> tensor<32x32x!tt.ptr<f32>>
    %3 = tt.addptr %2, %A_6 : tensor<32x32x!tt.ptr<f32>>, tensor<32x32xi32>
    %4 = tt.dot_scaled %A_8 scale %S_17, %B_26, %cst lhs = e2m1 rhs = bf16 {fastMath = false} : tensor<32x32xi8>, tensor<32x2xi8> * tensor<64x32xbf16> -> tensor<32x32xf32>
    tt.store %3, %4 : tensor<32x32x!tt.ptr<f32>>
    tt.return
  }
}
