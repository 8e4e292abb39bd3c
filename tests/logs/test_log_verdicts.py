"""A check is red for every fault that a pass brings in, and green only if all was compared and equal."""

import shlex
import subprocess
from argparse import Namespace

import numpy as np
import pytest
from oracles import tool
from pass_logs import dump, function, log_of

from mlirlab import parse_log
from mlirlab.cli import main
from mlirlab.logs.tool import run_tool
from mlirlab.magics.cell import Cell
from mlirlab.magics.options.graph import graph
from mlirlab.views import style
from mlirlab.views.logs.checks import tone_of

ADD, SUBTRACT = function("f", "arith.addf"), function("f", "arith.subf")
UNKNOWN, INVALID = function("f", "vendor.op"), ADD.replace("%a, %b :", "%a, %c :")
SUM = """func.func @f(%a: memref<8xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 8 : index
  %z = arith.constant 0.0 : f32
  %copy = memref.alloc() : memref<8xf32>
  memref.copy %a, %copy : memref<8xf32> to memref<8xf32>
  %r:2 = scf.while (%i = %c0, %s = %z) : (index, f32) -> (index, f32) {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i, %s : index, f32
  } do {
  ^bb0(%i: index, %s: f32):
    %at = arith.divui %i, %c1 : index
    %x = memref.load %copy[%at] : memref<8xf32>
    %t = arith.addf %s, %x : f32
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %t : index, f32
  }
  return %r#1 : f32
}
"""
LAYOUT = "layout(<bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0)"


@pytest.fixture(autouse=True)
def reproducers_stay_in_the_test_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def verdict(*texts):
    return log_of(*texts).check().verdict


def body(arguments, result, *lines):
    return "\n".join([f"func.func @f({arguments}) -> {result} {{", *lines, f"return %r : {result}", "}\n"])


def binary(op, type):
    return body(f"%a: {type}, %b: {type}", type, f"%r = arith.{op} %a, %b : {type}")


@pytest.mark.parametrize(
    "right, wrong, words",
    [
        ("constant 8", "constant 9", "out of bounds"),
        ("  %r:2", "  memref.dealloc %copy : memref<8xf32>\n  %r:2", "freed"),
        ("divui %i, %c1", "divui %i, %c0", "zero"),
        ("addi %i, %c1", "addi %i, %c0", "does not end"),
        ("  return %r#1", "  %again = call @f(%a) : (memref<8xf32>) -> f32\n  return %again", "does not end"),
    ],
)
def test_a_pass_that_makes_a_working_program_fault_is_blamed(right, wrong, words):
    check = log_of(SUM, SUM, SUM.replace(right, wrong)).check()
    assert (check.verdict, check.pass_name, check.worst) == ("different", "P2", None)
    assert words in check.marks[2].reason and words in check._repr_html_()


def test_a_lowering_that_is_merely_slower_is_not_blamed():
    type = "memref<40x40xf32>"
    text = f"func.func @f(%a: {type}, %c: {type}, %b: {type}) {{\n"
    text += f"linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type})\nreturn\n}}"
    log = run_tool(tool("mlir-opt"), "convert-linalg-to-loops,convert-scf-to-cf", text)
    inputs = np.random.default_rng(0).standard_normal((3, 40, 40), np.float32)
    check = log_of(log[0].text, log[-1].text).check("f", *inputs)  # 130,000 steps after a single one
    assert [mark.status for mark in check.marks] == ["same", "same"]


@pytest.mark.parametrize(
    "texts, status, headline, tone",
    [
        ((ADD, ADD), 0, "No pass changed the answer", style.GOOD),
        ((ADD, ADD, UNKNOWN), 0, "as far as P1 (snapshot 1); 2 of 3", style.WARN),
        ((ADD, ADD, ADD[:60]), 0, "as far as P1", style.WARN),
        ((ADD, SUBTRACT), 1, "P1 changed the answer", style.BAD),
        ((ADD, INVALID, SUBTRACT), 1, "P2 changed the answer", style.BAD),
        ((ADD, UNKNOWN), 2, "nothing was compared", style.WARN),
        ((ADD,), 2, "nothing was compared", style.WARN),
        ((UNKNOWN, UNKNOWN), 2, "no snapshot runs", style.WARN),
        ((INVALID, INVALID), 2, "no snapshot runs", style.WARN),
        ((ADD, ADD, INVALID, ADD), 2, "after P2 (snapshot 2) does not parse or verify", style.WARN),
        (("func.func @f() {\nreturn\n}\n",) * 2, 2, "returns and prints nothing", style.WARN),
    ],
)
def test_exit_status_headline_and_colour(tmp_path, capsys, texts, status, headline, tone):
    (tmp_path / "log").write_text("".join(dump(f"P{k}", text) for k, text in enumerate(texts)))
    assert main(["log", str(tmp_path / "log"), "--check"]) == status
    assert headline in capsys.readouterr().out.split("\n")[0]
    check = log_of(*texts).check()
    assert check.verdict == ("same", "different", "inconclusive")[status]
    assert tone_of(check._check) == tone


def test_a_known_op_that_is_written_wrongly_is_a_doubt_though_it_stays_opaque():
    log = log_of(ADD, ADD, ADD.replace("addf %a", "addf ,%a"))
    check = log.check()
    assert log[2].module and check.verdict == "inconclusive" and "after P2" in str(check)


def test_a_check_that_cannot_start_does_not_exit_as_a_miscompile(tmp_path):
    assert main(["log", str(tmp_path / "missing"), "--check"]) == 2


@pytest.mark.parametrize("type", ["i8", "i64", "index", "tensor<16xi32>"])
@pytest.mark.parametrize(
    "right, wrong", [("maxsi", "maxui"), ("divsi", "divui"), ("divsi", "floordivsi"), ("shrsi", "shrui")]
)
def test_signedness_faults_show(right, wrong, type):
    assert verdict(binary(right, type), binary(wrong, type)) == "different"
    assert (
        verdict(binary(right, type), binary(right, type).replace("%r =", "%k = arith.constant 1 : i1\n%r =")) == "same"
    )


def test_an_index_stays_in_range_while_the_data_is_wide():
    def lookup(op):
        extract = "%x = tensor.extract %t[%i] : tensor<4xi16>"
        return body("%t: tensor<4xi16>, %i: index", "i32", extract, f"%r = arith.{op} %x : i16 to i32")

    assert verdict(lookup("extsi"), lookup("extui")) == "different"


def test_a_loop_bound_stays_small():
    def count(step):
        constants = "%zero = arith.constant 0 : i32", "%one = arith.constant 1 : i32"
        loop = "%r = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {"
        return body("%n: i32", "i32", *constants, loop, step, "scf.yield %t : i32", "}")

    right = count("%t = arith.addi %s, %i : i32")
    assert verdict(right, count("%t = arith.addi %i, %s : i32")) == "same"
    assert verdict(right, count("%t = arith.ori %s, %i : i32")) == "different"


def test_overflow_that_the_program_rules_out_is_not_drawn():
    one = "%one = arith.constant 1 : i32"
    grows = body(
        "%a: i32", "i1", one, "%b = arith.addi %a, %one overflow<nsw> : i32", "%r = arith.cmpi sgt, %b, %a : i32"
    )
    folded = body("%a: i32", "i1", "%r = arith.constant true")
    assert verdict(grows, folded) == "same"
    assert verdict(grows.replace("overflow<nsw>", ""), folded) == "different"


def test_demoted_integers_are_compared_only_on_what_fits():
    assert verdict(binary("maxsi", "tensor<16xi64>"), binary("maxsi", "tensor<16xi32>")) == "same"


def test_floats_get_past_a_clamp():
    def clamp(limit):
        type = "tensor<64xf32>"
        return body(
            f"%a: {type}", type, f"%c = arith.constant dense<{limit}> : {type}", f"%r = arith.minimumf %a, %c : {type}"
        )

    assert verdict(clamp(6.0), clamp(7.0)) == "different"


def test_floats_get_past_a_clamp_in_a_costly_function():
    def clamp(limit):
        type = "tensor<301x301xf32>"
        return body(
            f"%a: {type}", type, f"%c = arith.constant dense<{limit}> : {type}",
            f"%m = arith.minimumf %a, %c : {type}", f"%s = arith.mulf %m, %m : {type}",
            f"%r = linalg.matmul ins(%s, %s : {type}, {type}) outs(%s : {type}) -> {type}",
        )  # fmt: skip

    assert verdict(clamp(6.0), clamp(7.0)) == "different"


def test_a_function_that_overflows_on_large_floats_still_gets_a_second_set():
    type = "tensor<4099xf32>"
    steep = body(f"%a: {type}", type, f"%s = arith.mulf %a, %a : {type}", f"%r = math.exp %s : {type}")
    assert "on 2 sets" in str(log_of(steep, steep).check())


@pytest.mark.parametrize("right, wrong", [("%a, %c0", "%a, %c1"), ("%a, %c0", "%b, %c1"), ("%b, %c0", "%b, %c1")])
def test_sizes_differ_wherever_they_need_not_agree(right, wrong):
    type = "tensor<?x?xf32>"

    def size(of):
        product = f"%p = linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type}) -> {type}"
        constants = "%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"
        return body(
            f"%a: {type}, %b: {type}, %c: {type}", "index", *constants, product, f"%r = tensor.dim {of} : {type}"
        )

    assert verdict(size(right), size(wrong)) == "different"
    assert verdict(size("%a, %c1"), size("%b, %c0")) == "same"


def test_the_reproducer_holds_the_inputs_that_showed_the_difference(tmp_path, monkeypatch, capsys):
    log_of(binary("maxsi", "i32"), binary("maxui", "i32")).check(reproducer=tmp_path)
    monkeypatch.chdir(tmp_path)
    printed = set()
    for command in (tmp_path / "README.txt").read_text().splitlines()[-2:]:
        assert main(shlex.split(command)[1:]) == 0
        printed.add(capsys.readouterr().out)
    assert len(printed) == 2


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("100000 : i32", "100007 : i32", "different"),
        ("9007199254740992 : i64", "9007199254740993 : i64", "different"),
        ("-1 : index", "-1 : i64", "same"),
        ("100000.0 : f32", "100001.0 : f32", "same"),
        ("1.0 : f32", "1.01 : f32", "different"),
    ],
)
def test_printed_integers_are_exact_and_printed_floats_are_not(old, new, expected):
    def prints(constant):
        return (
            f"func.func @f() {{\n%c = arith.constant {constant}\nvector.print %c : {constant.split()[-1]}\nreturn\n}}\n"
        )

    assert verdict(prints(old), prints(new)) == expected


def test_a_printed_time_is_no_alarm():
    clock = (
        "%t = call @nanoTime() : () -> i64\nvector.print %t : i64\n%c = arith.constant 1 : i64\nvector.print %c : i64"
    )
    text = f"module {{\nfunc.func private @nanoTime() -> i64\nfunc.func @f() {{\n{clock}\nreturn\n}}\n}}\n"
    assert verdict(text, text.replace("%c =", "%k = arith.constant 5 : i64\n%c =")) == "same"
    assert verdict(text, text.replace("constant 1", "constant 2")) == "different"


@pytest.mark.parametrize(
    "coarse",
    [
        "}\nfunc.func private @unused(%h: bf16) -> bf16 {\n%s = arith.addf %h, %h : bf16\nreturn %s : bf16",
        "%s = arith.addf %h, %h : bf16",
        "%no = arith.constant false\nscf.if %no {\n%s = arith.addf %h, %h : bf16\nvector.print %s : bf16\n}",
        "%s = arith.addf %h, %h : bf16\nvector.print %s : bf16",
    ],
)
def test_only_code_that_feeds_an_output_widens_its_tolerance(coarse):
    inside, outside = ("", coarse + "\n") if coarse.startswith("}") else (coarse, "")
    scale = "%c = arith.constant 1.0 : f32\n%r = arith.mulf %a, %c : f32"
    text = (
        f"module {{\nfunc.func @f(%a: f32, %h: bf16) -> f32 {{\n{inside}\n{scale}\nreturn %r : f32\n{outside}}}\n}}\n"
    )
    assert verdict(text, text.replace("1.0", "1.02")) == "different"


def test_elements_that_the_reference_never_wrote_are_left_out():
    def half(start, value):
        lines = start, "%i = arith.constant 0 : index", f"%r = tensor.insert {value} into %t[%i] : tensor<2xf32>"
        return body("%a: f32, %b: f32", "tensor<2xf32>", *lines)

    empty, zeros = "%t = tensor.empty() : tensor<2xf32>", "%t = arith.constant dense<0.0> : tensor<2xf32>"
    assert verdict(half(empty, "%a"), half(zeros, "%a")) == "same"
    assert verdict(half(empty, "%a"), half(zeros, "%b")) == "different"


@pytest.mark.parametrize("passes", ["canonicalize,cse", "cse", "func.func(canonicalize,cse)", "cse,sccp,cse,inline"])
def test_the_next_program_of_a_split_file_blames_no_pass(passes):
    text = "\n// -----\n".join([ADD, SUBTRACT, function("f", "arith.mulf")])
    command = [tool("mlir-opt"), "--split-input-file", f"--pass-pipeline=builtin.module({passes})"]
    done = subprocess.run([*command, "--mlir-print-ir-after-all"], input=text, capture_output=True, text=True)
    check = parse_log(done.stderr).check()
    assert (check.verdict, check.pass_name) == ("inconclusive", None) and "--split-input-file" in str(check)


def test_each_program_of_a_split_file_is_checked_against_its_own_start():
    def log(*texts):
        return parse_log("".join(dump(name, f"module {{\n{text}}}\n") for name, text in zip("ABAB", texts)))

    other, wrong = function("g", "arith.mulf"), function("g", "arith.divf")
    assert log(ADD, ADD, other, other).check().verdict == "same"
    assert log(ADD, ADD, other, wrong).check().first_divergence == 3


def test_a_kernel_needs_its_grid_before_a_pass_is_blamed():
    def kernel(*lines):
        start = f"%b = hal.interface.binding.subspan {LAYOUT} : memref<2xf32>", "%x = arith.constant 7.0 : f32"
        return "\n".join(["func.func @k() {", *start, *lines, "return", "}\n"])

    whole = kernel("linalg.fill ins(%x : f32) outs(%b : memref<2xf32>)")
    shared = kernel("%i = hal.interface.workgroup.id[0] : index", "memref.store %x, %b[%i] : memref<2xf32>")
    log = log_of(whole, shared)
    assert [log.check(grid=grid).verdict for grid in (None, (2,), (1,))] == ["inconclusive", "same", "different"]


def test_random_bindings_have_room_for_every_offset(tmp_path, capsys):
    tensor = "!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xf32>>"
    window = "offsets = [0], sizes = [4], strides = [1]"
    (tmp_path / "k.mlir").write_text(f"""func.func @k() {{
      %near = arith.constant 64 : index
      %far = arith.constant 4160 : index
      %a = hal.interface.binding.subspan {LAYOUT} offset(%near) : {tensor}
      %b = hal.interface.binding.subspan {LAYOUT} offset(%far) : {tensor}
      %x = iree_tensor_ext.dispatch.tensor.load %a, {window} : {tensor} -> tensor<4xf32>
      iree_tensor_ext.dispatch.tensor.store %x, %b, {window} : tensor<4xf32> -> {tensor}
      return
    }}""")
    assert main(["run", str(tmp_path / "k.mlir")]) == 0
    assert "binding0 (written)" in capsys.readouterr().out


def test_graph_with_a_tool_draws_the_tools_result():
    options = Namespace(tool=tool("mlir-opt"), passes="cse")
    drawn = graph(Cell(function("f", "arith.addf", dead=True), None, options, {}), "").source
    assert "addf" in drawn and "negf" not in drawn


def test_a_dropped_store_is_blamed_though_a_new_buffer_holds_zeros():
    store = "memref.store %z, %m[] : memref<f32>"
    right = body(
        "%a: f32", "f32", "%z = arith.constant 0.0 : f32", "%m = memref.alloc() : memref<f32>", store,
        "%x = memref.load %m[] : memref<f32>", "%r = arith.addf %a, %x : f32",
    )  # fmt: skip
    check = log_of(right, right.replace(store, "")).check()
    assert check.verdict == "different" and "read before it is written" in check.marks[1].reason


@pytest.mark.parametrize("right, wrong", [("slt", "sle"), ("4097", "4096"), ("4097", "4098")])
def test_a_threshold_that_is_off_by_one_shows(right, wrong):
    text = body("%a: i32", "i1", "%c = arith.constant 4097 : i32", "%r = arith.cmpi slt, %a, %c : i32")
    check = log_of(text, text.replace(right, wrong)).check()
    assert check.verdict == "different" and "argument 0 is 409" in str(check)


def test_signedness_shows_in_a_narrow_type_that_may_not_overflow():
    text = body("%a: i8", "i32", "%s = arith.addi %a, %a overflow<nsw> : i8", "%r = arith.extsi %s : i8 to i32")
    assert verdict(text, text.replace("extsi", "extui")) == "different"


def test_a_length_gets_as_long_as_its_array():
    right = body(
        "%a: memref<?xf32>, %n: index", "f32", "%z = arith.constant 0.0 : f32",
        "%r = affine.for %i = 0 to %n iter_args(%s = %z) -> f32 {", "%x = affine.load %a[%i] : memref<?xf32>",
        "%t = arith.addf %s, %x : f32", "affine.yield %t : f32", "}",
    )  # fmt: skip
    assert verdict(right, right.replace("%a[%i]", "%a[%i mod 32]")) == "different"


def test_indices_that_a_gather_would_clamp_are_not_drawn():
    arguments, types = "%t: tensor<9xf32>, %i: tensor<1xi32>", "(tensor<9xf32>, tensor<1xi32>) -> tensor<f32>"
    numbers = "#stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 0>"
    attributes = f"dimension_numbers = {numbers}, slice_sizes = array<i64: 1>"
    gather = body(arguments, "tensor<f32>", f'%r = "stablehlo.gather"(%t, %i) <{{{attributes}}}> : {types}')
    unclamped = body(
        arguments, "tensor<f32>", "%c = arith.constant 0 : index", "%j = tensor.extract %i[%c] : tensor<1xi32>",
        "%k = arith.index_cast %j : i32 to index", "%x = tensor.extract %t[%k] : tensor<9xf32>",
        "%r = tensor.from_elements %x : tensor<f32>",
    )  # fmt: skip
    assert verdict(gather, unclamped) == "same"
    given = log_of(gather, unclamped).check("f", np.ones(9, np.float32), np.array([9], np.int32))
    assert given.verdict == "different"


@pytest.mark.parametrize(
    "last, words",
    [("", "there is no @f"), ("func.func @f(%a: f32, %b: f32) {\nreturn\n}", "other arguments or results")],
)
def test_a_pass_that_takes_away_the_entry_or_its_result_is_a_doubt(last, words):
    check = log_of(*(f"module {{\n{text}\n}}" for text in (ADD, ADD, last))).check()
    assert check.verdict == "inconclusive" and "P2" in str(check) and words in str(check)


def test_a_public_function_that_did_not_run_is_named():
    whole = f"module {{\n{function('main', 'arith.mulf')}{ADD}}}"
    assert "@f is public too" in str(log_of(whole, whole).check())
    assert "public too" not in str(log_of(whole, whole).check("main"))


@pytest.mark.parametrize("flags", [["--rtol", "nan"], ["--atol", "inf"], ["--rtol=-1"], ["-o", "passes.log"]])
def test_a_wrong_flag_exits_neither_as_same_nor_as_different(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "passes.log").write_text(dump("P0", ADD) + dump("P1", SUBTRACT))
    assert main(["log", "passes.log", "--check", *flags]) == 2


def test_a_check_says_that_the_compiler_crashed():
    trace = "\nPLEASE submit a bug report to https://github.com/llvm/llvm-project/issues/\nStack dump:\n"
    assert "crashed after snapshot 1" in str(log_of(ADD, ADD + trace).check())
    assert "crashed" not in str(log_of(ADD, ADD).check())


@pytest.mark.parametrize("seed", range(3))
def test_a_loop_over_blocks_makes_a_second_trip(seed):
    right = body(
        "%n: index", "index", "%z = arith.constant 0 : index",
        "%r = affine.for %i = 0 to %n step 128 iter_args(%s = %z) -> index {", "affine.yield %i : index", "}",
    )  # fmt: skip
    assert log_of(right, right.replace("128", "127")).check(seed=seed).verdict == "different"
