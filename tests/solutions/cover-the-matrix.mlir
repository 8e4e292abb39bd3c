func.func @add_bias(%x: memref<?x?xf32>, %bias: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  %columns = memref.dim %x, %c1 : memref<?x?xf32>
  %across = arith.ceildivui %columns, %c32 : index
  %down = arith.ceildivui %rows, %c8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %across, %gy = %down, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c8, %sz = %c1) {
    %i = gpu.global_id y
    %j = gpu.global_id x
    %has_row = arith.cmpi ult, %i, %rows : index
    %has_column = arith.cmpi ult, %j, %columns : index
    %inside = arith.andi %has_row, %has_column : i1
    scf.if %inside {
      %a = memref.load %x[%i, %j] : memref<?x?xf32>
      %b = memref.load %bias[%j] : memref<?xf32>
      %sum = arith.addf %a, %b : f32
      memref.store %sum, %x[%i, %j] : memref<?x?xf32>
    }
    gpu.terminator
  }
  return
}
