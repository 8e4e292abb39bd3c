"""The passes on affine loops keep what a run leaves in memory, and print what mlir-opt accepts."""

import random

import affine_nests
import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab


@pytest.mark.parametrize(
    ("pipeline", "make"),
    [
        ("affine-loop-tile{tile-sizes=3,2,2}", lambda nests: nests.nest(nests.random.randint(2, 3))),
        ("affine-loop-interchange", lambda nests: nests.nest(2)),
        ("affine-loop-interchange{order=2,0,1}", lambda nests: nests.nest(3)),
        ("affine-parallelize", lambda nests: nests.nest(2, is_perfect=nests.random.random() < 0.7)),
        ("affine-loop-fusion", affine_nests.Nests.neighbours),
    ],
)
def test_random_nests_keep_their_answers(pipeline, make):
    changed, declined = [], 0
    for seed in range(40):
        module = mlirlab.parse(affine_nests.text_of(make(affine_nests.Nests(random.Random(seed))))[0])
        after = module.apply(pipeline)
        declined += "dependence from the" in str(after.remarks)
        if str(after) != str(module):
            changed.append(str(after))
            np.testing.assert_array_equal(
                affine_nests.memory_after(after), affine_nests.memory_after(module), str(module)
            )
    assert len(changed) >= 5 and declined >= 5
    mlir_opt("// -----\n".join(changed), "--split-input-file")


def test_loops_are_not_fused_across_a_call_that_writes_through_a_cast():
    module = mlirlab.parse("""
    func.func private @clear(%m: memref<?xf32>) {
      %zero = arith.constant 0.0 : f32
      affine.store %zero, %m[1] : memref<?xf32>
      return
    }
    func.func @f(%a: memref<4xf32>, %b: memref<4xf32>, %x: f32) {
      %any = memref.cast %a : memref<4xf32> to memref<?xf32>
      affine.for %i = 0 to 4 { affine.store %x, %a[%i] : memref<4xf32> }
      func.call @clear(%any) : (memref<?xf32>) -> ()
      affine.for %i = 0 to 4 {
        %v = affine.load %a[%i] : memref<4xf32>
        affine.store %v, %b[%i] : memref<4xf32>
      }
      return
    }""")
    fused, (a, b) = module.apply("affine-loop-fusion"), np.zeros((2, 4), np.float32)
    fused.f(a, b, 5.0)
    assert b.tolist() == [5, 0, 5, 5] and "func.call on line 10" in str(fused.remarks)


@pytest.mark.parametrize("size", [0, 1, 7, 9])
def test_a_triangle_of_unknown_size_is_interchanged_and_tiled(size):
    module = mlirlab.parse("""func.func @f(%a: memref<9x9xindex>, %n: index) {
      affine.for %i = 0 to %n {
        affine.for %j = affine_map<(i) -> (i)>(%i) to %n {
          %v = affine.load %a[%i, %j] : memref<9x9xindex>
          %w = arith.addi %v, %n : index
          affine.store %w, %a[%i, %j] : memref<9x9xindex>
        }
      }
      return
    }""")
    after, counts = module.apply("affine-loop-interchange,affine-loop-tile{tile-size=4}"), np.zeros((9, 9), np.int64)
    after.f(counts, size)
    assert not after.remarks and after.op_counts()["affine.for"] == 4
    np.testing.assert_array_equal(counts, np.pad(np.triu(np.full((size, size), size)), (0, 9 - size)))


def test_a_reduction_is_parallel_only_on_request():
    module = mlirlab.parse("""func.func @f(%a: memref<8xi32>, %start: i32) -> i32 {
      %r = affine.for %i = 0 to 8 iter_args(%sum = %start) -> i32 {
        %v = affine.load %a[%i] : memref<8xi32>
        %next = arith.addi %v, %sum : i32
        affine.yield %next : i32
      }
      return %r : i32
    }""")
    assert "needs the %sum of the one before" in str(module.apply("affine-parallelize").remarks)
    parallel = module.apply("affine-parallelize{parallel-reductions}")
    assert "affine.parallel" in parallel.op_counts() and parallel.f(np.arange(8, dtype=np.int32), 100) == 128
