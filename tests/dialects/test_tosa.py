"""TOSA: its spellings, its verifier, and what it leaves undefined. test_tosa_differential.py checks the numbers."""

import re
import subprocess
import warnings

import numpy as np
import pytest
from oracles import iree_tool, mlir_opt, tool
from paths import ROOT
from tosa_programs import FAMILIES, random_program

import mlirlab
from mlirlab import MLIRError, MLIRWarning
from mlirlab.analysis.graph.labels import node_text
from mlirlab.api.module import ir_of


def function(line, setup=""):
    """A function whose arguments are the `%a`, `%b` ... of the line, and which returns its result."""
    inputs, result = re.fullmatch(r".* : \((.*)\) -> (.*)", line, re.DOTALL).groups()
    pairs = zip(re.findall(r"%\w+", line), re.split(r", (?=tensor|!tosa)", inputs))
    parameters = ", ".join(f"{name}: {type}" for name, type in dict(pairs).items() if f"{name} =" not in setup)
    return f"func.func @f({parameters}) -> {result} {{\n{setup}\n%r = {line}\nreturn %r : {result}\n}}"


def constant(name, values, type):
    return f'%{name} = "tosa.const"() {{value = dense<{values}> : tensor<{type}>}} : () -> tensor<{type}>\n'


def shape(name, *sizes):
    values = f"dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
    return f"%{name} = tosa.const_shape {{values = {values}}} : () -> !tosa.shape<{len(sizes)}>\n"


def every_way(text):
    """The module as it was read, printed and read again, and lowered."""
    module = mlirlab.parse(text)
    lowered = module.apply("tosa-to-linalg{full}")
    assert "tosa." not in str(lowered)
    return [module, mlirlab.parse(str(module)), mlirlab.parse(module.to_text(generic=True)), lowered]


def nhwc(*row):
    return np.reshape(row, (1, 1, -1, 1)).tolist()


ROW, STEPS = "tensor<1x1x3x1xi8>", "pad = [0, 0, 1, 0], stride = [1, 1]"
OLD = {
    "conv2d": (
        f'"tosa.conv2d"(%a, %w, %b) {{{STEPS}, dilation = [1, 1], quantization_info = #tosa.conv_quant<input_zp = 1, '
        f"weight_zp = -2>}} : ({ROW}, tensor<1x1x2x1xi8>, tensor<1xi32>) -> tensor<1x1x3x1xi32>",
        "",
        [nhwc(2, 3, 5), nhwc(1, 8), [100]],
        nhwc(110, 123, 146),
    ),
    "transpose_conv2d": (
        "tosa.transpose_conv2d %a, %w, %b {out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 1, 5, 1>, "
        "stride = array<i64: 1, 2>} : (tensor<1x1x2x1xf32>, tensor<1x1x2x1xf32>, tensor<1xf32>) -> tensor<1x1x5x1xf32>",
        "",
        [nhwc(1, 2), nhwc(3, 4), [1]],
        nhwc(4, 5, 7, 9, 1),
    ),
    "avg_pool2d": (
        f'"tosa.avg_pool2d"(%a) {{{STEPS}, kernel = [1, 2], quantization_info = {{input_zp = 1 : i32, '
        f"output_zp = 10 : i32}}}} : ({ROW}) -> {ROW}",
        "",
        [nhwc(3, 5, 9)],
        nhwc(12, 13, 16),
    ),
    "fully_connected": (
        "tosa.fully_connected %a, %w, %b {quantization_info = #tosa.conv_quant<input_zp = 1, weight_zp = 2>} "
        ": (tensor<1x2xi8>, tensor<2x2xi8>, tensor<2xi32>) -> tensor<1x2xi32>",
        "",
        [[[2, 4]], [[3, 4], [0, 2]], [10, 20]],
        [[17, 18]],
    ),
    "matmul": (
        "tosa.matmul %a, %b {quantization_info = #tosa.matmul_quant<a_zp = -128, b_zp = 1>} "
        ": (tensor<1x1x2xi8>, tensor<1x2x1xi8>) -> tensor<1x1x1xi32>",
        "",
        [[[[127, 0]]], [[[2], [3]]]],
        [[[511]]],
    ),
    "negate": (
        "tosa.negate %a {quantization_info = #tosa.unary_quant<input_zp = 1, output_zp = 5>} "
        ": (tensor<2xi8>) -> tensor<2xi8>",
        "",
        [[-128, 7]],
        [127, -1],
    ),
    "clamp of floats": (
        "tosa.clamp %a {min_int = 0 : i64, max_int = 9 : i64, min_fp = 0.5 : f32, max_fp = 3.40282347E+38 : f32} "
        ": (tensor<2xf16>) -> tensor<2xf16>",
        "",
        [[0, 100]],
        [0.5, 100],
    ),
    "clamp of integers": (
        "tosa.clamp %a {min_int = 2 : i64, max_int = 2147483647 : i64, min_fp = 0.0 : f32, max_fp = 0.0 : f32} "
        ": (tensor<2xi8>) -> tensor<2xi8>",
        "",
        [[0, 100]],
        [2, 100],
    ),
    "mul and ranks": (
        '"tosa.mul"(%a, %b) {shift = 1 : i32} : (tensor<2x1xi32>, tensor<?xi32>) -> tensor<2x?xi32>',
        "",
        [[[1], [-3]], [1, 4]],
        [[1, 2], [-1, -6]],
    ),
    "ranks that no reshape can match": (
        "tosa.sub %a, %b : (tensor<1x?x?xf32>, tensor<?x?xf32>) -> tensor<1x?x?xf32>",
        "",
        [[[[5], [7]]], [[1, 2]]],
        [[[4, 3], [6, 5]]],
    ),
    "div": ("tosa.div %a, %b : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>", "", [[-7, 7], 2], [-3, 3]),
    "reduce_prod": ("tosa.reduce_prod %a {axis = 0 : i64} : (tensor<2xf32>) -> tensor<1xf32>", "", [[2, 3]], [6]),
    "reshape": (
        "tosa.reshape %a {new_shape = array<i64: -9223372036854775808, 1>} : (tensor<?xf32>) -> tensor<?x1xf32>",
        "",
        [[2, 3]],
        [[2], [3]],
    ),
    "slice": ('"tosa.slice"(%a) {start = [1], size = [-1]} : (tensor<?xi8>) -> tensor<?xi8>', "", [[1, 2, 3]], [2, 3]),
    "tile": ('"tosa.tile"(%a) {multiples = [2]} : (tensor<2xi8>) -> tensor<4xi8>', "", [[1, 2]], [1, 2, 1, 2]),
    "transpose": (
        "tosa.transpose %a, %order : (tensor<1x2xi8>, tensor<2xi64>) -> tensor<2x1xi8>",
        constant("order", [1, 0], "2xi64"),
        [[[1, 2]]],
        [[1], [2]],
    ),
    "pad with the zero point": (
        "tosa.pad %a, %p {quantization_info = #tosa.pad_quant<input_zp = 9>} "
        ": (tensor<1xi8>, tensor<1x2xi32>) -> tensor<4xi8>",
        constant("p", [[1, 2]], "1x2xi32"),
        [[1]],
        [9, 1, 9, 9],
    ),
    "pad with a scalar": (
        "tosa.pad %a, %p, %b : (tensor<1xf32>, tensor<1x2xi64>, tensor<f32>) -> tensor<2xf32>",
        constant("p", [[0, 1]], "1x2xi64"),
        [[1], 5],
        [1, 5],
    ),
    "resize": (
        'tosa.resize %a {mode = "BILINEAR", scale = array<i64: 1, 1, 2, 1>, offset = array<i64: 0, 0>, '
        "border = array<i64: 0, 0>} : (tensor<1x1x2x1xf32>) -> tensor<1x1x3x1xf32>",
        "",
        [nhwc(1, 2)],
        nhwc(1, 1.5, 2),
    ),
    "rescale of unsigned": (
        "tosa.rescale %a {input_zp = 128 : i32, output_zp = -1 : i32, multiplier = array<i32: 1073741824>, "
        "shift = array<i8: 31>, scale32 = true, double_round = true, per_channel = false} "
        ": (tensor<3xui8>) -> tensor<3xi8>",
        "",
        [[0, 131, 255]],
        [-65, 1, 63],
    ),
    "nan_mode as a string": (
        'tosa.maximum %a, %b {nan_mode = "IGNORE"} : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>',
        "",
        [[np.nan], [2]],
        [2],
    ),
}


@pytest.mark.parametrize("name", OLD)
def test_an_older_spelling_means_what_it_did(name):
    line, setup, arguments, expected = OLD[name]
    for module in every_way(function(line, setup)):
        assert module.f(*arguments).tolist() == expected


def test_older_spellings_print_as_todays():
    todays = [name for name in OLD if name not in ("fully_connected", "ranks that no reshape can match")]
    mlir_opt("// -----\n".join(str(mlirlab.parse(function(*OLD[name][:2]))) for name in todays), "--split-input-file")


def test_the_spelling_that_iree_prints_is_read():
    modules = [mlirlab.parse(random_program(family, 0, 1).text) for family in FAMILIES]
    generic = "// -----\n".join(module.to_text(generic=True) for module in modules)
    command = [iree_tool("iree-opt"), "--split-input-file", "--verify-each=false"]
    printed = subprocess.run(command, input=generic, capture_output=True, text=True, check=True).stdout
    for module, text in zip(modules, printed.split("// -----"), strict=True):
        assert re.sub(r"%\w+", "%", str(mlirlab.parse(text))) == re.sub(r"%\w+", "%", str(module))


def test_a_window_that_stops_short_runs_with_a_warning():
    line = "tosa.max_pool2d %a {kernel = [1, 2], stride = [1, 2], pad = [0, 0, 0, 0]}"
    with pytest.warns(MLIRWarning, match="no multiple of the stride 2"):
        modules = every_way(function(f"{line} : (tensor<1x1x5x1xi8>) -> tensor<1x1x2x1xi8>"))
    assert all(module.f(nhwc(1, 2, 4, 3, 9)).tolist() == nhwc(2, 4) for module in modules)


def mistakes(program, rng):
    """Copies of one op, in each of which a size, an element type or a number in an attribute is another."""
    line = program.lines[-1]
    for found in re.finditer(r"(?<=[<x])\d+(?=x)|(?<=[:,=] )-?\d+(?=[,>]| : i32)|(?<=[<x])[if]\d+(?=>)", line):
        word = found[0]
        other = rng.choice(["i8", "i32", "f32", "i1"]) if word[0] in "if" else int(word) + rng.choice([-1, 1, 2])
        changed = f"{line[: found.start()]}{other}{line[found.end() :]}"
        names, operands, types = re.fullmatch(r"(.*?) = \S+ (.*?) \{.* : \((.*)\) -> .*", changed).groups()
        pairs = dict(zip(operands.split(", "), types.split(", ")))
        kept = {name: own for own in program.lines[:-1] if pairs.get(name := own.split()[0]) == program.types[name]}
        parameters = ", ".join(f"{name}: {type}" for name, type in pairs.items() if name not in kept)
        yield "\n".join([f"func.func @f({parameters}) {{", *kept.values(), changed, "return", "}", ""])


def objects_to(text):
    try:
        with warnings.catch_warnings(action="error", category=MLIRWarning):
            mlirlab.parse(text)
    except (MLIRError, MLIRWarning) as objection:
        assert "cannot handle" not in str(objection)
        return True
    return False


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_what_mlir_opt_rejects_is_rejected(family):
    program, rng = random_program(family, 1, 1), np.random.default_rng(0)
    lines, texts = list(program.lines), []
    for end in (k for k, line in enumerate(lines) if "const" not in line):
        program.lines = [line for line in lines[:end] if "const" in line] + [lines[end]]
        texts += mistakes(program, rng)
    command = [tool("mlir-opt"), "--split-input-file"]
    printed = subprocess.run(command, input="// -----\n".join(texts), capture_output=True, text=True).stdout
    rejected = [text for text, output in zip(texts, printed.split("// -----"), strict=True) if not output.strip()]
    assert rejected
    assert [text for text in rejected if not objects_to(text)] == []


I32, I8 = "tensor<1xi32>", "tensor<1xi8>"
RESCALE = (
    "tosa.rescale %a, %m, %s, %z, %y {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, "
    f"input_unsigned = false, output_unsigned = false}} : ({I32}, {I32}, {I8}, {I32}, {I8}) -> {I8}"
)
UNDEFINED = [
    (f"tosa.add %a, %b : ({I32}, {I32}) -> {I32}", [[2**31 - 2], [1]], [[2**31 - 1], [1]], "overflows"),
    (f"tosa.sub %a, %b : ({I32}, {I32}) -> {I32}", [[-1], [-(2**31)]], [[0], [-(2**31)]], "overflows"),
    (f"tosa.abs %a : ({I32}) -> {I32}", [[1 - 2**31]], [[-(2**31)]], "overflows"),
    (f"tosa.negate %a : ({I32}) -> {I32}", [[1 - 2**31]], [[-(2**31)]], "overflows"),
    (f"tosa.intdiv %a, %b : ({I32}, {I32}) -> {I32}", [[1], [1]], [[1], [0]], "by zero"),
    (f"tosa.logical_left_shift %a, %b : ({I8}, {I8}) -> {I8}", [[1], [7]], [[1], [8]], "by 8 or more"),
    (f"tosa.mul %a, %a, %b : ({I32}, {I32}, {I8}) -> {I32}", [[2**16], [2]], [[2**16], [1]], "overflows"),
    (f"tosa.cast %a : (tensor<1xf32>) -> {I8}", [[np.inf]], [[np.nan]], "NaN"),
    (f"tosa.reduce_sum %a {{axis = 0}} : (tensor<2xi32>) -> {I32}", [[2**30, 5]], [[2**30, 2**30]], "overflows"),
    (RESCALE, [[511], [1], [10], [0], [0]], [[512], [1], [10], [0], [0]], "too large for its shift"),
    (RESCALE, [[0], [1], [2], [0], [0]], [[0], [-1], [2], [0], [0]], "multiplier is negative"),
    (
        f"tosa.table %a, %b : (tensor<1xi16>, tensor<513xi16>) -> {I32}",
        [[1], [0, 32767] * 256 + [0]],
        [[1], [-1, 32767] * 256 + [0]],
        "step between",
    ),
    (
        f"tosa.fully_connected %a, %a, %b : (tensor<1x1xi8>, tensor<1x1xi8>, {I32}) -> tensor<1x1xi32>",
        [[[2]], [2**31 - 5]],
        [[[2]], [2**31 - 4]],
        "overflows",
    ),
    (
        "tosa.scatter %a, %b, %a : (tensor<1x2x1xi8>, tensor<1x2xi32>, tensor<1x2x1xi8>) -> tensor<1x2x1xi8>",
        [[[[1], [2]]], [[1, 0]]],
        [[[[1], [2]]], [[1, 1]]],
        "one row twice",
    ),
]


@pytest.mark.parametrize("line, fine, unpredictable, reason", UNDEFINED)
def test_what_is_unpredictable_warns(line, fine, unpredictable, reason):
    module = mlirlab.parse(function(line))
    with warnings.catch_warnings(action="error"):
        module.f(*fine)
    with pytest.warns(MLIRWarning, match=reason):
        module.f(*unpredictable)


@pytest.mark.parametrize(
    "line, arguments, message",
    [
        ("tosa.gather %a, %b : (tensor<1x2x1xi8>, tensor<1x1xi32>) -> tensor<1x1x1xi8>", [[[[1], [2]]], [[-1]]], "-1"),
        ("tosa.add %a, %b : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>", [[1, 2], [1, 2, 3]], "broadcast"),
        ("tosa.add %a, %a : (tensor<?xi8>, tensor<?xi8>) -> tensor<3xi8>", [[1]], "its type is"),
        ("tosa.reshape %a, %b : (tensor<2xi8>, !tosa.shape<1>) -> tensor<?xi8>", [[1, 2], [3]], "2 elements"),
        ("tosa.tile %a, %b : (tensor<1xi8>, !tosa.shape<1>) -> tensor<?xi8>", [[1], [2**50]], "limit"),
        ("tosa.tile %a, %b : (tensor<1xi8>, !tosa.shape<1>) -> tensor<?xi8>", [[1], [-1]], "-1"),
        ("tosa.reverse %a {axis = 1} : (tensor<*xi8>) -> tensor<*xi8>", [[1]], "no axis 1"),
        ("tosa.exp %a : (tensor<1xi8>) -> tensor<1xi8>", [[1]], "defined for float"),
    ],
)
def test_an_error_at_run_time_names_its_line(line, arguments, message):
    with pytest.raises(MLIRError, match=message) as caught:
        mlirlab.parse(function(line)).f(*arguments)
    assert caught.value.location.line == 3 and "cannot handle" not in str(caught.value)


def test_an_integer_resize_does_not_extrapolate():
    """The values are those of Arm's reference model. mlir-opt 22's lowering gives 0 for the first."""
    setup = shape("scale", 1, 1, 3, 1) + shape("offset", 0, -1) + shape("border", 0, 0)
    types = "(tensor<1x1x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x5x1xi32>"
    for module in every_way(function(f"tosa.resize %a, %scale, %offset, %border {{mode = BILINEAR}} : {types}", setup)):
        assert module.f(nhwc(1, 4)).tolist() == nhwc(3, 3, 6, 9, 12)


QUANTIZED = """
!in = tensor<3x!quant.uniform<u8:f32, 0.5:128>>
!out = tensor<3x!quant.uniform<i8<-127:127>:f32:0, {0.5, 1.0, 2.0}>>
func.func private @rescale(%x: !in) -> !out {
  %y = tosa.rescale %x {input_zp = 128 : i32, output_zp = 0 : i32, multiplier = array<i32: 8, 8, 8>,
    shift = array<i8: 10, 11, 12>, scale32 = true, double_round = false, per_channel = true} : (!in) -> !out
  return %y : !out
}
func.func @f(%x: tensor<3x!quant.uniform<u8:f32, 5.000000e-01:128>>) -> (!in, !out) {
  %floor = "tosa.const"() {value = dense<[0, -56, 0]> : tensor<3xi8>} : () -> !in
  %raised = tosa.maximum %x, %floor : (!in, !in) -> !in
  %y = call @rescale(%raised) : (!in) -> !out
  return %raised, %y : !in, !out
}"""


def test_quantized_tensors_are_the_integers_that_store_them():
    modules = every_way(QUANTIZED)
    one_by_one = modules[0].apply("func.func(tosa-to-linalg{full})")
    assert "quant" not in str(modules[-1]) and "quant.scast" in mlir_opt(str(one_by_one))
    for module in [*modules, one_by_one, modules[0].apply("to-dispatch"), modules[0].apply("to-linalg,to-loops")]:
        raised, y = module.f([0, 7, 255])
        assert (raised.dtype, raised.tolist(), y.dtype, y.tolist()) == (np.uint8, [0, 200, 255], np.int8, [-1, 0, 0])


def test_other_dialects_do_not_take_a_quantized_number_for_its_integer():
    type = "tensor<1x!quant.uniform<i8:f32, 0.5:3>>"
    with pytest.raises(MLIRError, match="quantized"):
        mlirlab.parse(function(f"stablehlo.add %a, %a : ({type}, {type}) -> {type}")).f([1])


COLLATZ = """
!n = tensor<1xi32>
tosa.variable @steps = dense<0> : !n
func.func @f(%start: !n) -> !n {
  %one = "tosa.const"() {values = dense<1> : !n} : () -> !n
  %end = tosa.while_loop (%n = %start) : (!n) -> !n {
    %goes_on = tosa.greater %n, %one : (!n, !n) -> tensor<1xi1>
    tosa.yield %goes_on : tensor<1xi1>
  } do {
  ^bb0(%n: !n):
    %bit = tosa.bitwise_and %n, %one : (!n, !n) -> !n
    %is_odd = tosa.equal %bit, %one : (!n, !n) -> tensor<1xi1>
    %next = tosa.cond_if %is_odd (%m = %n) : tensor<1xi1> (!n) -> !n {
    ^bb0(%m: !n):
      %twice = tosa.add %m, %m : (!n, !n) -> !n
      %thrice = tosa.add %twice, %m : (!n, !n) -> !n
      %more = tosa.add %thrice, %one : (!n, !n) -> !n
      tosa.yield %more : !n
    } else {
    ^bb0(%m: !n):
      %half = tosa.logical_right_shift %m, %one : (!n, !n) -> !n
      tosa.yield %half : !n
    }
    %goes_on = tosa.greater %n, %one : (!n, !n) -> tensor<1xi1>
    tosa.cond_if %goes_on {
      %before = tosa.variable.read @steps : !n
      %after = tosa.add %before, %one : (!n, !n) -> !n
      tosa.variable.write @steps, %after : !n
    } else {
      tosa.yield :
    }
    tosa.yield %next : !n
  }
  %steps = tosa.variable_read @steps : !n
  return %steps : !n
}"""


def test_control_flow_and_variables():
    modules = every_way(COLLATZ)
    theirs = mlirlab.parse(mlir_opt(modules[0].to_text(generic=True)))
    for module in [*modules, theirs, modules[0].apply("canonicalize,cse,sccp"), modules[0].apply("to-dispatch")]:
        assert [module.f([n]).item() for n in (1, 6, 27)] == [0, 8, 111]


def test_a_variable_stays_when_only_its_function_is_lowered():
    lowered = mlirlab.parse(COLLATZ).apply("func.func(tosa-to-linalg)")
    assert lowered.f([6]).item() == 8 and "belongs to a module" in lowered.remarks[0]


@pytest.mark.parametrize(
    "name, expected",
    [("add", 13), ("sub", 7), ("mul", 30), ("max", 10), ("min", 3), ("div_floor", 3), ("div_ceil", 4), ("mod", 1)]
    + [("exp2", 1024), ("log2_floor", 3), ("log2_ceil", 4)],
)
def test_shapes_are_computed_from_open_sizes(name, expected):
    operands = ["%size"] if "2" in name else ["%size", "%three"]
    types = ", ".join(["!tosa.shape<1>"] * len(operands))
    setup = f"""{shape("three", 3)}{constant("one", 1, "1xi32")}
        %size = tosa.dim %a {{axis = 0 : i32}} : (tensor<?xi8>) -> !tosa.shape<1>
        %s = tosa.{name}_shape {", ".join(operands)} : ({types}) -> !tosa.shape<1>
        %both = tosa.concat_shape %three, %s : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
        %last = tosa.slice_shape %both, %one, %one : (!tosa.shape<2>, {I32}, {I32}) -> !tosa.shape<1>"""
    for module in every_way(function("tosa.tile %a, %last : (tensor<?xi8>, !tosa.shape<1>) -> tensor<?xi8>", setup)):
        assert module.f(np.arange(10)).tolist() == list(range(10)) * expected


@pytest.mark.parametrize(
    "small, greatest, rounded",
    [
        ("f4E2M1FN", [6.9, 7], [6, 8]),
        ("f8E4M3FN", [464, 465], [448, 480]),
        ("!tosa.mxint8", [127.4 / 64, 127.5 / 64], [127 / 64, 2]),
    ],
)
def test_a_block_gets_the_next_scale_where_it_would_overflow(small, greatest, rounded):
    pair, wide, size = f"tensor<1x?x32x{small}>, tensor<1x?x1xf8E8M0FNU>", "tensor<1x?x32xf32>", "BLOCK_SIZE_32"
    text = f"""func.func @f(%x: {wide}) -> ({wide}, tensor<1x?x?xf32>) {{
      %d, %s = tosa.cast_to_block_scaled %x {{block_size = {size}}} : ({wide}) -> ({pair})
      %y = tosa.cast_from_block_scaled %d, %s {{block_size = {size}}} : ({pair}) -> {wide}
      %z = tosa.matmul_t_block_scaled %d, %s, %d, %s {{block_size = {size}}} : ({pair}, {pair}) -> tensor<1x?x?xf32>
      return %y, %z : {wide}, tensor<1x?x?xf32>
    }}"""
    x = np.zeros((1, 3, 32), np.float32)
    x[0, :2, 5] = greatest
    for module in every_way(text):
        y, z = module.f(x)
        assert y[0, :, 5].tolist() == [*rounded, 0] and np.array_equal(z[0], y[0] @ y[0].T)


def test_a_graph_shows_the_settings_that_matter():
    conv = next(op for op in ir_of(mlirlab.parse(function(*OLD["conv2d"][:2]))).walk() if op.name == "tosa.conv2d")
    assert node_text(conv, str) == ("tosa.conv2d", ["input_zp 1", "weight_zp -2", "pad [0, 0, 1, 0]"])


def test_the_example_of_the_manual_runs():
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/tosa.md").read_text(), re.DOTALL)[1], {})
