"""The first wrong op, and references from outside the log."""

import base64
import re
import subprocess
import zlib
from collections import Counter

import numpy as np
import pytest
from oracles import iree_tool

import mlirlab
from benchmarks import culprits
from benchmarks.logs import TARGET
from mlirlab import MLIRError
from mlirlab.cli import main
from mlirlab.logs.culprit.result import Contrast
from mlirlab.views.logs.culprit import contrast_html

RNG = np.random.default_rng(0)
X, W, B = (RNG.standard_normal(shape).astype(np.float32) for shape in ((10, 12), (12, 10), (10, 10)))
SCALED = X @ W * np.float32(0.25)
FLOORED = np.maximum(SCALED - B, -0.5)
ANSWER = np.tanh(FLOORED.T) + FLOORED
SOURCE = mlirlab.parse(culprits.MODEL)
LINALG = SOURCE.apply("stablehlo-legalize-to-linalg")


def log_of(*texts):
    return "".join(f"// -----// IR Dump After Pass{k} //----- //\n{text}\n" for k, text in enumerate(texts))


def checked(before, after, old, new, *arguments, count=1, **options):
    """The check of a pass whose output has `old` replaced, and the line of that."""
    head = log_of(before, "")[:-1]
    assert old in str(after)
    line = (head + str(after).partition(old)[0]).count("\n") + 1
    text = head + str(after).replace(old, new, count)
    return mlirlab.parse_log(text).check(None, *(arguments or (X, W, B)), **options), line


def test_an_op_in_a_fused_body_is_named_with_its_true_values():
    check, line = checked(LINALG, LINALG.apply("linalg-fuse-elementwise-ops"), "arith.subf", "arith.addf")
    culprit = check.culprit
    assert (culprit.line, culprit.dispatch) == (line, None) and "arith.addf" in culprit.text
    values = [np.sort(array.ravel()) for array in (culprit.expected, culprit.found)]
    np.testing.assert_allclose(values, [np.sort((SCALED + sign * B).ravel()) for sign in (-1, 1)], atol=1e-5)


@pytest.mark.parametrize(
    "pipeline",
    ["tile{sizes=4,4}", "one-shot-bufferize,convert-linalg-to-loops", "to-dispatch,outline-dispatch-regions"],
)
def test_a_constant_is_named_across_a_rewrite(pipeline):
    check, line = checked(LINALG, LINALG.apply(pipeline), "2.500000e-01", "3.0e-01")
    assert check.culprit.line == line
    assert np.all(check.culprit.expected == 0.25) and np.all(check.culprit.found == np.float32(0.3))
    assert (check.culprit.dispatch is not None) == ("dispatch" in pipeline)


def test_of_many_like_faults_the_first_is_named():
    check, line = checked(LINALG, LINALG.apply("tile{sizes=4,4}"), "arith.addf", "arith.subf", count=9)
    assert check.culprit.line == line


DOUBLING = """func.func @f(%x: tensor<10x6xf32>) -> tensor<10x6xf32> {
  %0 = linalg.add ins(%x, %x : tensor<10x6xf32>, tensor<10x6xf32>) outs(%x : tensor<10x6xf32>) -> tensor<10x6xf32>
  return %0 : tensor<10x6xf32>
}"""


def test_a_lost_last_tile_is_laid_to_its_loop():
    x = X[:, :6].copy()
    check, _ = checked(DOUBLING, mlirlab.parse(DOUBLING).apply("tile{sizes=4}"), "constant 10 ", "constant 8 ", x)
    assert "scf.for" in check.culprit.text
    np.testing.assert_array_equal(check.culprit.expected, 2 * x)
    np.testing.assert_array_equal(check.culprit.found, np.concatenate([2 * x[:8], x[8:]]))
    assert "12 of 60 elements differ, all in [8:10, :]" in repr(check)


def test_a_transposition_is_named_as_one():
    check, line = checked(SOURCE, SOURCE, "dims = [1, 0]", "dims = [0, 1]")
    assert check.culprit.line == line and "axes 0 and 1 are transposed" in repr(check)


def test_a_dropped_write_is_named_in_the_program_that_had_it():
    text = """func.func @f(%a: memref<4xf32>, %b: memref<4xf32>) {
      %one = arith.constant 1.0 : f32
      linalg.fill ins(%one : f32) outs(%b : memref<4xf32>)
      linalg.add ins(%a, %b : memref<4xf32>, memref<4xf32>) outs(%a : memref<4xf32>)
      return
    }"""
    check, _ = checked(text, text, "linalg.fill", "// linalg.fill", X[0, :4].copy(), X[1, :4].copy())
    assert check.culprit.line == 4 and "dropped" in repr(check)


def scalar_program(*lines):
    body = "\n".join(f"{line} : tensor<10x10xf32>" for line in (*lines, "return %r"))
    return f"func.func @f(%a: tensor<10x10xf32>, %b: tensor<10x10xf32>) -> tensor<10x10xf32> {{\n{body}\n}}"


def test_no_op_is_named_when_its_inputs_have_no_counterpart():
    before = scalar_program("%s = arith.addf %a, %b", "%r = arith.mulf %s, %s")
    products = ["%p = arith.mulf %a, %a", "%q = arith.mulf %b, %b", "%m = arith.mulf %a, %b"]
    after = scalar_program(*products, "%t = arith.addf %p, %q", "%r = arith.addf %t, %m")  # half the cross term
    check = mlirlab.parse_log(log_of(before, after)).check(None, B, B.T.copy())
    assert check.verdict == "different" and check.culprit is None
    assert "No op can be named" in repr(check) and "no counterpart" in repr(check)


def test_a_harmless_rewrite_before_the_fault_is_not_blamed():
    before = ["%k = arith.constant dense<2.0>", "%h = arith.divf %a, %k", "%r = arith.addf %h, %b"]
    after = ["%k = arith.constant dense<0.5>", "%h = arith.mulf %a, %k", "%r = arith.subf %h, %b"]
    check = mlirlab.parse_log(log_of(scalar_program(*before), scalar_program(*after))).check()
    assert check.culprit.text.startswith("%r = arith.subf")


def test_a_moved_constant_that_now_equals_another_is_named():
    def program(*constants):
        uses = ["%p = arith.muli %x, %b", "%q = arith.addi %p, %b", "%r = arith.subi %q, %a", "return %r"]
        lines = [f"%{name} = arith.constant {number}" for name, number in constants] + uses
        return "func.func @f(%x: i32) -> i32 {\n" + "".join(f"{line} : i32\n" for line in lines) + "}"

    text = log_of(program(("b", 2), ("c", 7), ("d", 8), ("a", 1)), program(("c", 7), ("d", 8), ("a", 1), ("b", 1)))
    assert mlirlab.parse_log(text).check("f", 5).culprit.text.startswith("%b =")


def test_a_clean_log_has_no_culprit():
    assert SOURCE.trace("stablehlo-legalize-to-linalg").check("main", X, W, B).culprit is None


def test_an_op_of_a_triton_kernel_is_named():
    text = """tt.func @k(%x: !tt.ptr<f32>) {
      %id = tt.get_program_id x : i32
      %p = tt.addptr %x, %id : !tt.ptr<f32>, i32
      %v = tt.load %p : !tt.ptr<f32>
      %w = arith.mulf %v, %v : f32
      tt.store %p, %w : !tt.ptr<f32>
      tt.return
    }"""
    check, line = checked(text, text, "arith.mulf", "arith.addf", X[0].copy(), grid=(12,))
    assert (check.culprit.line, check.culprit.expected, check.culprit.found) == (line, X[0, 0] ** 2, 2 * X[0, 0])


def test_planted_faults_are_named_and_never_wrongly():
    dumps = map(culprits.traced_dumps, culprits.PIPELINES)
    tally = Counter(outcome for each in dumps for outcome, _, _ in culprits.outcomes(each, 8, 1, "main", X, W, B))
    assert tally["wrong"] == 0 and tally["exact"] >= 14


def test_a_constant_is_found_in_irees_kernels():
    flags = [*TARGET, "--mlir-print-ir-after-all", "--mlir-disable-threading", "--compile-to=executable-targets"]
    printed = subprocess.run(
        [iree_tool("iree-compile"), "-", *flags], input=culprits.MODEL, capture_output=True, text=True, check=True
    )
    dumps = culprits.HEADER.split(printed.stderr)[1:]
    for name in "OutlineDispatchRegions", "GenericVectorization":
        at = next(k for k, dump in enumerate(dumps) if name in dump[:200] and "2.500000e-01" in dump)
        text = "".join(dumps[:at]) + dumps[at].replace("2.500000e-01", "2.625e-01")
        culprit = mlirlab.parse_log(text).check("main", X, W, B, snapshots=range(at, at + 1)).culprit
        assert "2.625e-01" in text.split("\n")[culprit.line - 1] and culprit.dispatch.startswith("main_dispatch_")


def pictures(html):
    for data in re.findall(r"base64,([^\"]*)", html):
        png = base64.b64decode(data)
        width, height = np.frombuffer(png[16:24], ">u4")
        rows = np.frombuffer(zlib.decompress(png[41:-16]), np.uint8).reshape(height, -1)
        yield rows[:, 1:].reshape(height, width, 4)


@pytest.mark.parametrize("shape", [(37,), (5, 7), (700, 333), (3, 9, 5), (2, 3, 50, 170), (300, 4, 4)])
def test_one_wrong_last_element_is_red_in_the_last_corner(shape):
    expected = RNG.standard_normal(shape).astype(np.float32)
    found = expected.copy()
    found.flat[-1] += 1
    *_, difference = pictures(contrast_html(Contrast("it", expected, found)))
    rows, columns = np.nonzero(difference[..., 0] > 200)
    assert 0 < rows.size <= 16 * 16 and rows.max() == len(difference) - 1
    assert columns.max() == np.flatnonzero(difference[-1, :, 3]).max()


WRONG_FROM_THE_START = log_of(*[str(LINALG).replace("arith.subf", "arith.addf")] * 2)


def test_the_source_lets_the_first_pass_be_checked():
    log = mlirlab.parse_log(WRONG_FROM_THE_START)
    assert log.check().verdict == "same"
    check = log.check(source=SOURCE)
    assert check.first_divergence == 0 and "arith.addf" in check.culprit.text
    assert "stablehlo.subtract" in (check.reproducer / "before.mlir").read_text()
    assert mlirlab.parse_log(log_of(LINALG)).check(source=SOURCE).verdict == "same"


def test_expected_results_let_the_first_pass_be_checked():
    check = mlirlab.parse_log(WRONG_FROM_THE_START).check("main", X, W, B, expected=ANSWER)
    assert [mark.status for mark in check.marks] == ["different"] * 2
    assert check.worst.expected == ANSWER[check.worst.index]
    assert check.culprit is None and "Pass the source" in repr(check)
    assert mlirlab.parse_log(log_of(LINALG)).check("main", X, W, B, expected=ANSWER).verdict == "same"


@pytest.mark.parametrize(
    "arguments, options, message",
    [
        ((), {"expected": ANSWER}, "need the inputs"),
        ((X, W, B), {"expected": ANSWER[:3]}, r"expected with the shape \[3, 10\]"),
        ((X, W, B), {"expected": (ANSWER, ANSWER)}, "found 2 arrays"),
        ((X, W, B), {"expected": -ANSWER, "source": SOURCE}, "the source itself"),
        ((), {"source": 3}, "must be a Module"),
    ],
)
def test_an_unfit_reference_is_refused(arguments, options, message):
    with pytest.raises(MLIRError, match=message):
        mlirlab.parse_log(log_of(LINALG)).check("main", *arguments, **options)


def test_elided_constants_are_not_held_against_the_first_pass():
    text = "func.func @f() -> tensor<2xf32> {{\n%k = arith.constant {} : tensor<2xf32>\nreturn %k : tensor<2xf32>\n}}"
    log = mlirlab.parse_log(log_of(*[text.format("dense_resource<__elided__>")] * 2))
    for outside in {"source": mlirlab.parse(text.format("dense<[1.0, 2.0]>"))}, {"expected": [np.float32([1, 2])]}:
        assert log.check(**outside).verdict == "inconclusive"


def test_the_command_and_the_viewer_show_the_culprit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.log").write_text(WRONG_FROM_THE_START)
    (tmp_path / "x.mlir").write_text(culprits.MODEL)
    np.savez("in.npz", b=B, w=W, x=X)
    np.savez("out.npz", ANSWER)
    assert main("log x.log --check --input in.npz --source x.mlir --expected out.npz".split()) == 1
    assert "The first wrong op is at line" in capsys.readouterr().out
    viewer = mlirlab.load_log("x.log")._live_view()
    for control, value in (viewer.has_files, True), (viewer.inputs, "in.npz"), (viewer.source, "x.mlir"):
        viewer.change(control, value)
    viewer.change(viewer.check)
    while viewer.answer("check", None):
        pass
    assert "The first wrong op is at line" in viewer.html and "Difference" in viewer.saved_html
