func.func @running_sum(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xi32>
  scf.for %i = %c1 to %n step %c1 {
    %a = memref.load %x[%i] : memref<?xi32>
    %before = arith.subi %i, %c1 : index
    %so_far = memref.load %x[%before] : memref<?xi32>
    %sum = arith.addi %so_far, %a : i32
    memref.store %sum, %x[%i] : memref<?xi32>
  }
  return
}
