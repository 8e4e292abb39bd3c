// RUN: mlir-opt %s --split-input-file --scf-for-loop-peeling --mlir-print-local-scope | FileCheck %s

// Tiles of 4 over 10 elements have sizes 4, 4 and 2, so the size needs an affine.min.
// Once the last step has a loop of its own, every tile of the first loop has size 4.

// CHECK-LABEL: func.func @ten
// CHECK:         %[[EIGHT:.*]] = arith.constant 8 : index
// CHECK:         scf.for %{{.*}} = %c0 to %[[EIGHT]] step %c4
// CHECK-NEXT:      %[[FULL:.*]] = arith.constant 4 : index
// CHECK-NEXT:      call @work(%{{.*}}, %[[FULL]])
// CHECK:         scf.for %{{.*}} = %[[EIGHT]] to %c10 step %c4
// CHECK-NEXT:      %[[REST:.*]] = affine.apply affine_map<({{.*}}) -> (-{{.*}} + 10)>
// CHECK-NEXT:      call @work(%{{.*}}, %[[REST]])
func.func private @work(index, index)
func.func @ten() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  scf.for %i = %c0 to %c10 step %c4 {
    %size = affine.min affine_map<(i) -> (10 - i, 4)>(%i)
    func.call @work(%i, %size) : (index, index) -> ()
  }
  return
}

// -----

// If the bound is known only in a run, so is the place of the cut: the last multiple of 4.

// CHECK-LABEL: func.func @unknown
// CHECK:         %[[CUT:.*]] = affine.max {{.*}} floordiv 4) * 4
// CHECK-NEXT:    scf.for %{{.*}} = %c0 to %[[CUT]] step %c4
// CHECK:         scf.for %{{.*}} = %[[CUT]] to %n step %c4
// CHECK-NOT:     affine.min
func.func private @work(index, index)
func.func @unknown(%n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %size = affine.min affine_map<(i)[n] -> (n - i, 4)>(%i)[%n]
    func.call @work(%i, %size) : (index, index) -> ()
  }
  return
}
