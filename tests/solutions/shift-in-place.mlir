func.func @shift_right(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  scf.for %k = %c1 to %n step %c1 {
    %i = arith.subi %n, %k : index
    %before = arith.subi %i, %c1 : index
    %a = memref.load %x[%before] : memref<?xf32>
    memref.store %a, %x[%i] : memref<?xf32>
  }
  return
}
