!shared = memref<64xi32, #gpu.address_space<workgroup>>
func.func @running_sums(%x: memref<?x64xi32>) {
  %zero = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c64 = arith.constant 64 : index
  %rows = memref.dim %x, %c0 : memref<?x64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) workgroup(%sums : !shared) {
    %first = memref.load %x[%bx, %tx] : memref<?x64xi32>
    memref.store %first, %sums[%tx] : !shared
    scf.for %round = %c0 to %c6 step %c1 {
      %distance = arith.shli %c1, %round : index
      %has_left = arith.cmpi uge, %tx, %distance : index
      gpu.barrier
      %left = scf.if %has_left -> i32 {
        %from = arith.subi %tx, %distance : index
        %found = memref.load %sums[%from] : !shared
        scf.yield %found : i32
      } else {
        scf.yield %zero : i32
      }
      gpu.barrier
      %own = memref.load %sums[%tx] : !shared
      %sum = arith.addi %own, %left : i32
      memref.store %sum, %sums[%tx] : !shared
    }
    %last = memref.load %sums[%tx] : !shared
    memref.store %last, %x[%bx, %tx] : memref<?x64xi32>
    gpu.terminator
  }
  return
}
