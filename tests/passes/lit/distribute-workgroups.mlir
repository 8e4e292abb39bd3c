// RUN: mlir-opt %s --split-input-file --form-dispatch-regions --distribute-workgroups="sizes=4,8" --canonicalize \
// RUN:   | FileCheck %s

// Each parallel loop is cut into tiles. A workgroup starts at the tile with its id, and strides by the number of
// workgroups, so the answer is the same however many there are. The innermost loop goes along x.
// It loads and stores only its own tile. The host asks for one workgroup per tile: 16 / 8 along x, 12 / 4 along y.

// CHECK-LABEL: func.func @tiles
// CHECK-DAG:       flow.dispatch.workgroup.id[1]
// CHECK-DAG:       flow.dispatch.workgroup.count[1]
// CHECK-DAG:       flow.dispatch.workgroup.id[0]
// CHECK:           scf.for %[[ROW:[^ ]*]] =
// CHECK:             scf.for %[[COLUMN:[^ ]*]] =
// CHECK:               dispatch.tensor.load {{.*}} offsets = [%[[ROW]], %[[COLUMN]]], sizes = [4, 8]
// CHECK:               linalg.exp
// CHECK:               dispatch.tensor.store {{.*}} offsets = [%[[ROW]], %[[COLUMN]]], sizes = [4, 8]
// CHECK:         } count(
// CHECK:           flow.return %c2{{.*}}, %c3{{.*}}, %c1
func.func @tiles(%x: tensor<12x16xf32>) -> tensor<12x16xf32> {
  %empty = tensor.empty() : tensor<12x16xf32>
  %y = linalg.exp ins(%x : tensor<12x16xf32>) outs(%empty : tensor<12x16xf32>) -> tensor<12x16xf32>
  return %y : tensor<12x16xf32>
}

// -----

// A reduction is never shared out, since two workgroups would add to one element. Each takes four whole rows.

// CHECK-LABEL: func.func @reduction
// CHECK:           scf.for
// CHECK-NOT:       scf.for
// CHECK:             linalg.matvec ins({{.*}} : tensor<4x16xf32>, tensor<16xf32>)
func.func @reduction(%a: tensor<12x16xf32>, %x: tensor<16xf32>) -> tensor<12xf32> {
  %sum = arith.constant dense<0.0> : tensor<12xf32>
  %y = linalg.matvec ins(%a, %x : tensor<12x16xf32>, tensor<16xf32>) outs(%sum : tensor<12xf32>) -> tensor<12xf32>
  return %y : tensor<12xf32>
}
