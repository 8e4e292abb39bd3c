!shared = memref<128xf32, #gpu.address_space<workgroup>>
func.func @row_maxima(%x: memref<?x?xf32>, %out: memref<?xf32>) {
  %lowest = arith.constant 0xFF800000 : f32  // minus infinity
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  %columns = memref.dim %x, %c1 : memref<?x?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) workgroup(%best : !shared) {
    %own = scf.for %j = %tx to %columns step %c128 iter_args(%so_far = %lowest) -> f32 {
      %element = memref.load %x[%bx, %j] : memref<?x?xf32>
      %next = arith.maximumf %so_far, %element : f32
      scf.yield %next : f32
    }
    memref.store %own, %best[%tx] : !shared
    scf.for %round = %c0 to %c7 step %c1 {
      gpu.barrier
      %half = arith.shrui %c64, %round : index
      %is_busy = arith.cmpi ult, %tx, %half : index
      scf.if %is_busy {
        %other = arith.addi %tx, %half : index
        %a = memref.load %best[%tx] : !shared
        %b = memref.load %best[%other] : !shared
        %greater = arith.maximumf %a, %b : f32
        memref.store %greater, %best[%tx] : !shared
      }
    }
    %is_first = arith.cmpi eq, %tx, %c0 : index
    scf.if %is_first {
      %greatest = memref.load %best[%c0] : !shared
      memref.store %greatest, %out[%bx] : memref<?xf32>
    }
    gpu.terminator
  }
  return
}
