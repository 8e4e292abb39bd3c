!shared = memref<1056xi32, #gpu.address_space<workgroup>>
func.func @row_sums(%x: memref<?x32xi32>, %out: memref<?xi32>) {
  %zero = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %rows = memref.dim %x, %c0 : memref<?x32xi32>
  %blocks = arith.ceildivui %rows, %c32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) workgroup(%tile : !shared) {
    %top = arith.muli %bx, %c32 : index
    %remaining = arith.subi %rows, %top : index
    %count = arith.minui %remaining, %c32 : index
    scf.for %row = %c0 to %count step %c1 {
      %i = arith.addi %top, %row : index
      %a = memref.load %x[%i, %tx] : memref<?x32xi32>
      %to = affine.apply affine_map<(r, c) -> (r * 33 + c)>(%row, %tx)
      memref.store %a, %tile[%to] : !shared
    }
    gpu.barrier
    %has_row = arith.cmpi ult, %tx, %count : index
    scf.if %has_row {
      %sum = scf.for %column = %c0 to %c32 step %c1 iter_args(%so_far = %zero) -> i32 {
        %from = affine.apply affine_map<(r, c) -> (r * 33 + c)>(%tx, %column)
        %b = memref.load %tile[%from] : !shared
        %next = arith.addi %so_far, %b : i32
        scf.yield %next : i32
      }
      %mine = arith.addi %top, %tx : index
      memref.store %sum, %out[%mine] : memref<?xi32>
    }
    gpu.terminator
  }
  return
}
