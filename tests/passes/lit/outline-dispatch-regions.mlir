// RUN: mlir-opt %s --outline-dispatch-regions | FileCheck %s

// The body of a dispatch runs on the device, and the rest on the host. Here they part, to be compiled separately.
// The body becomes a function in an executable, which exports it under a name.

// CHECK:      flow.executable private @main_dispatch_0
// CHECK-NEXT:   flow.executable.export public @main_dispatch_0
// CHECK-NEXT:   builtin.module
// CHECK-NEXT:     func.func @main_dispatch_0(%in: {{.*}}readonly:tensor<4xf32>>, %out: {{.*}}writeonly:tensor<4xf32>>)
// CHECK:            math.exp
// CHECK:            return

// The host keeps only a launch of that name.

// CHECK:      func.func @main
// CHECK-NEXT:   %y = flow.dispatch @main_dispatch_0::@main_dispatch_0(%x)
// CHECK-NEXT:   return %y

!input = !iree_tensor_ext.dispatch.tensor<readonly:tensor<4xf32>>
!output = !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4xf32>>

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = flow.dispatch.workgroups(%x) : (tensor<4xf32>) -> tensor<4xf32> = (%in: !input, %out: !output) {
    %loaded = iree_tensor_ext.dispatch.tensor.load %in, offsets = [0], sizes = [4], strides = [1] : !input -> tensor<4xf32>
    %powers = math.exp %loaded : tensor<4xf32>
    iree_tensor_ext.dispatch.tensor.store %powers, %out, offsets = [0], sizes = [4], strides = [1] : tensor<4xf32> -> !output
    flow.return
  }
  return %y : tensor<4xf32>
}
