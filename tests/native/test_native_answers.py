"""Machine code gives the answers of NumPy, and of the real compilers that the ops' examples were run by."""

import os
import random

import aliasing_programs
import ml_dtypes
import numpy as np
import pytest
import scipy.special
import vector_programs
from expected_values import difference, stored
from observed_examples import OPS, program_of, run
from random_programs import RandomProgram

import mlirlab

ROUNDS = int(os.environ.get("MLIRLAB_RANDOM_ROUNDS", 1))
SCHEDULES = [
    "",
    "optimize-for-cpu",
    "to-loops",
    "tile{sizes=0,2,3 fuse=true forall=true}",
    "tile{sizes=2,2 fuse=true},scf-for-loop-peeling,canonicalize,vectorize,canonicalize",
]


def as_lists(results):
    return [np.asarray(result).tolist() for result in (results if isinstance(results, tuple) else [results])]


@pytest.mark.parametrize("dialect", "arith cf complex func index math memref ml_program scf tm_tensor vector".split())
def test_each_ops_example(dialect, monkeypatch):
    monkeypatch.setattr(mlirlab.Module, "run", lambda module, entry, *args: module[entry].native()(*args))
    names = [name for name in OPS if name.startswith(f"{dialect}.") and name != "tm_tensor.topk"]
    departures = {name: difference(stored()[name], run(program_of(name).text)) for name in names}
    assert {name: departure for name, departure in departures.items() if departure} == {}


@pytest.mark.parametrize("pipeline", SCHEDULES)
def test_random_linalg_programs(pipeline):
    for seed in range(SCHEDULES.index(pipeline), 15 * ROUNDS, len(SCHEDULES)):
        program = RandomProgram(seed)
        main = mlirlab.parse(program.text).main
        assert as_lists(main.native(pipeline)(*program.arguments)) == as_lists(main(*program.arguments)), seed


@pytest.mark.parametrize("pipeline", SCHEDULES[:3])
def test_random_loops_and_branches_on_tensors(pipeline):
    for seed in range(SCHEDULES.index(pipeline), 9 * ROUNDS, 3):
        f, numbers = mlirlab.parse(aliasing_programs.random_program(seed)).f, np.random.default_rng(seed)
        arguments = [*(numbers.integers(-99, 99, (size, size), np.int32) for size in (4, 4, 2)), True, False]
        assert as_lists(f.native(pipeline)(*arguments)) == as_lists(f(*arguments)), seed


@pytest.mark.parametrize("kind", vector_programs.KINDS)
def test_random_vector_programs(kind):
    for seed in range(2 * ROUNDS):
        made = vector_programs.Program(random.Random(seed))
        kind(made)
        f, (ours, reference) = mlirlab.parse(str(made)).f, (made.inputs(np.random.default_rng(seed)) for _ in range(2))
        f.native()(*ours)
        f(*reference)
        np.testing.assert_equal(ours, reference, err_msg=str(made))


def elementwise(op, source, target, pipeline=""):
    types = f"tensor<?x{source}>" + ("" if op.startswith("math") else f" to tensor<?x{target}>")
    return mlirlab.parse(f"""func.func @f(%x: tensor<?x{source}>) -> tensor<?x{target}> {{
      %y = {op} %x : {types}
      return %y : tensor<?x{target}>
    }}""").f.native(pipeline)


def assert_same_floats(found, expected):
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


SMALL_FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name, dtype", SMALL_FLOATS.items())
def test_every_small_float_and_every_tie_between_two(name, dtype):
    every = np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{np.dtype(dtype).itemsize}").view(dtype)
    exact = every.astype(np.float32)
    assert_same_floats(elementwise("arith.extf", name, "f32")(every), exact)
    finite = np.unique(exact[np.isfinite(exact)])
    ties = finite[:-1] / 2 + finite[1:] / 2
    near = [exact, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), finite * 1.05, finite * 1e30]
    given = np.concatenate(near, dtype=np.float32)
    assert_same_floats(elementwise("arith.truncf", "f32", name)(given), given.astype(dtype))
    just_above = np.nextafter(ties.astype(np.float64), np.inf)  # by way of a plain f32, half of these would go down
    np.testing.assert_array_equal(elementwise("arith.truncf", "f64", name)(just_above).astype(np.float32), finite[1:])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name, exact", [("exp", np.exp), ("log", np.log), ("tanh", np.tanh), ("erf", scipy.special.erf)]
)
def test_approximations_are_within_three_units_in_the_last_place(name, exact):
    spread = np.arange(0, 2**32, 2111).astype(np.uint32).view(np.float32)
    x = np.concatenate([spread, np.linspace(-105, 90, 10**5), [0.0, -0.0, np.inf, -np.inf, np.nan]], dtype=np.float32)
    compiled, expected = elementwise(f"math.{name}", "f32", "f32", "optimize-for-cpu"), exact(x.astype(np.float64))
    assert f"{name}f" not in compiled.assembly and f"llvm.{name}" not in compiled.llvm_ir
    found, rounded = compiled(x), expected.astype(np.float32)
    is_finite = np.isfinite(rounded)
    assert_same_floats(found[~is_finite], rounded[~is_finite])
    assert (abs(found - expected) / np.spacing(abs(rounded)))[is_finite].max() <= 3


def contraction(spec, sizes, element, dynamic):
    """As in np.einsum, added to an initial value."""
    operands = spec.replace("->", ",").split(",")
    loops = list(dict.fromkeys(operands[2] + operands[0] + operands[1]))
    types = [f"tensor<{''.join('?x' if dynamic else f'{sizes[d]}x' for d in each)}{element}>" for each in operands]
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in operands)
    kinds = ", ".join('"parallel"' if loop in operands[2] else '"reduction"' for loop in loops)
    return mlirlab.parse(f"""func.func @f(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) -> {types[2]} {{
      %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
          ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]}) {{
      ^bb0(%x: {element}, %y: {element}, %total: {element}):
        %product = arith.mulf %x, %y : {element}
        %sum = arith.addf %total, %product : {element}
        linalg.yield %sum : {element}
      }} -> {types[2]}
      return %r : {types[2]}
    }}""").f, operands


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("spec", ["mk,kn->mn", "km,nk->nm", "bmk,bnk->bmn", "mbk,bkn->mn", "bmk,kn->bmn"])
def test_the_matmul_kernel_at_sizes_that_do_not_divide(spec, dynamic):
    for round in range(ROUNDS):
        choose, numbers = random.Random(f"{spec}{dynamic}{round}").choice, np.random.default_rng(round)
        sizes = {"b": 3, "m": choose([2, 7, 13, 48]), "n": choose([3, 17, 32, 45]), "k": choose([5, 256, 257, 601])}
        f, operands = contraction(spec, sizes, choose(["f32", "f64"]), dynamic)
        compiled = f.native("optimize-for-cpu")
        a, b, c = (numbers.integers(-9, 9, [sizes[d] for d in each]).astype(np.float32) for each in operands)
        assert "fmuladd" in compiled.llvm_ir
        np.testing.assert_array_equal(compiled(a, b, c), c + np.einsum(spec, a, b))


@pytest.mark.parametrize(
    "op, shapes",
    [("nhwc_hwcf", "2x9x17x5 3x3x5x19 2x4x8x19"), ("nchw_fchw", "2x5x9x41 7x5x3x3 2x7x4x20")],
)
def test_the_kernel_serves_convolutions(op, shapes):
    x, w, y = (f"tensor<{shape}xf32>" for shape in shapes.split())
    f = mlirlab.parse(f"""func.func @f(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
      %r = linalg.conv_2d_{op} {{strides = dense<2> : tensor<2xi64>}} ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}""").f
    arguments = [np.random.default_rng(0).integers(-9, 9, [*map(int, shape.split("x"))]) for shape in shapes.split()]
    compiled = f.native("optimize-for-cpu")
    assert "fmuladd" in compiled.llvm_ir
    np.testing.assert_array_equal(compiled(*arguments), f(*arguments))


def test_rows_of_24_stay_in_vector_registers():
    compiled = mlirlab.parse("""func.func @f(%m: memref<?x24xf32>, %n: index, %lanes: index) -> f32 {
      %c0 = arith.constant 0 : index
      %mask = vector.create_mask %lanes : vector<24xi1>
      %ones = arith.constant dense<1.0> : vector<24xf32>
      %sums = affine.for %i = 0 to %n iter_args(%so_far = %ones) -> vector<24xf32> {
        %row = vector.maskedload %m[%i, %c0], %mask, %ones
            : memref<?x24xf32>, vector<24xi1>, vector<24xf32> into vector<24xf32>
        %next = arith.addf %so_far, %row : vector<24xf32>
        vector.store %next, %m[%i, %c0] : memref<?x24xf32>, vector<24xf32>
        affine.yield %next : vector<24xf32>
      }
      %total = vector.reduction <add>, %sums : vector<24xf32> into f32
      return %total : f32
    }""").f.native()
    m = np.arange(120, dtype=np.float32).reshape(5, 24)
    expected = 1 + np.where(np.arange(24) < 19, m, 1).cumsum(0)
    assert compiled(m, 5, 19) == expected[-1].sum() and (m == expected).all()
    assert "phi <24" not in compiled.llvm_ir


FORALL = """
func.func @f(%m: memref<?x7xindex>, %count: memref<i32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%i, %j) = (2, 1) to (%n, 7) step (3, 2) {
    %own = memref.alloc() : memref<4xindex>
    scf.forall (%k) in (4) {
      memref.store %i, %own[%k] : memref<4xindex>
    }
    %x = affine.load %own[3] : memref<4xindex>
    %y = arith.muli %x, %j : index
    memref.store %y, %m[%i, %j] : memref<?x7xindex>
    // ATOMIC
  }
  return
}"""


@pytest.mark.parametrize("is_atomic", [False, True])
def test_forall_is_shared_among_the_cores_unless_it_holds_an_atomic(is_atomic):
    atomic = "memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32"
    compiled = mlirlab.parse(FORALL.replace("// ATOMIC", atomic * is_atomic)).f.native()
    assert ("mlirlab_share_out" in compiled.llvm_ir) != is_atomic
    for n in (0, 3, 100, 100_001):
        found, expected, count = np.zeros((n, 7), np.int64), np.zeros((n, 7), np.int64), np.zeros((), np.int32)
        compiled(found, count, n)
        expected[2::3, 1::2] = np.outer(range(2, n, 3), range(1, 7, 2))
        np.testing.assert_array_equal(found, expected)
        assert count == is_atomic * np.count_nonzero(expected)


def test_a_schedule_is_applied_once_unless_a_pipeline_is_given():
    module = mlirlab.parse("""
    func.func @f(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
      %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
      return %r : tensor<8x8xf32>
    }
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
        %tile, %loop = transform.structured.tile_using_for %op tile_sizes [4]
            : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
        transform.yield
      }
    }""")
    applied = mlirlab.parse(str(module.apply("transform-interpreter")))
    loops = [f.llvm_ir.count("icmp slt") for f in (module.f.native(""), module.f.native(), applied.f.native())]
    assert loops == [3, 4, 4]


def test_a_triton_kernel_runs_over_its_grid():
    kernel = mlirlab.parse("""
    tt.func @ids(%out: !tt.ptr<i32>) {
      %x = tt.get_program_id x : i32
      %y = tt.get_program_id y : i32
      %height = tt.get_num_programs y : i32
      %row = arith.muli %x, %height : i32
      %at = arith.addi %row, %y : i32
      %pointer = tt.addptr %out, %at : !tt.ptr<i32>, i32
      tt.store %pointer, %y : !tt.ptr<i32>
      tt.return
    }""").ids.native()
    out = np.full(7, -1, np.int32)
    kernel(out)
    assert out.tolist() == [0, *[-1] * 6]
    kernel(out, grid=(2, 3))
    assert out.tolist() == [0, 1, 2, 0, 1, 2, -1]


@pytest.mark.parametrize("causal, mask", [("", "2x5x7xi1"), ("", "1x5x7xf32"), ("{is_causal = true}", "2x5x7xf32")])
def test_attention_with_masks(causal, mask):
    types = [f"tensor<{each}>" for each in ("2x5x3xf32", "2x7x3xf32", "2x7x4xf32", mask, "2x5x4xf32")]
    f = mlirlab.parse(f"""func.func @f({", ".join(f"%a{k}: {type}" for k, type in enumerate(types))}) -> {types[4]} {{
      %y = tm_tensor.attention {causal} ins(%a0, %a1, %a2, %a3 : {", ".join(types[:4])}) outs(%a4 : {types[4]})
          -> {types[4]}
      return %y : {types[4]}
    }}""").f
    shapes = [(2, 5, 3), (2, 7, 3), (2, 7, 4), (int(mask[0]), 5, 7), (2, 5, 4)]
    arguments = list(map(np.random.default_rng(0).standard_normal, shapes))
    arguments[3] = arguments[3] > 0.8 if mask.endswith("i1") else arguments[3]  # some rows are hidden whole
    np.testing.assert_allclose(f.native()(*arguments), f(*arguments), atol=1e-6)


@pytest.mark.parametrize("op", "cos exp expm1 log log1p rsqrt sign sin sqrt tan tanh div pow atan2".split())
def test_complex_functions_in_every_quadrant(op):
    type, operands = "complex<f32>", "%a, %b" if op in ("div", "pow", "atan2") else "%a"
    f = mlirlab.parse(f"""func.func @f(%a: {type}, %b: {type}) -> {type} {{
      %c = complex.{op} {operands} : {type}
      return %c : {type}
    }}""").f
    compiled = f.native()
    for a, b in np.random.default_rng(0).uniform(-3, 3, (40, 4)).view(complex):
        assert compiled(a, b) == pytest.approx(f(a, b), 1e-5, 1e-6)
