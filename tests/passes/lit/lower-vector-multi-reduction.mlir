// RUN: mlir-opt %s --lower-vector-multi-reduction | FileCheck %s
// RUN: mlir-opt %s --lower-vector-multi-reduction="lowering-strategy=inner-reduction" | FileCheck %s --check-prefix=INNER

// CHECK: vector.transpose
// CHECK-COUNT-3: arith.addf {{.*}} : vector<2xf32>
// INNER-COUNT-2: vector.reduction <add>, {{.*}} : vector<3xf32> into f32
func.func @row_sums(%m: vector<2x3xf32>, %acc: vector<2xf32>) -> vector<2xf32> {
  %r = vector.multi_reduction <add>, %m, %acc [1] : vector<2x3xf32> to vector<2xf32>
  return %r : vector<2xf32>
}
