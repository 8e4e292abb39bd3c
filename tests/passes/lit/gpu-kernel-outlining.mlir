// RUN: mlir-opt %s --gpu-kernel-outlining | FileCheck %s

// The constant and the callee are copied, the buffer is passed, and the thread's id comes from an op.

// CHECK:      module attributes {gpu.container_module}
// CHECK:      gpu.launch_func @fill_kernel::@fill_kernel blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1) args(%m : memref<8xf32>)
// CHECK:      gpu.module @fill_kernel
// CHECK-NEXT: gpu.func @fill_kernel(%m: memref<8xf32>) workgroup(%spare : memref<8xf32, #gpu.address_space<workgroup>>) kernel
// CHECK-SAME: known_block_size = array<i32: 8, 1, 1>
// CHECK-NEXT: arith.constant 2.0
// CHECK-NEXT: gpu.thread_id x
// CHECK:      gpu.return
// CHECK:      func.func private @same
func.func private @same(%x: f32) -> f32 {
  return %x : f32
}
func.func @fill(%m: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %two = arith.constant 2.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
      workgroup(%spare : memref<8xf32, #gpu.address_space<workgroup>>) {
    %x = func.call @same(%two) : (f32) -> f32
    memref.store %x, %m[%tx] : memref<8xf32>
    gpu.terminator
  }
  return
}
