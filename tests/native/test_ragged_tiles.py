"""Tiles that do not divide: the full ones get code of their own, and every element gets its answer."""

import numpy as np
import pytest
from schedule_cases import matmul

import mlirlab


def scheduled(payload, masks, tiles=(3, 8, 1)):
    s = mlirlab.Schedule()
    block, _ = s.tile_using_forall(s.match("linalg.matmul"), [0, 16])
    tile, *_ = s.tile_using_for(block, tiles)
    if masks:
        s.vectorize(tile, tiles)
    function = s.vectorize_children_and_apply_patterns(s.match("func.func"))
    s.apply_patterns(function, "canonicalization")
    s.apply_cse(function)
    loops = s.match("scf.for", within=function)
    s.apply_licm(loops)
    s.hoist_loop_invariant_subsets(loops)
    return s.apply(mlirlab.parse(payload))


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("masks", [False, True])
def test_every_remainder(masks, depth):
    module = scheduled(matmul("?", "?", "?"), masks, (3, 8, depth))
    compiled, numbers = module.f.native(), np.random.default_rng(0)
    counts = module.apply("canonicalize,one-shot-bufferize,split-full-tiles").op_counts()
    assert counts["scf.if"] == counts["memref.alloc"] == 1
    for m, n, k in [(0, 5, 2), (3, 8, 0), (2, 7, 1), (6, 16, 4), (7, 27, 5), (11, 33, 3)]:
        a, b, c = (numbers.integers(-3, 4, shape).astype(np.float32) for shape in ((m, k), (k, n), (m, n)))
        np.testing.assert_equal([compiled(a, b, c), module.f(a, b, c)], [c + a @ b] * 2)


def test_a_masked_accumulator_stays_in_registers():
    module = scheduled(matmul(7, 27, 5), masks=True)
    assert "vector<3x8xf32>) {" in str(module)
    counts = module.apply("one-shot-bufferize,lower-vectors").op_counts()
    assert counts["vector.fma"] and not counts["vector.reduction"]


@pytest.mark.parametrize("columns", [128, 144, 150, 300])
def test_the_kernel_over_several_blocks_of_columns(columns):
    numbers = np.random.default_rng(0)
    a, b, c = (numbers.integers(-3, 4, shape).astype(np.float32) for shape in ((7, 512), (512, columns), (7, columns)))
    for sizes in [(7, columns, 512), ("?", "?", "?")]:
        np.testing.assert_equal(mlirlab.parse(matmul(*sizes)).f.native("optimize-for-cpu")(a, b, c), c + a @ b)
