"""Triton kernels against NumPy: as they are, and after triton-to-linalg. data/triton is from Triton 3.9."""

import ml_dtypes
import numpy as np
import pytest
from oracles import mlir_opt
from paths import DATA

import mlirlab
from mlirlab.dialects import tt
from mlirlab.runtime.footprints import OperandValues
from mlirlab.runtime.launch import launch
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.runtime.run import Program

POINTERS = "tensor<4x!tt.ptr<f32>>"


def compiled(name):
    return mlirlab.load(DATA / "triton" / f"{name}.mlir")


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def kernel(body, parameters=""):
    """A kernel with the lanes %r, and pointers %xs and %ys to the first four elements of %x and %y."""
    return mlirlab.parse(f"""tt.func @k(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>{parameters}) {{
      %r = tt.make_range {{start = 0 : i32, end = 4 : i32}} : tensor<4xi32>
      %x0 = tt.splat %x : !tt.ptr<f32> -> {POINTERS}
      %xs = tt.addptr %x0, %r : {POINTERS}, tensor<4xi32>
      %y0 = tt.splat %y : !tt.ptr<f32> -> {POINTERS}
      %ys = tt.addptr %y0, %r : {POINTERS}, tensor<4xi32>
      {body}
      tt.return
    }}""")


@pytest.fixture(params=["tt", "linalg"])
def form(request):
    def prepare(module):
        if request.param == "linalg":
            module = module.apply("triton-to-linalg")
            assert "tt." not in str(module)
            mlir_opt(str(module))
        return mlirlab.parse(str(module))

    return prepare


def test_sort_scans_gather_and_argmin(form):
    x, ordered, scans, rest = floats(5, 16), zeros(5, 16), zeros(5, 16), zeros(5, 16)
    form(compiled("sort")).run("sort", x, ordered, scans, rest, grid=(5,))
    np.testing.assert_array_equal(ordered, np.sort(x))
    np.testing.assert_allclose(scans, x[:, ::-1] + x[:, ::-1].cumsum(1)[:, ::-1] + x.cumprod(1), atol=1e-5)
    picked = x[:, np.arange(16) * 5 % 16] + x.argmin(1)[:, None]
    np.testing.assert_allclose(rest, picked + x.clip(-0.5, 0.5) + abs(x) + x / 3 + 1 / (1 + np.exp(-x)), atol=1e-5)


def test_libdevice(form):
    x, out, i = floats(80), zeros(80), np.arange(80)
    form(compiled("lib")).run("lib", x, out, grid=(5,))
    terms = [np.tanh(x), abs(x) ** x, 1, np.arcsin(x / 9), np.arctan2(x, x + 1), np.rint(x * 3), np.exp(x)]
    terms += [np.log1p(x * x), np.hypot(x, x), np.fmod(x, 0.3), np.floor(x), np.bitwise_count(i), np.signbit(x)]
    terms += [x * 2.0 ** (i % 3), x / 2, (x * x + 1) ** -0.5, np.rint(x), [(k & -k).bit_length() for k in range(80)]]
    np.testing.assert_allclose(out, sum(terms), atol=1e-4)


@pytest.mark.parametrize("name", ["welford", "welford_unoptimised"])
def test_reduction_of_three_operands(form, name):
    x, out = floats(20, 8), zeros(20)
    form(compiled(name)).run("welford", x, out, grid=(5,))
    np.testing.assert_allclose(out, x.var(1), rtol=1e-5)


def test_chosen_pointers_bools_small_floats_and_atomic_min(form):
    x, y, flags, k = floats(32), floats(32, seed=1), floats(32, seed=2) > 0, np.arange(32)
    want = np.where(k // 8 % 2 == 0, x, y)
    want = np.where(~flags & (k >= 1) & (k < 24), x[k - 1], want)
    out, small, least = zeros(32), zeros(32, dtype=ml_dtypes.float8_e5m2), zeros(1)
    form(compiled("misc")).run("misc", x, y, flags, out, small, least, grid=(4,))
    assert (out == want).all() and (flags == (want > 0)).all() and least == want.min()
    assert (small == want.astype(small.dtype)).all()


def test_pointers_through_while_and_if(form):
    x, out, want = floats(64), zeros(4, 4), zeros(4, 4)
    for program in range(4):
        at = np.arange(4)
        for trip in range(3 + program):
            want[program] += x[at]
            at = at + (np.arange(4) if trip % 2 else 4)
    form(compiled("wh")).run("wh", x, out, 3, grid=(4,))
    np.testing.assert_array_equal(out, want)


def test_dot_of_f16_rounds_once(form):
    x, out = np.round(floats(8, 16, 16) * 40).astype(np.float16), zeros(8, 16, 16, dtype=np.float16)
    form(compiled("bdot")).run("bdot", x, out, grid=(4,))
    np.testing.assert_array_equal(out, (x.astype(np.float64) @ x.astype(np.float64).mT).astype(np.float16))


def test_descriptor_arguments_and_print(capsys):
    x, out = floats(30, 8), np.ones((30, 8), np.float32)
    compiled("desc").run("desc", x, 30, 8, 8, 1, out, 30, 8, 8, 1, grid=(4,))
    np.testing.assert_array_equal(out, 1 + np.r_[x, zeros(2, 8)].reshape(4, 8, 8).mT.reshape(32, 8)[:30])
    assert capsys.readouterr().out.splitlines()[3] == "pid (3, 0, 0) idx () p: 3"


def test_descriptor_rows(form):
    x = floats(2, 7)
    want = x.copy()
    want[[1, 0], 4:] = x[[1, 0], :3]
    form(mlirlab.parse(tt.DescriptorGather.example)).run("main", x, grid=(1,))
    np.testing.assert_array_equal(x, want)


def test_dot_scaled():
    rng, out = np.random.default_rng(0), zeros(32, 32)
    packed, scales = rng.integers(0, 256, (32, 32), np.uint8), rng.integers(125, 129, (32, 2), np.uint8)
    rhs, magnitudes = floats(64, 32).astype(ml_dtypes.bfloat16), np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    compiled("scaled").run("scaled", packed, scales, rhs, out)
    lhs = np.r_[magnitudes, -magnitudes][np.stack([packed & 15, packed >> 4], -1).reshape(32, 64)]
    np.testing.assert_allclose(out, lhs * np.repeat(2.0 ** (scales - 127.0), 32, 1) @ rhs.astype(float), atol=1e-4)


def test_spellings_of_2022(form):
    module = mlirlab.parse("""
    func.func public @k(%x: !tt.ptr<f32, 1> {tt.divisibility = 16 : i32}, %y: !tt.ptr<f32, 1>) {
      %id = tt.get_program_id {axis = 1 : i32} : i32
      %r = tt.make_range {end = 4 : i32, start = 0 : i32} : tensor<4xi32>
      %0 = tt.splat %x : (!tt.ptr<f32, 1>) -> tensor<4x!tt.ptr<f32, 1>>
      %1 = tt.addptr %0, %r : tensor<4x!tt.ptr<f32, 1>>
      %2 = tt.load %1 {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : tensor<4xf32>
      %3 = tt.view %2 : (tensor<4xf32>) -> tensor<2x2xf32>
      %4 = tt.trans %3 : (tensor<2x2xf32>) -> tensor<2x2xf32>
      %5 = tt.dot %3, %3, %4 {allowTF32 = true, transA = false, transB = true}
          : tensor<2x2xf32> * tensor<2x2xf32> -> tensor<2x2xf32>
      %6 = tt.reduce %5 {axis = 0 : i32, redOp = 2 : i32} : tensor<2x2xf32> -> tensor<2xf32>
      %7 = tt.reduce %6 {axis = 0 : i32, redOp = 12 : i32} : tensor<2xf32> -> f32
      %8 = tt.addptr %y, %id : !tt.ptr<f32, 1>, i32
      tt.store %8, %7 {cache = 1 : i32, evict = 1 : i32} : f32
      %true = arith.constant true
      tt.assert %true, "fine", "kernel.py", "k", 3 : i1
      gpu.barrier
      %9 = "tt.atomic_rmw"(%y, %7, %true) {atomic_rmw_op = 5 : i32} : (!tt.ptr<f32, 1>, f32, i1) -> f32
      %10 = tt.load %y cacheModifier = ca evictionPolicy = evict_last : !tt.ptr<f32>
      return
    }""")
    x, y = floats(2, 2), zeros(2)
    form(module).run("k", x, y, grid=(1, 2))
    np.testing.assert_allclose(y, (x @ x.T + x.T).sum(0).max() * np.array([3, 1]), rtol=1e-6)


def test_atomics_on_one_address_take_turns(form):
    module = kernel(f"""%v = tt.load %ys : {POINTERS}
      %old = tt.atomic_rmw fadd, relaxed, gpu, %x0, %v : ({POINTERS}, tensor<4xf32>) -> tensor<4xf32>
      tt.store %ys, %old : {POINTERS}""")
    x, y = zeros(1), np.float32([1, 2, 4, 8])
    form(module).run("k", x, y, grid=(1,))
    assert x.tolist() == [15] and y.tolist() == [0, 1, 3, 7]


@pytest.mark.parametrize("predicate", ["slt", "sle", "sgt", "sge", "eq", "ult"])
@pytest.mark.parametrize("sides", ["%r, %ns", "%ns, %r"])
def test_masks(form, predicate, sides):
    body = f"""%ns = tt.splat %n : i32 -> tensor<4xi32>
      %mask = arith.cmpi {predicate}, {sides} : tensor<4xi32>
      %v = tt.load %xs, %mask : {POINTERS}
      tt.store %ys, %v, %mask : {POINTERS}"""
    module, x = form(kernel(body, ", %n: i32")), floats(4)
    compare = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal, "eq": np.equal}
    for n in range(-2, 7):
        y, pair = np.ones(4, np.float32), [np.arange(4), n % 2**32 if predicate == "ult" else n]
        module.run("k", x, y, n, grid=(1,))
        assert (y == np.where(compare[predicate[-2:]](*pair[:: 1 if sides == "%r, %ns" else -1]), x, 1)).all()


COPY = f"%v = tt.load %xs : {POINTERS}\ntt.store %ys, %v : {POINTERS}"


def test_out_of_bounds_names_the_offset_and_the_size():
    with pytest.raises(mlirlab.MLIRError, match="tt.load.*offset 3 is out of bounds for %x, which has 3 elements"):
        kernel(COPY).run("k", zeros(3), zeros(4))
    with pytest.raises(mlirlab.MLIRError, match="tt.store.*offset 2 is out of bounds for %y, which has 2 elements"):
        kernel(COPY).run("k", zeros(4), zeros(2))


@pytest.mark.parametrize("offset", [-1, 4, 2**31, 2**50, 2**62, -(2**63)])
def test_no_offset_reaches_another_argument(offset):
    body = """%p = tt.addptr %x, %n : !tt.ptr<f32>, i64
      %one = arith.constant 1.0 : f32
      tt.store %p, %one : !tt.ptr<f32>"""
    both = zeros(8)
    with pytest.raises(mlirlab.MLIRError, match="out of bounds|too far"):
        kernel(body, ", %n: i64").run("k", both[:4], both[4:], offset)
    assert not both.any()


def test_poison_in_masked_off_lanes_is_harmless():
    module = kernel(f"""%v = tt.load %xs : {POINTERS}
      %square = tt.reshape %v : tensor<4xf32> -> tensor<2x2xf32>
      %turned = tt.trans %square {{order = array<i32: 1, 0>}} : tensor<2x2xf32> -> tensor<2x2xf32>
      %w = tt.reshape %turned : tensor<2x2xf32> -> tensor<4xf32>
      %mask = arith.constant dense<[true, false, true, false]> : tensor<4xi1>
      tt.store %ys, %w, %mask : {POINTERS}""")
    y = zeros(4)
    with pytest.warns(mlirlab.MLIRWarning, match="offset 2 is out of bounds"):
        module.run("k", np.float32([5, 6]), y)
    assert y.tolist() == [5, 0, 6, 0]
    with pytest.raises(mlirlab.MLIRError, match="is stored"):
        module.run("k", np.float32([5]), y)


def test_a_lock_that_is_never_released_is_an_error():
    body = """%free = arith.constant 0 : i32
      %taken = arith.constant 1 : i32
      scf.while : () -> () {
        %old = tt.atomic_cas acq_rel, gpu, %lock, %free, %taken : (!tt.ptr<i32>, i32, i32) -> i32
        %busy = arith.cmpi eq, %old, %taken : i32
        scf.condition(%busy)
      } do { scf.yield }"""
    with pytest.raises(mlirlab.MLIRError, match="waits for ever"):
        kernel(body, ", %lock: !tt.ptr<i32>").run("k", zeros(1), zeros(1), zeros(1, dtype=np.int32), grid=(2,))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%v = tt.load %r : tensor<4xi32>", "expected a pointer"),
        (f"tt.store %xs, %r : {POINTERS}", "expected the value"),
        (f"%v = tt.load %xs, %r : {POINTERS}", "expected the mask"),
        ("%v = tt.broadcast %r : tensor<4xi32> -> tensor<8xi32>", "only sizes of 1 can grow"),
        ("%v = tt.addptr %x, %r : !tt.ptr<f32>, tensor<4xi32>", "same shape"),
    ],
)
def test_mistakes(body, message):
    with pytest.raises(mlirlab.MLIRError, match=message) as caught:
        kernel(body)
    assert caught.value.line == 7


def test_footprints_give_each_program_its_block():
    seen = []

    def instrument(op, run_op):
        def watched(*arguments):
            if isinstance(op, tt.Store):
                seen.extend(op.footprints(op.pointer, OperandValues(arguments[0], op, arguments)))
            return run_op(*arguments)

        return watched

    function = compiled("add")._function("add")
    launch(Program(instrument), function, [*random_arguments(function)[:3], 4100], grid=(5,))
    assert [(int(f.indices[0][0]), int(f.mask.sum())) for f in seen] == [
        (k * 1024, 1024 if k < 4 else 4) for k in range(5)
    ]


def test_pointers_that_a_loop_moves_stay_strided():
    module = kernel(f"""%c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %c2 = arith.constant 2 : i32
      %four = arith.constant dense<4> : tensor<4xi32>
      %end = scf.for %i = %c0 to %c2 step %c1 iter_args(%p = %xs) -> ({POINTERS}) : i32 {{
        %inner = scf.for %j = %c0 to %c2 step %c1 iter_args(%q = %p) -> ({POINTERS}) : i32 {{
          %next = tt.addptr %q, %four : {POINTERS}, tensor<4xi32>
          scf.yield %next : {POINTERS}
        }}
        scf.yield %inner : {POINTERS}
      }}
      %v = tt.load %end : {POINTERS}
      tt.store %ys, %v : {POINTERS}""").apply("triton-to-linalg")
    x, y = floats(20), zeros(4)
    module.run("k", x, y, grid=(1,))
    assert (y == x[16:]).all() and module.op_counts()["memref.copy"] == 1 and not module.remarks


def test_what_cannot_be_lowered_is_refused():
    module = kernel("""%address = tt.ptr_to_int %x : !tt.ptr<f32> -> i64""")
    with pytest.raises(mlirlab.MLIRError, match="tt.ptr_to_int: triton-to-linalg cannot"):
        module.apply("triton-to-linalg")
