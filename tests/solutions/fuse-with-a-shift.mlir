func.func @neighbours(%x: memref<?xi32>, %sums: memref<?xi32>, %products: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xi32>
  %first = affine.load %x[0] : memref<?xi32>
  affine.store %first, %sums[0] : memref<?xi32>
  affine.for %i = 1 to %n {
    %before = affine.load %sums[%i - 1] : memref<?xi32>
    %new = affine.load %x[%i] : memref<?xi32>
    %sum = arith.addi %before, %new : i32
    affine.store %sum, %sums[%i] : memref<?xi32>
    %product = arith.muli %before, %sum : i32
    affine.store %product, %products[%i - 1] : memref<?xi32>
  }
  return
}
