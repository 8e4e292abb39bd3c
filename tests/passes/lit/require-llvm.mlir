// RUN: mlir-opt %s --require-llvm --split-input-file --verify-diagnostics | FileCheck %s

// What is all in the llvm dialect passes. Anything else is named.

// CHECK:      llvm.func @done
llvm.func @done() {
  llvm.return
}

// -----

llvm.func @not_done(%x: f32) -> f32 {
  // expected-error @below {{cannot be lowered to the llvm dialect}}
  %y = arith.negf %x : f32
  llvm.return %y : f32
}
