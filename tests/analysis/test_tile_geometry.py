"""Which points a tile holds and which elements it touches, against brute force."""

import random
from itertools import product

import pytest
from nests import copy, matmul, one_op

from mlirlab.analysis.tiling import Nest, Tiling
from mlirlab.api.module import ir_of
from mlirlab.dialects import linalg

MODULES = {
    "matmul": matmul(10, 20, 7),
    "convolution": one_op("conv_2d", "8x9", "3x3", "6x7"),
    "holes": copy("i, j", "i * 5 + j * 2", "40", "7x4"),
    "backward": copy("i, j", "20 - i * 2, j floordiv 3", "21x4", "9x11"),
}


@pytest.mark.parametrize("name", MODULES)
def test_tiles_cover_each_point_once_and_touch_what_they_say(name):
    (op,) = (op for op in ir_of(MODULES[name]).walk() if isinstance(op, linalg.Structured))
    nest = Nest.of(op, ["%x"] * len(op.operands))
    loops = range(len(nest.extents))
    rng = random.Random(0)
    for _ in range(8):
        tiling = Tiling.of(nest, [rng.randint(0, extent) for extent in nest.extents], rng.sample(loops, len(loops)))
        seen = set()
        for step in range(tiling.tile_count):
            points = set(product(*tiling.box(step)))
            assert {point for box in tiling.visited(step) for point in product(*box)} == seen
            assert not points & seen
            seen |= points
            touched = [{access.map.evaluate(point) for point in points} for access in nest.accesses]
            assert touched == [set(product(*access.touched(tiling.box(step)))) for access in nest.accesses]
            assert tiling.bytes_per_tile(step) == 4 * sum(map(len, touched))
        assert len(seen) == nest.points
