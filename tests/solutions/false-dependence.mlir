func.func @mirror(%a: memref<6x8xi32>) {
  affine.for %i = 0 to 6 {
    affine.for %j = 0 to 4 {
      %left = affine.load %a[%i, %j] : memref<6x8xi32>
      %right = affine.load %a[%i, 7 - %j] : memref<6x8xi32>
      affine.store %right, %a[%i, %j] : memref<6x8xi32>
      affine.store %left, %a[%i, 7 - %j] : memref<6x8xi32>
    }
  }
  return
}
