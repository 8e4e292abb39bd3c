// RUN: mlir-opt %s --symbol-dce | FileCheck %s --implicit-check-not=@ping --implicit-check-not=@pong

// A private symbol lives if something public refers to it, directly or in turn: @main needs @weight, which needs @table.

// CHECK: memref.global "private" constant @table
memref.global "private" constant @table : memref<f32> = dense<0.5>

// CHECK: func.func private @weight
func.func private @weight() -> f32 {
  %table = memref.get_global @table : memref<f32>
  %weight = memref.load %table[] : memref<f32>
  return %weight : f32
}

// CHECK: func.func @main
func.func @main() -> f32 {
  %weight = call @weight() : () -> f32
  return %weight : f32
}

// Each of these has a caller, but nothing public leads to either. Both go.

func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}

// A public function stays even so, because it may be called from outside.

// CHECK: func.func @uncalled
func.func @uncalled() {
  return
}
