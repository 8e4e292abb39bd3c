// RUN: mlir-opt %s --math-expand-ops | FileCheck %s

// No processor has an exact reciprocal square root.

// CHECK:      %[[ROOT:.*]] = math.sqrt %x
// CHECK:      arith.divf %{{.*}}, %[[ROOT]]
func.func @f(%x: vector<4xf32>) -> vector<4xf32> {
  %y = math.rsqrt %x : vector<4xf32>
  return %y : vector<4xf32>
}
