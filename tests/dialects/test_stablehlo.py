"""StableHLO and CHLO against plain definitions, both as they run and after `to-linalg`."""

import itertools

import numpy as np
import pytest
import scipy.special

import mlirlab

NAMES = {"float32": "f32", "float64": "f64", "complex64": "complex<f32>", "bool": "i1"}


def type_of(array, dynamic=False):
    element = NAMES.get(array.dtype.name) or array.dtype.name.replace("uint", "ui").replace("int", "i")
    return f"tensor<{''.join('?x' if dynamic else f'{size}x' for size in array.shape)}{element}>"


def program(op, inputs, outputs, dynamic=False):
    """`op` is an op up to its type, on the operands %a, %b, ..."""
    ins, outs = ([type_of(array, dynamic) for array in arrays] for arrays in (inputs, outputs))
    names = ", ".join(f"%r{k}" for k in range(len(outs)))
    return mlirlab.parse(f"""
        func.func @main({", ".join(f"%{name}: {type}" for name, type in zip("abcde", ins))}) -> ({", ".join(outs)}) {{
          {names} = {op} : ({", ".join(ins)}) -> ({", ".join(outs)})
          return {names} : {", ".join(outs)}
        }}""")


def check(op, inputs, *outputs, dynamic=(False, True), tolerance=1e-5):
    inputs, outputs = list(map(np.asarray, inputs)), list(map(np.asarray, outputs))
    for is_dynamic in dynamic:
        module = program(op, inputs, outputs, is_dynamic)
        lowered = module.apply("to-linalg")
        assert not [name for name in lowered.op_counts() if "hlo." in name]
        for each in (module, lowered):
            results = mlirlab.parse(str(each)).run("main", *inputs)
            for found, expected in zip(results if len(outputs) > 1 else [results], outputs, strict=True):
                if expected.dtype.kind in "fc":
                    np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)
                else:
                    np.testing.assert_array_equal(found, expected, strict=True)


def region(name, element="f32"):
    type = f"tensor<{element}>"
    op, result = (f"compare {name},", "tensor<i1>") if name.isupper() else (name, type)
    return f"""{{ ^bb0(%x: {type}, %y: {type}):
        %z = stablehlo.{op} %x, %y : ({type}, {type}) -> {result}
        stablehlo.return %z : {result} }}"""


def array(values):
    return f"array<i64: {', '.join(map(str, values))}>"


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "dtype", "lhs", "rhs", "expected"),
    [
        ("stablehlo.divide", np.int8, [-7, 7, -128], [2, 0, -1], [-3, -1, -128]),
        ("stablehlo.divide", np.uint8, [200, 7], [3, 0], [66, 255]),
        ("stablehlo.remainder", np.int8, [-7, 7, -128], [2, 0, -1], [-1, 7, 0]),
        ("stablehlo.power", np.int8, [3, 2, -1, -1], [5, -1, -3, -2], [-13, 0, -1, 1]),
        ("stablehlo.shift_left", np.int8, [1, 1, 1], [7, 8, -1], [-128, 0, 0]),
        ("stablehlo.shift_right_logical", np.int8, [-1, -1], [1, 9], [127, 0]),
        ("stablehlo.shift_right_arithmetic", np.uint8, [128, 128], [1, 200], [192, 255]),
        ("stablehlo.maximum", np.uint8, [200], [3], [200]),
        ("stablehlo.add", bool, [1, 1, 0], [1, 0, 0], [1, 1, 0]),
        ("chlo.mulhi", np.int64, [-(2**62) - 5], [2**61 + 3], [(-(2**62) - 5) * (2**61 + 3) >> 64]),
        ("chlo.mulhi", np.uint8, [255], [254], [253]),
    ],
)
def test_integer_corner_cases(name, dtype, lhs, rhs, expected):
    check(f"{name} %a, %b", [np.array(lhs, dtype), np.array(rhs, dtype)], np.array(expected, dtype))


def test_floats_saturate_when_they_become_integers():
    values = np.float32([np.nan, np.inf, -1e9, -2.7, 200.9])
    check("stablehlo.convert %a", [values], np.int8([0, 127, -128, -2, 127]))
    check("stablehlo.convert %a", [values], np.uint8([0, 255, 0, 0, 200]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        *((name, getattr(np, name)) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh", "sinh", "cosh")),
        *zip(("erf", "erfc", "erf_inv"), (scipy.special.erf, scipy.special.erfc, scipy.special.erfinv)),
        *zip(("lgamma", "digamma", "bessel_i1e"), (scipy.special.gammaln, scipy.special.psi, scipy.special.i1e)),
    ],
)
def test_special_functions(name, reference, dtype):
    x = np.array([-30.5, -2.3, -0.9, -1e-3, 0.2, 0.5, 0.999, 1, 1.7, 4, 9, 50, np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        expected = reference(x.astype(np.float64)).astype(dtype)
    check(f"chlo.{name} %a", [x], expected, dynamic=[False], tolerance=1e-5 if dtype == np.float32 else 1e-12)


def test_chlo_broadcasts_sizes_of_one_that_are_known_only_at_run_time():
    a, b = floats(3, 1), floats(4)
    check("chlo.broadcast_subtract %a, %b", [a, b], a - b)


@pytest.mark.parametrize("length", [0, 7, 1000])
@pytest.mark.parametrize(("name", "function"), [("add", np.add), ("subtract", np.subtract), ("maximum", np.maximum)])
def test_reduce_folds_in_ascending_order(name, function, length):
    x, expected = floats(2, length), np.float32([0.5, 0.5])
    for column in x.T:
        expected = function(expected, column)
    op = f"stablehlo.reduce(%a init: %b) applies stablehlo.{name} across dimensions = [1]"
    check(op, [x, np.float32(0.5)], expected, tolerance=0)


def padded(x, fill, padding, dilations):
    for axis, ((low, high), step) in enumerate(zip(padding, dilations)):
        rows = np.moveaxis(x, axis, 0)
        out = np.full((low + (len(rows) - 1) * step + 1 + high, *rows.shape[1:]), fill, x.dtype)
        for k, row in enumerate(rows):
            if 0 <= low + k * step < len(out):
                out[low + k * step] = row
        x = np.moveaxis(out, 0, axis)
    return x


def random_windows(seed, x, fill):
    """Random attributes for the first two dimensions of `x`, and its windows as [row, column, ..., height, width]."""
    rng = np.random.default_rng(seed)
    sizes, strides, base, own = rng.integers(1, 3, (4, 2)).tolist()
    padding = rng.integers(-1, 3, (2, 2)).tolist()
    spans = [(size - 1) * step + 1 for size, step in zip(sizes, own)]
    windows = np.lib.stride_tricks.sliding_window_view(padded(x, fill, padding, base), spans, (0, 1))
    return sizes, strides, padding, base, own, windows[:: strides[0], :: strides[1], ..., :: own[0], :: own[1]]


@pytest.mark.parametrize("seed", range(5))
def test_reduce_window(seed):
    x = floats(5, 6)
    sizes, strides, padding, base, own, windows = random_windows(seed, x, 2)
    op = f""""stablehlo.reduce_window"(%a, %b) ({region("add")}) {{window_dimensions = {array(sizes)},
        window_strides = {array(strides)}, base_dilations = {array(base)}, window_dilations = {array(own)},
        padding = dense<{padding}> : tensor<2x2xi64>}}"""
    check(op, [x, np.float32(2)], windows.sum((2, 3)) + 2)


@pytest.mark.parametrize("start", [0, 1])
def test_running_sum_adds_its_padding(start):
    op = f""""stablehlo.reduce_window"(%a, %b) ({region("add")})
        {{window_dimensions = array<i64: 3>, padding = dense<[[2, 0]]> : tensor<1x2xi64>}}"""
    check(op, [np.float32([1, 2, 3]), np.float32(start)], np.float32([1, 3, 6]) + start * np.float32([3, 2, 1]))


@pytest.mark.parametrize("seed", range(6))
def test_convolution(seed):
    feature_groups, batch_groups = [(1, 1), (2, 1), (1, 2)][seed % 3]
    x = floats(5, 6, 2, 4)
    sizes, strides, padding, base, own, windows = random_windows(seed, x, 0)
    kernel, groups = floats(6, 4 // feature_groups, *sizes), feature_groups * batch_groups
    pairs = zip(np.split(windows, groups, 2 if batch_groups > 1 else 3), np.split(kernel[:, :, ::-1], groups))
    expected = np.concatenate([np.einsum("yxbihw,oihw->boyx", *pair) for pair in pairs], 1)
    op = f"""stablehlo.convolution(%a, %b) dim_numbers = [0, 1, b, f]x[o, i, 0, 1]->[b, f, 0, 1],
        window = {{stride = {strides}, pad = {padding}, lhs_dilate = {base}, rhs_dilate = {own}, reverse = [1, 0]}}
        {{feature_group_count = {feature_groups}, batch_group_count = {batch_groups}}}"""
    check(op, [x, kernel], expected)


@pytest.mark.parametrize("size", [3, 60])
def test_dot_general(size):
    a, b = floats(size, 2, size), floats(size, size, 2)
    op = "stablehlo.dot_general %a, %b, batching_dims = [1] x [2], contracting_dims = [0] x [1]"
    check(op, [a, b], np.einsum("kbm,nkb->bmn", a, b), tolerance=1e-4)


def test_gather_with_batching_clamps_its_starts():
    x, starts = floats(5, 2, 3), np.int32([[-1, 2, 9], [1, 4, 0]])
    op = """"stablehlo.gather"(%a, %b) {slice_sizes = array<i64: 2, 1, 3>, dimension_numbers = #stablehlo.gather<
        offset_dims = [1, 3], operand_batching_dims = [1], start_indices_batching_dims = [0],
        start_index_map = [0], index_vector_dim = 2>}"""
    slices = [[x[start : start + 2, batch] for start in row.clip(0, 3)] for batch, row in enumerate(starts)]
    check(op, [x, starts], np.array(slices).transpose(0, 2, 1, 3))


@pytest.mark.parametrize(("name", "function"), [("add", np.add), ("subtract", np.subtract)])
def test_scatter_with_batching_combines_repeats_and_drops_what_is_outside(name, function):
    x, starts, updates = floats(2, 4), np.int32([[1, 1, 3, 1], [-1, 0, 7, 2]]), floats(2, 4, 2, seed=1)
    expected = x.copy()
    for batch, k, offset in np.ndindex(updates.shape):
        if 0 <= (at := starts[batch, k] + offset) < 4:
            expected[batch, at] = function(expected[batch, at], updates[batch, k, offset])
    op = f""""stablehlo.scatter"(%a, %b, %c) ({region(name)}) {{scatter_dimension_numbers = #stablehlo.scatter<
        update_window_dims = [2], input_batching_dims = [0], scatter_indices_batching_dims = [0],
        scatter_dims_to_operand_dims = [1], index_vector_dim = 2>}}"""
    check(op, [x, starts, updates], expected, tolerance=0)


def test_select_and_scatter_never_chooses_padding():
    op = f""""stablehlo.select_and_scatter"(%a, %b, %c) ({region("GE")}, {region("add")})
        {{window_dimensions = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>}}"""
    check(op, [np.float32([-3, -1, -2]), np.float32([1, 2, 4, 8]), np.float32(0)], np.float32([1, 6, 8]))


@pytest.mark.parametrize("length", [0, 1, 6, 21])
@pytest.mark.parametrize("key", [0, 1])
def test_sort_is_stable(length, key):
    inputs = np.random.default_rng(length).integers(0, 4, (2, length, 3), np.int32)
    op = f""""stablehlo.sort"(%a, %b) ({{
        ^bb0(%x0: tensor<i32>, %y0: tensor<i32>, %x1: tensor<i32>, %y1: tensor<i32>):
        %z = stablehlo.compare GT, %x{key}, %y{key} : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %z : tensor<i1> }}) {{dimension = 0, is_stable = true}}"""
    check(op, inputs, *np.take_along_axis(inputs, np.argsort(-inputs[key], 0, kind="stable")[None], 1))


def test_pad_cuts_and_dilates():
    x = floats(3, 4)
    op = "stablehlo.pad %a, %b, low = [-3, 1], high = [2, -2], interior = [1, 0]"
    check(op, [x, np.float32(9)], padded(x, 9, [(-3, 2), (1, -2)], [2, 1]))


def test_cholesky_triangular_solve_and_fft():
    a, b = floats(2, 3, 3), floats(2, 3, 3, seed=1)
    lower = np.tril(a) + np.float32(4 * np.eye(3))
    check("stablehlo.cholesky %a, lower = true", [lower @ lower.mT], lower)
    check("stablehlo.cholesky %a", [lower @ lower.mT], lower.mT)
    for left, flips in itertools.product([False, True], repeat=2):
        op = f""""stablehlo.triangular_solve"(%a, %b) {{left_side = {str(left).lower()}, lower = true,
            unit_diagonal = false, transpose_a = #stablehlo<transpose {"" if flips else "NO_"}TRANSPOSE>}}"""
        matrix = lower.mT if flips else lower
        check(op, [lower + np.triu(a, 1), matrix @ b if left else b @ matrix], b, dynamic=[True])
    x = floats(2, 3, 4)
    check("stablehlo.fft %a, type = RFFT, length = [3, 4]", [x], np.fft.rfft2(x))
    check("stablehlo.fft %a, type = IRFFT, length = [3, 4]", [np.fft.rfft2(x)], x)


def test_batch_norm_and_its_gradient():
    x, scale, offset, upstream = (floats(*shape, seed=k) for k, shape in enumerate([(4, 3), (3,), (3,), (4, 3)]))
    attributes = "{epsilon = 0.25 : f32, feature_index = 1}"

    def normalize(x):
        return (x - x.mean(0)) / np.sqrt(x.var(0) + 0.25)

    outputs = normalize(x) * scale + offset, x.mean(0), x.var(0)
    check(f'"stablehlo.batch_norm_training"(%a, %b, %c) {attributes}', [x, scale, offset], *outputs)
    steps = 1e-6 * np.eye(12).reshape(12, 4, 3)
    slopes = [((normalize(x + step) - normalize(x - step)) * scale * upstream).sum() / 2e-6 for step in steps]
    gradients = np.float32(slopes).reshape(4, 3), (upstream * normalize(x)).sum(0), upstream.sum(0)
    inputs = [x, scale, x.mean(0), x.var(0), upstream]
    check(f'"stablehlo.batch_norm_grad"(%a, %b, %c, %d, %e) {attributes}', inputs, *gradients)


def test_scan_top_k_and_einsum():
    x = floats(4, 3)
    body = region("add").replace("tensor<f32>", "tensor<3xf32>").replace("%z : tensor<3xf32>", "%z, %z : T, T")
    op = f"chlo.scan(%a) inits(%b) dimension = 0 attributes {{is_reverse = true}} {body.replace('T', 'tensor<3xf32>')}"
    check(op, [x, np.zeros(3, np.float32)], x[::-1].cumsum(0)[::-1], x.sum(0), dynamic=[False])
    order = np.argsort(-x)[:, :2]
    check('"mhlo.topk"(%a) {k = 2}', [x], np.take_along_axis(x, order, 1), order.astype(np.int32))
    check('stablehlo.einsum %a, %b, config = "ab,cb->ca"', [x, x[:2]], x[:2] @ x.T)


@pytest.mark.parametrize(
    ("algorithm", "state", "bits"),
    [("THREE_FRY", 2, [0x6B200159, 0x99BA4EFE]), ("PHILOX", 3, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])],
)
def test_bit_generators_give_the_published_answers_for_zero(algorithm, state, bits):
    state, bits = np.zeros(state, np.uint64), np.uint32(bits)
    module = program(f"stablehlo.rng_bit_generator %a, algorithm = {algorithm}", [state], [state, bits])
    after, found = module.run("main", state)
    assert after[1] == 1 and found.tolist() == bits.tolist()


def test_mhlo_of_2022():
    module = mlirlab.parse("""
        func.func @main(%x: tensor<3xf32>, %i: tensor<i32>) -> tensor<3xi32> {
          %a = "mhlo.slice"(%x) {start_indices = dense<0> : tensor<1xi64>, limit_indices = dense<1> : tensor<1xi64>,
            strides = dense<1> : tensor<1xi64>} : (tensor<3xf32>) -> tensor<1xf32>
          %b = "mhlo.dynamic-update-slice"(%x, %a, %i) : (tensor<3xf32>, tensor<1xf32>, tensor<i32>) -> tensor<3xf32>
          %c = "mhlo.compare"(%b, %x) {comparison_direction = #mhlo<"comparison_direction LT">}
            : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
          %d = mhlo.convert(%c) : (tensor<3xi1>) -> tensor<3xi32>
          return %d : tensor<3xi32>
        }""")
    assert "stablehlo.compare LT, %b, %x" in str(module)
    assert module.run("main", [1, 2, 3], 7).tolist() == [0, 0, 1]


def test_sizes_that_differ_at_run_time_are_not_broadcast():
    module = program("stablehlo.add %a, %b", [floats(3), floats(3)], [floats(3)], dynamic=True)
    with pytest.raises(mlirlab.MLIRError, match=r"must match, but have the sizes \[3\] and \[1\]"):
        module.run("main", floats(3), floats(1))


def test_a_wrong_result_type_is_named():
    with pytest.raises(mlirlab.MLIRError, match="expected the result type tensor<3x2xf32>"):
        program("stablehlo.transpose %a, dims = [1, 0]", [floats(2, 3)], [floats(2, 3)])


def test_lapack_is_refused_by_name_and_left_by_the_lowering():
    module = program("stablehlo.custom_call @lapack_spotrf_ffi(%a)", [floats(2, 2)], [floats(2, 2)]).apply("to-linalg")
    assert module.unsupported_ops() == {"stablehlo.custom_call"}
    with pytest.raises(mlirlab.MLIRError, match="@lapack_spotrf_ffi is a routine of a native library"):
        module.run("main", floats(2, 2))


@pytest.mark.parametrize(
    ("line", "holds", "fails"),
    [
        ("check.expect_eq %a, %b : T", 1, 1 + 2**-23),
        ("check.expect_almost_eq(%a, %b) : T", 1.00005, 1.0002),
        ("check.expect_almost_eq(%a, %b, atol 0.0, rtol 0.1) : T", 1.1, 1.2),
        ("check.expect_almost_eq(%a, %b, 1.0e-2) : T", 1.005, 1.02),
        ("check.expect_almost_eq %a, %b, tolerance = 0.5 : T", 1.4, np.inf),
        ("stablehlo.custom_call @check.expect_close(%a, %b) : (T, T) -> ()", 1 + 3 * 2**-23, 1 + 4 * 2**-23),
        ("stablehlo.custom_call @check.expect_almost_eq(%a, %b) : (T, T) -> ()", 1.0005, np.nan),
    ],
)
def test_checks(line, holds, fails):
    module = mlirlab.parse(f"func.func @main(%a: T, %b: T) {{\n{line}\nreturn }}".replace("T", "tensor<f32>"))
    for each in (module, module.apply("to-linalg")):
        each.run("main", 1.0, holds)
        with pytest.raises(mlirlab.MLIRError, match="1 of 1 elements differ"):
            each.run("main", 1.0, fails)
