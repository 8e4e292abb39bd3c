// RUN: mlir-opt %s --convert-func-to-llvm | FileCheck %s

// A memref of rank 1 is five arguments, and two results are one struct.

// CHECK:      llvm.func @f(%{{.*}}: !llvm.ptr, %m: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %x: f32)
// CHECK-SAME: -> !llvm.struct<(f32, f32)>
// CHECK:      llvm.return
func.func @f(%m: memref<?xf32>, %x: f32) -> (f32, f32) {
  return %x, %x : f32, f32
}
