// RUN: mlir-opt %s --convert-arith-to-llvm | FileCheck %s

// The function still has its old type, so casts join it to the converted op.

// CHECK:      unrealized_conversion_cast %a : index to i64
// CHECK-NEXT: llvm.add %{{.*}} : i64
// CHECK-NEXT: unrealized_conversion_cast %{{.*}} : i64 to index
func.func @f(%a: index) -> index {
  %y = arith.addi %a, %a : index
  return %y : index
}
