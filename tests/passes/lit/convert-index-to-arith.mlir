// RUN: mlir-opt %s --convert-index-to-arith | FileCheck %s

// Each op has a twin in arith.

// CHECK:      arith.maxsi %a, %b : index
func.func @f(%a: index, %b: index) -> index {
  %y = index.maxs %a, %b
  return %y : index
}
