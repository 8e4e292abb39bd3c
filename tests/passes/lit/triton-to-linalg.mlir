// RUN: mlir-opt %s --split-input-file --triton-to-linalg | FileCheck %s

// A pointer becomes a memref and an offset. Six arguments are added: the grid's sizes, then the program's ids.
// One element is reached through a view of size 1.

// CHECK-LABEL: func.func @number(%out: memref<*xi32>, %num_programs_x: i32,
// CHECK-SAME:      %program_id_x: i32, %program_id_y: i32, %program_id_z: i32)
// CHECK:         %[[CELL:.*]] = memref.reinterpret_cast %out to offset: [%{{.*}}], sizes: [1]
// CHECK:         memref.store %program_id_x, %[[CELL]]
tt.func @number(%out: !tt.ptr<i32>) {
  %id = tt.get_program_id x : i32
  %cell = tt.addptr %out, %id : !tt.ptr<i32>, i32
  tt.store %cell, %id : !tt.ptr<i32>
  tt.return
}

// -----

// The addresses x + 2 * lane are strided, and the mask lane < n is a box. So the load is a copy of the first n
// elements of a view with stride 2, over a block of zeros. No tensor of addresses is left.

// CHECK-LABEL: func.func @square_every_other
// CHECK:         %[[COUNT:.*]] = arith.maxsi
// CHECK:         %[[EVENS:.*]] = memref.reinterpret_cast %x to offset: [0], sizes: [8], strides: [2]
// CHECK:         linalg.fill
// CHECK:         %[[LIVE:.*]] = memref.subview %[[EVENS]][0] [%[[COUNT]]] [1]
// CHECK:         memref.copy %[[LIVE]]
// CHECK:         linalg.generic
// CHECK:           arith.mulf {{.*}} : f32
// CHECK:         tensor.extract_slice %{{.*}}[0] [%[[COUNT]]] [1]
// CHECK:         bufferization.materialize_in_destination {{.*}} in writable %[[LIVE]]
tt.func @square_every_other(%x: !tt.ptr<f32>, %n: i32) {
  %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %limit = tt.splat %n : i32 -> tensor<8xi32>
  %mask = arith.cmpi slt, %lanes, %limit : tensor<8xi32>
  %two = arith.constant dense<2> : tensor<8xi32>
  %offsets = arith.muli %lanes, %two : tensor<8xi32>
  %base = tt.splat %x : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %pointers = tt.addptr %base, %offsets : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %values = tt.load %pointers, %mask : tensor<8x!tt.ptr<f32>>
  %squares = arith.mulf %values, %values : tensor<8xf32>
  tt.store %pointers, %squares, %mask : tensor<8x!tt.ptr<f32>>
  tt.return
}

// -----

// The addresses x + lane * lane have no stride, so each lane loads for itself: a gather.
// A sum starts from its neutral value.

// CHECK-LABEL: func.func @sum_at_squares
// CHECK-NOT:     memref.copy
// CHECK:         memref.load
// CHECK-NEXT:    linalg.yield
// CHECK:         %[[START:.*]] = linalg.fill
// CHECK:         linalg.reduce {{.*}} outs(%[[START]] : tensor<f32>)
tt.func @sum_at_squares(%x: !tt.ptr<f32>) -> f32 {
  %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %offsets = arith.muli %lanes, %lanes : tensor<8xi32>
  %base = tt.splat %x : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %pointers = tt.addptr %base, %offsets : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %values = tt.load %pointers : tensor<8x!tt.ptr<f32>>
  %sum = "tt.reduce"(%values) <{axis = 0 : i32}> ({
  ^bb0(%so_far: f32, %value: f32):
    %next = arith.addf %so_far, %value : f32
    tt.reduce.return %next : f32
  }) : (tensor<8xf32>) -> f32
  tt.return %sum : f32
}

// -----

// A loop that moves all its pointers alike carries only how far they have gone, so its store is still a copy.

// CHECK-LABEL: func.func @clear_rows
// CHECK:         scf.for {{.*}} iter_args({{.*}}%distance = %{{.*}}) -> ({{.*}}index)
// CHECK:           memref.reinterpret_cast %{{.*}} to offset: [%distance], sizes: [8], strides: [1]
// CHECK:           bufferization.materialize_in_destination
tt.func @clear_rows(%x: !tt.ptr<f32>, %rows: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %width = arith.constant dense<8> : tensor<8xi32>
  %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %base = tt.splat %x : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %first = tt.addptr %base, %lanes : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %end = scf.for %i = %c0 to %rows step %c1 iter_args(%row = %first) -> tensor<8x!tt.ptr<f32>> : i32 {
    tt.store %row, %zeros : tensor<8x!tt.ptr<f32>>
    %next = tt.addptr %row, %width : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
    scf.yield %next : tensor<8x!tt.ptr<f32>>
  }
  tt.return
}
