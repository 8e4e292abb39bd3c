#first = affine_map<(k) -> (1, (k - 8) ceildiv 2)>
#end = affine_map<(k) -> (9, (k + 1) floordiv 2)>
func.func @sweep(%a: memref<9x10xi32>) {
  affine.for %k = 3 to 25 {
    affine.for %i = max #first(%k) to min #end(%k) {
      %j = affine.apply affine_map<(k, i) -> (k - 2 * i)>(%k, %i)
      %above = affine.load %a[%i - 1, %j + 1] : memref<9x10xi32>
      %left = affine.load %a[%i, %j - 1] : memref<9x10xi32>
      %sum = arith.addi %above, %left : i32
      affine.store %sum, %a[%i, %j] : memref<9x10xi32>
    }
  }
  return
}
