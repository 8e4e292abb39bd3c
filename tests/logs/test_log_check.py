"""Finding the pass that changed the answer."""

import shlex

import numpy as np
import pytest
from oracles import tool
from pass_logs import CALLER, dump, function, log_of

from mlirlab import MLIRError, PassLog, parse_log
from mlirlab.cli import main
from mlirlab.logs.tool import run_tool

ADD, SUBTRACT = function("f", "arith.addf"), function("f", "arith.subf")
LAYER = """func.func @main(%a: tensor<4x6xf32>, %b: tensor<6x3xf32>) -> tensor<4x3xf32> {
  %half = arith.constant dense<0.5> : tensor<4x3xf32>
  %product = linalg.matmul ins(%a, %b : tensor<4x6xf32>, tensor<6x3xf32>)
      outs(%half : tensor<4x3xf32>) -> tensor<4x3xf32>
  %result = math.tanh %product : tensor<4x3xf32>
  return %result : tensor<4x3xf32>
}"""
LOWERING = (
    "convert-elementwise-to-linalg,linalg-generalize-named-ops,canonicalize,"
    "one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,cse"
)


@pytest.fixture(scope="module")
def lowering():
    return PassLog(run_tool(tool("mlir-opt"), LOWERING, LAYER))


def test_a_clean_log_raises_no_alarm(lowering):
    check = lowering.check("main", np.ones((4, 6)) / 8, np.ones((6, 3)))
    assert check.first_divergence is None and check.reproducer is None
    assert {mark.status for mark in check.marks} == {"same"}


@pytest.mark.parametrize("start", range(1, 7))
def test_a_fault_planted_from_some_pass_onward_is_pinned_on_it(lowering, start, tmp_path):
    texts = [s.text.replace("5.000000e-01", "5.100000e-01") if i >= start else s.text for i, s in enumerate(lowering)]
    check = log_of(*texts).check(reproducer=tmp_path)
    assert (check.first_divergence, check.pass_name) == (start, f"P{start}")
    assert "5.100000e-01" in str(check.diff)
    assert check.worst.found > check.worst.expected and len(check.worst.index) == 2


def test_the_reproducer_reproduces(tmp_path, monkeypatch, capsys):
    log_of(f"module {{\n{ADD}{CALLER}}}\n", SUBTRACT).check("main", 5.0, 3.0, reproducer=tmp_path)
    monkeypatch.chdir(tmp_path)
    for command, answer in zip((tmp_path / "README.txt").read_text().splitlines()[-2:], ("8", "2")):
        assert main(shlex.split(command)[1:]) == 0
        assert answer in capsys.readouterr().out.rpartition("f32")[2]


def test_in_a_log_of_before_dumps_the_earlier_pass_is_blamed(tmp_path):
    check = log_of(f"module {{\n{ADD}{CALLER}}}\n", ADD, CALLER, SUBTRACT, when="Before").check(reproducer=tmp_path)
    assert (check.first_divergence, check.pass_name) == (3, "P1")


def test_half_of_a_module_pass_is_no_alarm():
    callee, caller = SUBTRACT.replace("subf %a, %b", "subf %b, %a"), CALLER.replace("f(%a, %b)", "f(%b, %a)")
    texts = f"module {{\n{SUBTRACT}{CALLER}}}\n", callee, caller, f"module {{\n{callee}{caller}}}\n"
    assert [mark.status for mark in log_of(*texts, when="Before").check().marks] == [
        "same",
        "not runnable",
        "same",
        "same",
    ]


def test_what_cannot_run_is_marked_with_the_reason_and_stays_a_suspect(tmp_path):
    check = log_of(ADD, function("f", "gpu.mystery"), SUBTRACT).check(reproducer=tmp_path)
    assert [mark.status for mark in check.marks] == ["same", "not runnable", "different"]
    assert "gpu.mystery" in check.marks[1].reason and "may also lie in P1" in str(check)


def sum_of_three(first, second, type="f32"):
    tensor, add = f"tensor<1000x{type}>", "arith.addf" if "f" in type else "arith.addi"
    return f"""func.func @f(%a: {tensor}, %b: {tensor}, %c: {tensor}) -> {tensor} {{
      %0 = {add} {first} : {tensor}
      %1 = {add} %0, {second} : {tensor}
      return %1 : {tensor}\n}}\n"""


@pytest.mark.parametrize("type", ["f64", "f32", "f16", "bf16"])
def test_reassociation_is_no_alarm_unless_the_tolerances_say_so(type, tmp_path):
    log = log_of(sum_of_three("%a, %b", "%c", type), sum_of_three("%c, %b", "%a", type))
    assert log.check().first_divergence is None
    assert log.check(rtol=0, atol=0, reproducer=tmp_path).first_divergence == 1


def test_rounding_where_terms_cancel_is_no_alarm():
    a, b = np.random.default_rng(0).standard_normal((2, 1000)).astype(np.float32)
    log = log_of(sum_of_three("%a, %b", "%c"), sum_of_three("%c, %b", "%a"))
    assert log.check("f", a, b, -(a + b)).first_divergence is None


@pytest.mark.parametrize("kind", "fi")
def test_demotion_is_no_alarm(kind):
    log = log_of(sum_of_three("%a, %b", "%c", f"{kind}64"), sum_of_three("%a, %b", "%c", f"{kind}32"))
    assert [mark.status for mark in log.check().marks] == ["same", "same"]


def test_written_buffers_are_compared_and_the_callers_are_left_alone(tmp_path):
    store = (
        "func.func @f(%m: memref<i32>) {\n%c = arith.constant 1 : i32\nmemref.store %c, %m[] : memref<i32>\nreturn\n}\n"
    )
    buffer = np.zeros((), np.int32)
    check = log_of(store, store.replace("constant 1", "constant 2")).check("f", buffer, reproducer=tmp_path)
    assert (check.first_divergence, str(check.worst), buffer) == (1, "argument 0 is 2, but was 1", 0)


def test_random_inputs_are_redrawn_if_the_answer_would_hide_a_fault(tmp_path):
    masked = """func.func @f(%a: tensor<50xf32>) -> tensor<50xf32> {
      %zero = arith.constant dense<0.0> : tensor<50xf32>
      %one = arith.constant dense<1.0> : tensor<50xf32>
      %mask = arith.cmpf oeq, %a, %zero : tensor<50xf32>
      %0 = arith.select %mask, %one, %zero : tensor<50xi1>, tensor<50xf32>
      return %0 : tensor<50xf32>\n}\n"""
    assert log_of(masked, masked.replace("1.0", "2.0")).check(reproducer=tmp_path).first_divergence == 1


def test_a_check_that_can_run_nothing_is_an_error():
    with pytest.raises(MLIRError, match="takes 2 arguments"):
        log_of(ADD, ADD).check("f", 1.0)
    with pytest.raises(MLIRError, match="no function @g"):
        parse_log(dump("A", ADD)).check("g")


@pytest.mark.parametrize(("last", "status"), [(ADD, 0), (SUBTRACT, 1)])
def test_the_command_exits_1_on_a_divergence(tmp_path, capsys, last, status):
    (tmp_path / "log").write_text(dump("First", ADD) + dump("Second", last))
    assert main(["log", str(tmp_path / "log"), "--check", "--reproducer", str(tmp_path / "saved")]) == status
    assert ("Second changed the answer" in capsys.readouterr().out) == bool(status)


@pytest.mark.parametrize("element, op", [("f32", "f"), ("i32", "i")])
def test_what_a_kernel_writes_through_a_pointer_is_compared(element, op):
    def kernel(name):
        return f"""tt.func @k(%p: !tt.ptr<{element}>) {{
  %a = tt.load %p : !tt.ptr<{element}>
  %y = arith.{name}{op} %a, %a : {element}
  tt.store %p, %y : !tt.ptr<{element}>
  tt.return
}}"""

    text = "".join(f"// -----// IR Dump After {name} //----- //\n{kernel(name)}\n" for name in ("mul", "add"))
    check = parse_log(text).check("k", np.array([3], f"{op}4"), grid=(1,))
    assert check.first_divergence == 1 and (check.worst.expected, check.worst.found) == (9, 6)
