tt.func @relu(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
  %c4 = arith.constant 4 : i32
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %id = tt.get_program_id x : i32
  %start = arith.muli %id, %c4 : i32
  %starts = tt.splat %start : i32 -> tensor<4xi32>
  %lanes = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
  %offsets = arith.addi %starts, %lanes : tensor<4xi32>
  %ns = tt.splat %n : i32 -> tensor<4xi32>
  %mask = arith.cmpi slt, %offsets, %ns : tensor<4xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
  %from = tt.addptr %xs, %offsets : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
  %a = tt.load %from, %mask : tensor<4x!tt.ptr<f32>>
  %y = arith.maximumf %a, %zeros : tensor<4xf32>
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
  %to = tt.addptr %outs, %offsets : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
  tt.store %to, %y, %mask : tensor<4x!tt.ptr<f32>>
  tt.return
}
