import subprocess
import sys

import numpy as np
import pytest
from samples import FILL, MISTAKE, SCALE, TOTAL, UNDEFINED

from mlirlab.cli import main


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "p.mlir").write_text(text)
        return main(["run", "p.mlir", *flags]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("matrix", "doubled"),
    [
        ("1x2xf32=1,2.5", "[[2. 5.]]"),
        ("2x1xf32=[1][2]", "[[2.]\n [4.]]"),
        ("1x3xf32=4", "[[8. 8. 8.]]"),
        ("1x2xf32=nan -inf", "[[ nan -inf]]"),
        ("x.npy", "[[0. 2.]]"),
    ],
)
def test_inputs(run, matrix, doubled):
    np.save("x.npy", [[0.0, 1.0]])
    status, out, _ = run(SCALE, "--input", matrix, "--input", "f32=2")
    assert status == 0 and out.endswith(doubled + "\n")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("2x2xf32=1,2", "expected 4 values, found 2"),
        ("2xi32=1.5", "wrong kind of number"),
        ("2xi8=300", "does not fit"),
        ("2xq7=1", "--input 2xq7=1"),
        ("one", "not a number"),
        ("none.npy", "No such file"),
        ("99999x99999x99xf32=0", "tensor_bytes"),
        ("2xf32=0", "%a of @scale is tensor<?x?xf32>"),
    ],
)
def test_bad_inputs(run, value, message):
    status, _, err = run(SCALE, "--input", value, "--input", "1")
    assert status == 1 and message in err


def test_random_inputs_follow_the_seed(run):
    assert run(SCALE) == run(SCALE, "--seed", "0") != run(SCALE, "--seed", "1")


def test_the_entry_is_main_or_the_function_that_none_calls(run):
    caller = """func.func @outer() -> index {
      %n = arith.constant 5 : index
      %r = call @total(%n) : (index) -> index
      return %r : index
    }"""
    assert run(TOTAL + caller)[1] == run(TOTAL + SCALE + caller.replace("outer", "main"))[1] == "result: index = 10\n"
    assert "one of @total, @scale" in run(TOTAL + SCALE)[2]
    assert run(TOTAL + SCALE, "--entry", "total", "--input", "4")[1] == "result: index = 6\n"


def test_a_written_buffer_is_printed(run):
    assert run(FILL, "--input", "3xf32=0", "--input", "2")[1] == "%m (written): memref<3xf32> =\n[2. 2. 2.]\n"


def test_grid_and_constants(run):
    kernel = """tt.func @k(%p: !tt.ptr<i32>) {
      %id = tt.get_program_id x : i32
      %at = tt.addptr %p, %id : !tt.ptr<i32>, i32
      tt.store %at, %id : !tt.ptr<i32>
      tt.return
    }"""
    assert "[0 1 2 9]" in run(kernel, "--input", "4xi32=9", "--grid", "3")[1]
    pushed = "func.func @k() -> i32 {\n %c = hal.interface.constant.load[1] : i32\n return %c : i32\n}"
    assert run(pushed, "--constants", "5,6")[1] == "result: i32 = 6\n"


def test_a_warning_goes_to_stderr(run):
    status, _, err = run(UNDEFINED)
    assert status == 0 and err.startswith("p.mlir:2:8: warning: tensor.empty")


def test_a_mistake_on_standard_input():
    done = subprocess.run([sys.executable, "-m", "mlirlab", "run", "-"], input=MISTAKE, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("<stdin>:2:23: error:") and "Traceback" not in done.stderr
