// RUN: mlir-opt %s --split-input-file --convert-elementwise-to-linalg | FileCheck %s

// The same op, on scalars, becomes the body of a linalg.generic. The result needs a new tensor of the operand's size.

// CHECK-LABEL: func.func @add
// CHECK:         %[[SIZE:.*]] = tensor.dim %a
// CHECK-NEXT:    %[[EMPTY:.*]] = tensor.empty(%[[SIZE]])
// CHECK-NEXT:    linalg.generic
// CHECK-SAME:      iterator_types = ["parallel", "parallel"]
// CHECK-SAME:      ins(%a, %b : {{.*}}) outs(%[[EMPTY]] :
// CHECK:           %[[SUM:.*]] = arith.addf {{.*}} : f32
// CHECK-NEXT:      linalg.yield %[[SUM]]
func.func @add(%a: tensor<?x4xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %sum = arith.addf %a, %b : tensor<?x4xf32>
  return %sum : tensor<?x4xf32>
}

// -----

// Vectors are left alone: an op on them already stands for one instruction.

// CHECK-LABEL: func.func @vectors
// CHECK-NEXT:    arith.addf {{.*}} : vector<4xf32>
func.func @vectors(%a: vector<4xf32>, %b: vector<4xf32>) -> vector<4xf32> {
  %sum = arith.addf %a, %b : vector<4xf32>
  return %sum : vector<4xf32>
}
