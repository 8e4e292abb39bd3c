module {
  tt.func public @softmax(%x: !tt.ptr<f32>, %o: !tt.ptr<f32>, %rows: i32, %n: i32) attributes {noinline = false} {
    %cst = arith.constant dense<0xFF800000> : tensor<1024xf32>
    %0 = tt.get_program_id x : i32
    %1 = tt.get_num_programs x : i32
    scf.for %r = %0 to %rows step %1 : i32 {
      %i = tt.make_range {end = 1024 : i32, start = 0 : i32} : tensor<1024xi32>
      %v = arith.muli %r, %n : i32
      %v_0 = tt.addptr %x, %v : !tt.ptr<f32>, i32
      %v_1 = tt.splat %v_0 : !tt.ptr<f32> -> tensor<1024x!tt.ptr<f32>>
      %v_2 = tt.addptr %v_1, %i : tensor<1024x!tt.ptr<f32>>, tensor<1024xi32>
      %v_3 = tt.splat %n : i32 -> tensor<1024xi32>
      %v_4 = arith.cmpi slt, %i, %v_3 : tensor<1024xi32>
      %v_5 = tt.load %v_2, %v_4, %cst : tensor<1024x!tt.ptr<f32>>
      %e = "tt.reduce"(%v_5) <{axis = 0 : i32}> ({
      ^bb0(%e_9: f32, %e_10: f32):
        %e_11 = arith.maxnumf %e_9, %e_10 : f32
        tt.reduce.return %e_11 : f32
      }) : (tensor<1024xf32>) -> f32
      %e_6 = tt.splat %e : f32 -> tensor<1024xf32>
      %e_7 = arith.subf %v_5, %e_6 : tensor<1024xf32>
      %e_8 = math.exp %e_7 : tensor<1024xf32>
      %2 = tt.addptr %o, %v : !tt.ptr<f32>, i32
      %3 = tt.splat %2 : !tt.ptr<f32> -> tensor<1024x!tt.ptr<f32>>
      %4 = tt.addptr %3, %i : tensor<1024x!tt.ptr<f32>>, tensor<1024xi32>
      %5 = "tt.reduce"(%e_8) <{axis = 0 : i32}> ({
      ^bb0(%arg5: f32, %arg6: f32):
        %8 = arith.addf %arg5, %arg6 : f32
        tt.reduce.return %8 : f32
      }) : (tensor<1024xf32>) -> f32
      %6 = tt.splat %5 : f32 -> tensor<1024xf32>
      %7 = arith.divf %e_8, %6 : tensor<1024xf32>
      tt.store %4, %7, %v_4 : tensor<1024x!tt.ptr<f32>>
    }
    tt.return
  }
}
