"""Small programs that the tests of the front ends share."""

SCALE = """func.func @scale(%a: tensor<?x?xf32>, %s: f32) -> tensor<?x?xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%a : tensor<?x?xf32>) {
  ^bb0(%x: f32):
    %y = arith.mulf %x, %s : f32
    linalg.yield %y : f32
  } -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
"""
TOTAL = """func.func @total(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%partial = %c0) -> index {
    %next = arith.addi %partial, %i : index
    scf.yield %next : index
  }
  return %sum : index
}
"""
MISTAKE = """func.func @wrong(%a: f32) -> f32 {
  %b = arith.addf %a, %missing : f32
  return %b : f32
}
"""
UNDEFINED = """func.func @undefined() -> tensor<2xf32> {
  %e = tensor.empty() : tensor<2xf32>
  return %e : tensor<2xf32>
}
"""
FILL = """func.func @fill(%m: memref<3xf32>, %v: f32) {
  affine.for %i = 0 to 3 {
    memref.store %v, %m[%i] : memref<3xf32>
  }
  return
}
"""
