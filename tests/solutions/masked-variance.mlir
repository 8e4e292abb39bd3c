tt.func @variance(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %row = tt.get_program_id x : i32
  %start = arith.muli %row, %n : i32
  %first = tt.addptr %x, %start : !tt.ptr<f32>, i32
  %firsts = tt.splat %first : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %pointers = tt.addptr %firsts, %lanes : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %ns = tt.splat %n : i32 -> tensor<8xi32>
  %mask = arith.cmpi slt, %lanes, %ns : tensor<8xi32>
  %a = tt.load %pointers, %mask, %zeros : tensor<8x!tt.ptr<f32>>
  %count = arith.sitofp %n : i32 to f32
  %sum = tt.call @add_up(%a) : (tensor<8xf32>) -> f32
  %mean = arith.divf %sum, %count : f32
  %means = tt.splat %mean : f32 -> tensor<8xf32>
  %centred = arith.subf %a, %means : tensor<8xf32>
  %inside = arith.select %mask, %centred, %zeros : tensor<8xi1>, tensor<8xf32>
  %squares = arith.mulf %inside, %inside : tensor<8xf32>
  %spread = tt.call @add_up(%squares) : (tensor<8xf32>) -> f32
  %variance = arith.divf %spread, %count : f32
  %to = tt.addptr %out, %row : !tt.ptr<f32>, i32
  tt.store %to, %variance : !tt.ptr<f32>
  tt.return
}
tt.func private @add_up(%lanes: tensor<8xf32>) -> f32 {
  %sum = "tt.reduce"(%lanes) <{axis = 0 : i32}> ({
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tt.reduce.return %r : f32
  }) : (tensor<8xf32>) -> f32
  tt.return %sum : f32
}
