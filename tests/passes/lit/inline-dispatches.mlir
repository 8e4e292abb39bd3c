// RUN: mlir-opt %s --form-dispatch-regions --inline-dispatches | FileCheck %s --check-prefix=WHOLE
// RUN: mlir-opt %s --form-dispatch-regions --distribute-workgroups="sizes=4,4" --inline-dispatches \
// RUN:   | FileCheck %s --check-prefix=GRID

// A kernel that runs once leaves just its ops.
// WHOLE-NOT: flow.
// WHOLE:     %[[PRODUCT:.*]] = linalg.matmul ins(%a, %b
// WHOLE:     return %[[PRODUCT]]

// One with a grid becomes loops, which carry the result from workgroup to workgroup.
// GRID-NOT: flow.
// GRID:     scf.for {{.*}} iter_args
// GRID:       linalg.matmul
// GRID:       tensor.insert_slice
func.func @f(%a: tensor<9x5xf32>, %b: tensor<5x7xf32>, %c: tensor<9x7xf32>) -> tensor<9x7xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<9x5xf32>, tensor<5x7xf32>) outs(%c : tensor<9x7xf32>) -> tensor<9x7xf32>
  return %r : tensor<9x7xf32>
}
