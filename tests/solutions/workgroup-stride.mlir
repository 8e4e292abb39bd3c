func.func @workgroup(%x: memref<?xf32>, %id: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %first = arith.muli %id, %c4 : index
  %stride = arith.muli %count, %c4 : index
  scf.for %start = %first to %n step %stride {
    %end = affine.min affine_map<(start)[n] -> (start + 4, n)>(%start)[%n]
    scf.for %i = %start to %end step %c1 {
      %a = memref.load %x[%i] : memref<?xf32>
      %twice = arith.addf %a, %a : f32
      memref.store %twice, %x[%i] : memref<?xf32>
    }
  }
  return
}
