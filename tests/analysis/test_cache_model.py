"""The cache model against a plain simulation, which shares no code with it."""

import random
from collections import OrderedDict
from itertools import product

import numpy as np
import pytest
from nests import matmul

from mlirlab import MLIRError
from mlirlab.analysis import cache
from mlirlab.analysis.cache.distances import Distances
from mlirlab.analysis.cache.memory import operands_of
from mlirlab.analysis.cache.reuses import Walks
from mlirlab.analysis.tiling import Access, Nest, Tiling
from mlirlab.ir.affine import AffineMap, dim

d0, d1, d2, d3, d4, d5, d6 = map(dim, range(7))


def nest(extents, *indices, element_bytes=4):
    """Each operand is just large enough for its indices."""
    accesses = []
    for results in indices:
        map = AffineMap.of(len(extents), results)
        corners = map.evaluate([0] * len(extents)), map.evaluate([extent - 1 for extent in extents])
        shape = tuple(max(ends) + 1 for ends in zip(*corners))
        accesses.append(Access("%x", shape, map, element_bytes, is_written=False))
    return Nest(tuple(extents), (), tuple(accesses), operations=1)


NESTS = {
    "matmul": nest([29, 37, 23], [d0, d2], [d2, d1], [d0, d1]),
    "matmul of bytes": nest([9, 70, 45], [d0, d2], [d2, d1], [d0, d1], element_bytes=1),
    "batch matmul": nest([3, 13, 21, 19], [d0, d1, d3], [d0, d3, d2], [d0, d1, d2], element_bytes=8),
    "transpose": nest([131, 173], [d1, d0], [d0, d1]),
    "column sums": nest([150, 141], [d0, d1], [d1]),
    "sum of all": nest([90, 205], [d0, d1], []),
    "broadcast": nest([17, 30, 35], [d0, d2], [d1], [d0, d1, d2]),
    "reversal and diagonal": nest([101, 150], [160 - d1], [d0, d0], [d0, d1]),
    "strided convolution": nest(
        [2, 6, 7, 5, 3, 3, 7], [d0, d1 * 2 + d4, d2 * 2 + d5, d6], [d4, d5, d6, d3], [d0, d1, d2, d3]
    ),
    "dilated pooling": nest([5, 19, 27, 3, 3], [d0, d1 * 3 + d3 * 2, d2 * 3 + d4 * 2], [d0, d1, d2]),
}


def random_tiling(nest, rng):
    loops = range(len(nest.extents))
    return Tiling.of(nest, [rng.randint(0, extent) for extent in nest.extents], rng.sample(loops, len(loops)))


def points_in_order(tiling):
    extents, sizes = tiling.nest.extents, tiling.sizes
    for starts in product(*(range(0, extents[loop], sizes[loop]) for loop in tiling.order)):
        corner = [start for _, start in sorted(zip(tiling.order, starts))]
        yield from product(*(range(at, min(at + size, end)) for at, size, end in zip(corner, sizes, extents)))


def plain_trace(tiling):
    coordinates = list(np.array(list(points_in_order(tiling))).T)
    columns = []
    for position, access in enumerate(tiling.nest.accesses):
        element = np.zeros_like(coordinates[0])
        for index, size in zip(access.map.evaluate(coordinates), access.shape):
            element = element * size + index
        columns.append(position * 1_000_000 + element * access.element_bytes // 64)
    return np.transpose(columns).ravel().tolist()


def plain_misses(trace, capacity):
    held, misses = OrderedDict(), 0
    for line in trace:
        if line in held:
            held.move_to_end(line)
            continue
        misses += 1
        held[line] = None
        if len(held) > capacity:
            held.popitem(last=False)
    return misses


def around_the_cliff(tiling):
    """The two neighbouring capacities between which the misses fall past the middle of their range."""
    too_small, enough = 4, 1024
    middle = (cache.simulate(tiling, too_small) * cache.simulate(tiling, enough)) ** 0.5
    while enough - too_small > 1:
        capacity = (too_small + enough) // 2
        if cache.simulate(tiling, capacity) > middle:
            too_small = capacity
        else:
            enough = capacity
    return too_small, enough


@pytest.mark.parametrize("name", NESTS)
def test_the_simulation_is_exact_and_the_estimate_is_within_a_tenth(name):
    rng = random.Random(name)
    for tiling in (Tiling.of(NESTS[name], ()), random_tiling(NESTS[name], rng)):
        trace = plain_trace(tiling)
        for capacity in (32, *around_the_cliff(tiling)):
            expected = plain_misses(trace, capacity)
            assert cache.simulate(tiling, capacity) == expected
            assert cache.estimate(tiling, capacity) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("name", NESTS)
def test_sampled_reuses_are_real_and_their_distances_exact(name):
    tiling = random_tiling(NESTS[name], random.Random(name))
    operands, trace = operands_of(tiling.nest), plain_trace(tiling)
    step_of = {point: step for step, point in enumerate(points_in_order(tiling))}
    for position, operand in enumerate(operands):
        walks = Walks(tiling, operand, position, np.random.default_rng(0))
        reuse_count = 0
        drawn = [(depth, kind) for depth in range(len(tiling.levels)) for kind in walks.enter(depth)]
        for depth, reuses in drawn:
            reuse_count += reuses.weight.sum()
            some = np.flatnonzero(reuses.weight)[::400]
            reuses = reuses._make(array[..., some] for array in reuses)
            distances = Distances(tiling, operands, depth, reuses)
            for k, distance in enumerate(distances.exact(np.ones(len(some), bool))):
                first, last = (step_of[tuple(points[:, k])] * len(operands) + position for points in reuses[:2])
                between = set(trace[first + 1 : last])
                assert trace[first] == trace[last] and trace[first] not in between
                assert distances.at_least[k] <= distance == len(between) <= distances.at_most[k]
        assert walks.lines_used + reuse_count == pytest.approx(tiling.nest.points, rel=0.1)


@pytest.mark.parametrize(("rows", "is_simulated"), [(54, True), (55, False)])
def test_both_sides_of_the_change_of_method(rows, is_simulated):
    tiling = Tiling.of(nest([rows, 61, 50], [d0, d2], [d2, d1], [d0, d1]), [15, 15, 15])
    found = cache.misses(tiling, 2048)
    assert found.is_simulated == is_simulated
    assert found.total == pytest.approx(plain_misses(plain_trace(tiling), 32), rel=0.1)


def test_a_line_that_ends_one_row_and_begins_the_next_misses_twice():
    tiling = Tiling.of(nest([12, 342, 25], [d0, d2], [d2, d1], [d0, d1], element_bytes=1), ())
    assert cache.estimate(tiling, 64) == pytest.approx(plain_misses(plain_trace(tiling), 64), rel=0.03)


def test_a_huge_matmul_on_either_side_of_a_cliff():
    """Untiled, each row of the result reads all of %b. That stays only if a row of %a and of %c fit beside it."""
    explorer = matmul(100_000, 1024, 2048).tiles(sizes=[])
    a_row, b, c_row = 2048 // 16, 2048 * 1024 // 16, 1024 // 16  # in lines
    assert explorer.misses(64 * b) == pytest.approx(100_000 * (a_row + b + c_row), rel=0.1)
    assert explorer.misses(64 * (b + 2 * a_row + 2 * c_row)) == pytest.approx(b + 100_000 * (a_row + c_row), rel=0.1)


def test_an_index_that_is_not_linear_is_simulated_or_refused():
    def upsampling(side):
        return Tiling.of(nest([side, side], [d0 // 2, d1 // 2], [d0, d1]), [9, 50])

    found = cache.misses(upsampling(510), 512)
    assert found.is_simulated and found.total == plain_misses(plain_trace(upsampling(510)), 8)
    with pytest.raises(MLIRError, match="d0 floordiv 2 is not linear"):
        cache.misses(upsampling(5000), 512)
