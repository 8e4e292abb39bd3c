import numpy as np
import pytest
from samples import FILL, MISTAKE, SCALE, TOTAL, UNDEFINED
from schedule_cases import CASES

import mlirlab
from mlirlab.magics.line import split


def test_a_cell_binds_its_functions_and_its_name(cell):
    done = cell("%%mlir m\n" + TOTAL)
    assert "@total(%n: index) -> index" in done.text
    assert done.variables["total"](5) == done.variables["m"].run("total", 5) == 10


def test_a_function_replaces_only_an_earlier_one(cell):
    cell("%%mlir m\n" + TOTAL)
    assert cell("%%mlir\n" + TOTAL.replace("addi", "subi")).variables["total"](5) == -10
    for mine in ("3", "m.total"):
        before = cell(f"total = {mine}").variables["total"]
        done = cell("%%mlir\n" + TOTAL)
        assert done.variables["total"] is before and "already one of your variables" in done.text


@pytest.mark.parametrize("header", ["func.func @sum", "func.func @lambda", "func.func private @hidden"])
def test_builtins_keywords_and_private_functions_are_not_bound(cell, header):
    done = cell("%%mlir\n" + TOTAL.replace("func.func @total", header))
    assert done.error is None and header.partition("@")[2] not in done.variables


def test_the_reason_for_not_binding_shows_beside_an_option_too(cell):
    assert "builtin" in cell("%%mlir --run\n" + TOTAL.replace("@total", "@sum")).text


def test_a_cell_that_holds_a_schedule_shows_its_steps(cell):
    done = cell("%%mlir m\n" + CASES["coalesced"])
    assert "PassLog of 4 snapshots" in done.text and "scf.for" not in done.variables["m"].op_counts()


def test_a_schedule_that_fails_shows_the_steps_before_the_error(cell):
    done = cell("%%mlir\n" + CASES["coalesced"].replace("coalesce %i", "coalesce %k"))
    assert "PassLog of 3 snapshots" in done.text and "it must hold another loop" in done.text


def test_main_runs_if_it_takes_nothing(cell):
    done = cell("%%mlir\nfunc.func @main() -> i32 {\n %c = arith.constant 42 : i32\n return %c : i32\n}")
    assert "result: i32 = 42" in done.text


@pytest.mark.parametrize("call", ['"scale(a, {2: 3}[2])"', "scale(a, 3)", "'@scale(*[a, 3])'  # a comment"])
def test_run_on_variables(cell, call):
    cell("a = [[1, 2]]")
    done = cell(f"%%mlir --run {call}\n{SCALE}")
    assert "tensor<1x2xf32> =\n[[3. 6.]]" in done.text and "image/png" in done.html


def test_random_inputs_follow_the_seed(cell):
    first, same, other = (cell(f"%%mlir {flags}\n{SCALE}").text for flags in ("--run scale", "--run", "--run --seed 1"))
    assert first == same != other


def test_run_shows_the_buffers_that_were_written(cell):
    cell("import numpy as np; b = np.zeros(3, np.float32)")
    done = cell("%%mlir --run fill(b, 7)\n" + FILL)
    assert "%m (written)" in done.text
    np.testing.assert_array_equal(done.variables["b"], [7, 7, 7])


@pytest.mark.parametrize("blank_lines", [0, 2])
def test_an_error_has_the_line_that_the_user_sees_and_no_traceback(cell, blank_lines):
    done = cell("\n" * blank_lines + "%%mlir\n" + MISTAKE)
    assert isinstance(done.error, mlirlab.MLIRError) and done.error.line == 3 + blank_lines
    assert "^~~~" in done.text and "Traceback" not in done.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rnu f", "did you mean --run"),
        ("--run totl(1)", "did you mean @total"),
        ("--run total(nothing)", "no variable nothing"),
        ("--run total(1/0)", "ZeroDivisionError"),
        ("--run total(n=1)", "by position"),
        ("--run total(1)+2", "expected a call"),
        ('--run "total(1', "never closed"),
        ("--run total()", "takes 1 argument"),
        ("--seed -1", "invalid seed"),
        ("3m", "cannot be the name"),
        ("a b", "unrecognized"),
    ],
)
def test_a_bad_magic_line(cell, flags, message):
    done = cell(f"%%mlir {flags}\n{TOTAL}")
    assert isinstance(done.error, mlirlab.MLIRError) and message in done.text


def test_brackets_and_quotes_hold_a_word_together():
    line = r"""--passes tile{sizes=4 op="a b"} C:\x.mlir "a b" f(1, ")") """
    assert split(line) == ["--passes", 'tile{sizes=4 op="a b"}', r"C:\x.mlir", "a b", 'f(1, ")")']


def test_a_file(cell, tmp_path):
    (tmp_path / "my file.mlir").write_text(TOTAL)
    done = cell(f'%mlir "{tmp_path}/my file.mlir" m --run total(4)')
    assert "= 6" in done.text and isinstance(done.variables["m"], mlirlab.Module)
    assert "cannot read" in str(cell(f"%mlir {tmp_path}/none.mlir").error)


def test_a_warning_shows_once_in_each_run_of_a_python_cell(cell):
    cell("%%mlir\n" + UNDEFINED)
    for _ in range(2):
        done = cell("for _ in range(3): undefined()")
        assert done.html.count("undefined contents") == 1 and ".py" not in done.text


def test_help_lists_the_options(cell):
    text = cell("%%mlir?").text
    assert "%mlir FILE" in text and "--run" in text and "--step" in text


def test_static_mode_leaves_the_widget_out(monkeypatch):
    recording = mlirlab.parse(TOTAL).record("total", 2)
    monkeypatch.delenv("MLIRLAB_STATIC", raising=False)
    assert set(recording._repr_mimebundle_()) >= {"text/html", "application/vnd.jupyter.widget-view+json"}
    monkeypatch.setenv("MLIRLAB_STATIC", "1")
    assert set(recording._repr_mimebundle_()) == {"text/html"}


def test_tile_with_run_leaves_the_users_arrays_alone(cell):
    cell("import numpy as np; m = np.zeros(3, np.float32)")
    done = cell('%%mlir --tile --run "fill(m, 5)"\n' + FILL)
    assert done.error is None and not done.variables["m"].any()
