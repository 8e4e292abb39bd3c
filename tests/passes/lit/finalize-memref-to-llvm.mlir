// RUN: mlir-opt %s --finalize-memref-to-llvm | FileCheck %s

// Element [i, j] lies 6 * i + j elements after the aligned pointer.

// CHECK:      llvm.mlir.constant(6 : i64)
// CHECK-NEXT: llvm.mul
// CHECK-NEXT: %[[POSITION:.*]] = llvm.add
// CHECK-NEXT: %[[ALIGNED:.*]] = llvm.extractvalue %{{.*}}[1]
// CHECK-NEXT: %[[ADDRESS:.*]] = llvm.getelementptr %[[ALIGNED]][%[[POSITION]]]
// CHECK-NEXT: llvm.load %[[ADDRESS]]
func.func @f(%m: memref<4x6xf32>, %i: index, %j: index) -> f32 {
  %y = memref.load %m[%i, %j] : memref<4x6xf32>
  return %y : f32
}
