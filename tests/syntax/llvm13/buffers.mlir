#window = affine_map<(d0, d1) -> (d0 * 4 + d1 + 5)>
#row = affine_map<(d0, d1)[s0] -> (d0 * 4 + s0 + d1)>
memref.global "private" constant @table : memref<16xf32> =
    dense<[3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0, 5.0, 3.0, 5.0, 8.0, 9.0, 7.0, 9.0, 3.0]>
func @main() -> f32 {
  %c0 = constant 0 : index
  %c1 = constant 1 : index
  %one = constant 1.0 : f32
  %flat = memref.get_global @table : memref<16xf32>
  %a = memref.expand_shape %flat [[0, 1]] : memref<16xf32> into memref<4x4xf32>
  %inner = memref.subview %a[1, 1] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32, #window>
  %moved = memref.subview %a[%c1, %c0] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32, #row>
  %b = memref.alloc() : memref<2x2xf32>
  %c = memref.alloca() : memref<2x2xf32>
  linalg.copy(%moved, %b) : memref<2x2xf32, #row>, memref<2x2xf32>
  linalg.fill(%one, %c) : f32, memref<2x2xf32>
  linalg.matmul_column_major ins(%inner, %b : memref<2x2xf32, #window>, memref<2x2xf32>) outs(%c : memref<2x2xf32>)
  %image = memref.expand_shape %flat [[0, 1, 2, 3]] : memref<16xf32> into memref<1x4x4x1xf32>
  %filter = memref.expand_shape %b [[0], [1, 2, 3]] : memref<2x2xf32> into memref<2x2x1x1xf32>
  %out = memref.expand_shape %c [[0, 1], [2, 3]] : memref<2x2xf32> into memref<1x2x2x1xf32>
  linalg.conv(%filter, %image, %out) {strides = [2, 1], dilations = [1, 2]}
      : memref<2x2x1x1xf32>, memref<1x4x4x1xf32>, memref<1x2x2x1xf32>
  linalg.conv_2d_input_nhwc_filter_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%image, %filter : memref<1x4x4x1xf32>, memref<2x2x1x1xf32>) outs(%out : memref<1x2x2x1xf32>)
  %before = atomic_rmw addf %one, %c[%c0, %c1] : (f32, memref<2x2xf32>) -> f32
  %all = memref.collapse_shape %c [[0, 1]] : memref<2x2xf32> into memref<4xf32>
  %n = memref.dim %all, %c0 : memref<4xf32>
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %before) -> (f32) {
    %x = memref.load %all[%i] : memref<4xf32>
    %twice = addf %s, %s : f32
    %next = addf %twice, %x : f32
    scf.yield %next : f32
  }
  memref.dealloc %b : memref<2x2xf32>
  return %sum : f32
}
