// RUN: mlir-opt %s --outline-linalg-ops | FileCheck %s

// Both fills call one function. Its buffer is new, so LLVM is told that nothing else points at it.

// CHECK:      func.func private @two_map(%x: f32, %{{.*}}: memref<4xf32> {llvm.noalias}) attributes {no_inline}
// CHECK-NOT:  func.func private
// CHECK:      func.func @two
// CHECK:      call @two_map(%x, %a)
// CHECK-NEXT: call @two_map(%y, %b)
func.func @two(%x: f32, %y: f32) -> (memref<4xf32>, memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
  linalg.fill ins(%y : f32) outs(%b : memref<4xf32>)
  return %a, %b : memref<4xf32>, memref<4xf32>
}
