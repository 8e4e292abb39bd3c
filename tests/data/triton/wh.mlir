module {
  tt.func public @wh(%x: !tt.ptr<f32>, %o: !tt.ptr<f32>, %n: i32) attributes {noinline = false} {
    %acc = arith.constant dense<0.000000e+00> : tensor<4xf32>
    %c1_i32 = arith.constant 1 : i32
    %cst = arith.constant dense<4> : tensor<4xi32>
    %c4_i32 = arith.constant 4 : i32
    %c2_i32 = arith.constant 2 : i32
    %c0_i32 = arith.constant 0 : i32
    %i = tt.make_range {end = 4 : i32, start = 0 : i32} : tensor<4xi32>
    %p = tt.splat %x : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
    %p_0 = tt.addptr %p, %i : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
    %k:3 = scf.while (%p_1 = %p_0, %acc_2 = %acc, %k_3 = %c0_i32) : (tensor<4x!tt.ptr<f32>>, tensor<4xf32>, i32) -> (tensor<4x!tt.ptr<f32>>, tensor<4xf32>, i32) {
      %5 = tt.get_program_id x : i32
      %6 = arith.addi %n, %5 : i32
      %7 = arith.cmpi slt, %k_3, %6 : i32
      scf.condition(%7) %p_1, %acc_2, %k_3 : tensor<4x!tt.ptr<f32>>, tensor<4xf32>, i32
    } do {
    ^bb0(%p_1: tensor<4x!tt.ptr<f32>>, %acc_2: tensor<4xf32>, %k_3: i32):
      %acc_4 = tt.load %p_1 : tensor<4x!tt.ptr<f32>>
      %acc_5 = arith.addf %acc_2, %acc_4 : tensor<4xf32>
      %5 = arith.remsi %k_3, %c2_i32 : i32
      %6 = arith.cmpi eq, %5, %c0_i32 : i32
      %7 = scf.if %6 -> tensor<4x!tt.ptr<f32>> {
        %p_7 = tt.addptr %p_1, %cst : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
        scf.yield %p_7 : tensor<4x!tt.ptr<f32>>
      } else {
        %p_7 = tt.addptr %p_1, %i : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
        scf.yield %p_7 : tensor<4x!tt.ptr<f32>>
      }
      %k_6 = arith.addi %k_3, %c1_i32 : i32
      scf.yield %7, %acc_5, %k_6 : tensor<4x!tt.ptr<f32>>, tensor<4xf32>, i32
    }
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c4_i32 : i32
    %2 = tt.addptr %o, %1 : !tt.ptr<f32>, i32
    %3 = tt.splat %2 : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
    %4 = tt.addptr %3, %i : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
    tt.store %4, %k#1 : tensor<4x!tt.ptr<f32>>
    tt.return
  }
}
