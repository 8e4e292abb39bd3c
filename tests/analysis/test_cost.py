"""FLOPs against textbook counts, and misses against loops written out in Python on a cache of this file's own."""

import itertools
import random
from collections import OrderedDict

import numpy as np
import pytest
from numpy_models import gpt, gpt_example
from random_schedules import RandomSchedule

import mlirlab
from mlirlab.analysis.cost import misses as estimator
from mlirlab.analysis.cost import observed
from mlirlab.analysis.cost.observed import observed_tally
from mlirlab.api.module import definition_of


def lru_misses(touches, cache_bytes):
    """`touches` are the name of an array, and a position in it counted in f32 elements."""
    cache, misses = OrderedDict(), 0
    for name, position in touches:
        line = (name, position // 16)
        if line in cache:
            cache.move_to_end(line)
            continue
        misses += 1
        cache[line] = None
        if len(cache) > cache_bytes // 64:
            cache.popitem(last=False)
    return misses


def matmul(m, n, k):
    a, b, c = f"tensor<{m}x{k}xf32>", f"tensor<{k}x{n}xf32>", f"tensor<{m}x{n}xf32>"
    return mlirlab.parse(f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}""")


def tiled_matmul(sizes, tiles, order):
    schedule = mlirlab.Schedule()
    schedule.tile_using_for(schedule.match("linalg.matmul"), tiles, order)
    return schedule.apply(matmul(*sizes))["f"]


def tiled_matmul_touches(sizes, tiles, order):
    _, n, k = sizes
    for corner in itertools.product(*(range(0, sizes[loop], tiles[loop]) for loop in order)):
        starts = [corner[order.index(loop)] for loop in range(3)]
        spans = (range(start, min(start + tile, size)) for start, tile, size in zip(starts, tiles, sizes))
        for row, column, term in itertools.product(*spans):
            yield from (("a", row * k + term), ("b", term * n + column), ("c", row * n + column))


def random_tiling(seed, least, most):
    rng = random.Random(seed)
    sizes = [rng.randint(least, most) for _ in range(3)]
    return sizes, [rng.randint(1, size - 1) for size in sizes], rng.sample(range(3), 3)


@pytest.mark.parametrize("seed", range(6))
def test_a_short_tiled_matmul_is_exact(seed):
    tiling = random_tiling(seed, 9, 30)
    cost = tiled_matmul(*tiling).cost()
    assert cost.flops == 2 * np.prod(tiling[0])
    for cache_bytes in (64, 512, 2048):
        assert cost.is_exact(cache_bytes)
        assert cost.misses(cache_bytes) == lru_misses(tiled_matmul_touches(*tiling), cache_bytes)


@pytest.mark.parametrize("seed", range(4))
def test_a_long_tiled_matmul_is_estimated_within_five_percent(seed):
    tiling, cache_bytes = random_tiling(seed, 70, 85), [1024, 4096, 16384][seed % 3]
    cost = tiled_matmul(*tiling).cost()
    assert not cost.is_exact(cache_bytes)
    assert cost.misses(cache_bytes) == pytest.approx(lru_misses(tiled_matmul_touches(*tiling), cache_bytes), rel=0.05)
    assert cost.misses(cache_bytes) == tiled_matmul(*tiling).cost().misses(cache_bytes)


def test_a_long_call_whose_loops_fit_is_exact():
    cost = tiled_matmul([80, 80, 80], [16, 16, 16], [0, 1, 2]).cost()
    assert cost.is_exact(2**20) and cost.misses(2**20) == 3 * 80 * 80 // 16


TRIANGLE = """
func.func @f(%a: memref<{n}x{n}xf32>, %x: memref<{n}xf32>) {{
  affine.for %i = 0 to {n} {{
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {{
      %l = affine.load %a[%j, %i] : memref<{n}x{n}xf32>
      affine.if affine_set<(j) : (j mod 3 == 0)>(%j) {{
        %v = affine.load %x[%j] : memref<{n}xf32>
        %p = math.fma %l, %v, %v : f32
        affine.store %p, %x[%i] : memref<{n}xf32>
      }}
    }}
  }}
  return
}}"""


def triangle_touches(n):
    for i in range(n):
        for j in range(i):
            yield "a", j * n + i
            if j % 3 == 0:
                yield from (("x", j), ("x", i))


@pytest.mark.parametrize("n, cache_bytes, error", [(45, 1024, 0), (300, 8192, 0.05)])
def test_a_triangle_with_a_condition(n, cache_bytes, error, monkeypatch):
    monkeypatch.setattr(estimator, "ALWAYS_SIMULATED", 50_000)
    cost = mlirlab.parse(TRIANGLE.format(n=n))["f"].cost()
    chosen = sum(len(range(0, i, 3)) for i in range(n))
    assert (cost.flops, cost.bytes) == (2 * chosen, 4 * (n * (n - 1) // 2 + 2 * chosen))
    assert cost.is_exact(cache_bytes) == (not error)
    assert cost.misses(cache_bytes) == pytest.approx(lru_misses(triangle_touches(n), cache_bytes), rel=error)


def test_a_register_tile_of_vectors_with_masks():
    sizes, tiles = (10, 21, 7), (4, 8, 2)
    schedule = mlirlab.Schedule()
    tile, *_ = schedule.tile_using_for(schedule.match("linalg.matmul"), tiles)
    schedule.vectorize(tile, tiles)
    cost = schedule.apply(matmul(*sizes))["f"].cost()

    def touches():
        for corner in itertools.product(*map(range, (0, 0, 0), sizes, tiles)):
            rows, columns, terms = (range(at, min(at + tile, size)) for at, tile, size in zip(corner, tiles, sizes))
            output = [("c", row * 21 + column) for row in rows for column in columns]
            yield from output
            yield from (("a", row * 7 + term) for row in rows for term in terms)
            yield from (("b", term * 21 + column) for column in columns for term in terms)
            yield from output

    assert cost.flops == 2 * 12 * 24 * 8  # the lanes that are masked off compute too
    assert [cost.misses(size) for size in (256, 768)] == [lru_misses(touches(), size) for size in (256, 768)]


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
@pytest.mark.parametrize("seed", range(16))
def test_random_schedules_cost_what_a_run_counts_and_what_a_whole_simulation_does(seed, monkeypatch):
    case = RandomSchedule(seed, moves=3)
    function = case.scheduled["main"]
    cost, tally = function.cost(*case.arguments), observed_tally(definition_of(function), case.arguments, None)
    assert (cost.flops, cost.bytes) == (tally.flops, tally.bytes)
    exact = cost.misses(512)
    monkeypatch.setattr(estimator, "ALWAYS_SIMULATED", 0)
    assert function.cost(*case.arguments).misses(512) == pytest.approx(exact, rel=0.05)


def one_op(op, *types):
    *inputs, result = (f"tensor<{type}>" for type in types)
    arguments = ", ".join(f"%x{k}: {type}" for k, type in enumerate(inputs))
    text = op.replace("TYPES", f"({', '.join(inputs)}) -> {result}")
    return mlirlab.parse(f"func.func @f({arguments}) -> {result} {{\n%r = {text}\nreturn %r : {result}\n}}")


CONVOLUTION = """stablehlo.convolution(%x0, %x1) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : TYPES"""
TOSA_CONVOLUTION = """tosa.conv2d %x0, %x1, %x2, %x3, %x3 {acc_type = f32, dilation = array<i64: 1, 1>,
    pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x5x5x2xf32>, tensor<4x3x3x2xf32>, tensor<4xf32>,
    tensor<1xf32>, tensor<1xf32>) -> tensor<1x3x3x4xf32>"""
DOT = "stablehlo.dot_general %x0, %x1, batching_dims = [0] x [0], contracting_dims = [2] x [1] : TYPES"
REDUCE = "stablehlo.reduce(%x0 init: %x1) applies stablehlo.add across dimensions = [1] : TYPES"


@pytest.mark.parametrize(
    "op, types, flops, elements",
    [
        (DOT, ["2x3x5xf32", "2x5x7xf32", "2x3x7xf32"], 2 * 2 * 3 * 5 * 7, 30 + 70 + 42),
        (CONVOLUTION, ["1x5x5x4xf32", "3x3x2x6xf32", "1x3x3x6xf32"], 2 * 54 * 18, 100 + 108 + 54),
        (REDUCE, ["3x5xf32", "f32", "3xf32"], 15, 19),
        ("stablehlo.add %x0, %x1 : TYPES", ["6xi32"] * 3, 0, 18),
        ("stablehlo.slice %x0 [2:5] : TYPES", ["9xf32", "3xf32"], 0, 6),
        ("stablehlo.reshape %x0 : TYPES", ["6xf32", "2x3xf32"], 0, 0),
        ("tosa.add %x0, %x1 : TYPES", ["4x5xf32", "1x5xf32", "4x5xf32"], 20, 45),
        ("tosa.reduce_sum %x0 {axis = 1 : i32} : TYPES", ["4x5xf32", "4x1xf32"], 20, 24),
        (TOSA_CONVOLUTION, ["1x5x5x2xf32", "4x3x3x2xf32", "4xf32", "1xf32", "1x3x3x4xf32"], 36 * 37, 163),
    ],
)
def test_ops_on_whole_tensors(op, types, flops, elements):
    module = one_op(op, *types)
    cost = module["f"].cost()
    assert (cost.flops, cost.bytes) == (flops, 4 * elements)
    assert cost.flops == module.apply("to-linalg")["f"].cost().flops or "tosa.conv2d" in op


def test_a_read_that_broadcasts_counts_each_element_once():
    module = mlirlab.parse("""
    func.func @f(%x: tensor<3xf32>) -> vector<3x16xf32> {
      %c0 = arith.constant 0 : index
      %pad = arith.constant 0.0 : f32
      %v = vector.transfer_read %x[%c0], %pad {in_bounds = [true, true], permutation_map = affine_map<(i) -> (i, 0)>}
        : tensor<3xf32>, vector<3x16xf32>
      return %v : vector<3x16xf32>
    }""")
    assert module["f"].cost().bytes == 3 * 4


def test_fusion_keeps_the_flops_and_saves_bytes_and_misses():
    x = np.zeros(4096, np.float32)
    module = mlirlab.from_numpy(lambda x: np.exp(x * x) + x, x)
    apart, fused = module["main"].cost(x), module.apply("to-linalg,linalg-fuse-elementwise-ops")["main"].cost(x)
    assert apart.flops == fused.flops == 3 * 4096
    assert (apart.bytes, fused.bytes) == (7 * x.nbytes, 2 * x.nbytes)
    assert (apart.misses(1024), fused.misses(1024)) == (7 * 256, 2 * 256)


def test_layers_that_are_alike_keep_their_own_buffers():
    def layers(x, first, second):
        return np.tanh(np.tanh(x @ first) @ second)

    cost = mlirlab.from_numpy(layers, *np.zeros((3, 64, 64), np.float32))["main"].cost()
    assert cost.misses(2**20) == 7 * 256  # three arguments and four results


@pytest.mark.parametrize("cache_bytes", [4096, 65536])
def test_a_model_that_is_too_large_to_follow_every_line_of(cache_bytes, monkeypatch):
    example = gpt_example(layers=1, width=48, tokens=24)
    function = mlirlab.from_numpy(gpt, *example).apply("to-linalg")["main"]
    monkeypatch.setattr(observed, "MOST_TOUCHES", 0)
    monkeypatch.setattr(estimator, "ALWAYS_SIMULATED", 10**8)
    exact = function.cost(*example).misses(cache_bytes)
    monkeypatch.setattr(estimator, "ALWAYS_SIMULATED", 0)
    monkeypatch.setattr(estimator, "LONGEST_TRACE", 10_000)
    assert function.cost(*example).misses(cache_bytes) == pytest.approx(exact, rel=0.05)


def test_dynamic_sizes_come_from_the_arguments():
    function = matmul("?", "?", "?").apply("tile{sizes=4,4,4}")["f"]
    assert function.cost(np.ones((5, 6)), np.ones((6, 7)), np.ones((5, 7))).flops == 2 * 5 * 6 * 7
    with pytest.raises(mlirlab.MLIRError, match="needs the arguments"):
        function.cost()
    with pytest.raises(mlirlab.MLIRError, match="takes 3 arguments"):
        function.cost(np.ones((5, 6)))


GATHER = """
func.func @f(%n: memref<1xindex>, %at: memref<?xindex>, %x: memref<4096xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %end = LENGTH
  %sum = scf.for %i = %c0 to %end step %c1 iter_args(%so_far = %zero) -> f32 {
    %j = memref.load %at[%i] : memref<?xindex>
    %v = memref.load %x[%j] : memref<4096xf32>
    %next = arith.addf %so_far, %v : f32
    scf.yield %next : f32
  }
  return %sum : f32
}"""
FROM_DATA, FROM_SIZE = "memref.load %n[%c0] : memref<1xindex>", "memref.dim %at, %c0 : memref<?xindex>"


def gathering(length, count):
    places = np.random.default_rng(0).integers(0, 4096, count)
    cost = mlirlab.parse(GATHER.replace("LENGTH", length))["f"].cost(np.array([count]), places, np.ones(4096, "f4"))
    touches = [touch for i, j in enumerate(places) for touch in (("at", 2 * i), ("x", j))]
    return cost, lru_misses(touches, 4096)


def test_a_path_that_depends_on_data_is_run(monkeypatch):
    cost, expected = gathering(FROM_DATA, 500)
    assert (cost.flops, cost.bytes, cost.misses(4096)) == (500, 8 + 500 * 12, expected + 1)
    assert cost.is_exact(4096)
    monkeypatch.setattr(observed, "MOST_TOUCHES", 100)
    cost, _ = gathering(FROM_DATA, 500)
    with pytest.raises(mlirlab.MLIRError, match="depends on the data") as caught:
        cost.misses(4096)
    assert caught.value.line == 7 and "depends on the data" in cost._repr_html_()


def test_many_indices_from_data_are_taken_as_random_and_the_view_says_so():
    cost, expected = gathering(FROM_SIZE, 50_000)
    assert not cost.is_exact(4096) and cost.misses(4096) == pytest.approx(expected, rel=0.05)
    assert "a guess" in cost._repr_html_()


def test_each_program_of_a_grid_counts_its_own_trips():
    kernel = mlirlab.parse("""tt.func @f(%out: !tt.ptr<f32>, %x: f32) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %id = tt.get_program_id x : i32
      scf.for %i = %c0 to %id step %c1 : i32 {
        %square = arith.mulf %x, %x : f32
        tt.store %out, %square : !tt.ptr<f32>
      }
      tt.return
    }""")["f"]
    cost = kernel.cost(np.zeros(1, np.float32), 2.0, grid=(5,))
    assert (cost.flops, cost.bytes, cost.misses(64)) == (10, 40, 1)


def test_kernels_are_followed_or_refused():
    module = matmul(5, 6, 7)
    assert module.apply("to-dispatch,outline-dispatch-regions")["f"].cost().flops == 2 * 5 * 6 * 7
    with pytest.raises(mlirlab.MLIRError, match="cannot see"):
        module.apply("to-llvm")["f"].cost()


def test_an_op_with_no_rule_is_named():
    cost = one_op("stablehlo.cholesky %x0, lower = true : TYPES", "4x4xf32", "4x4xf32")["f"].cost()
    with pytest.warns(mlirlab.MLIRWarning, match="no rule"):
        assert cost.flops == 0
    assert cost.uncounted == {"stablehlo.cholesky"} and "at least" in cost._repr_html_()


@pytest.mark.parametrize("size", [0, 63, 1.5, "32k"])
def test_a_cache_needs_a_size(size):
    with pytest.raises(mlirlab.MLIRError, match="whole number of bytes"):
        matmul(2, 2, 2)["f"].cost().misses(size)
