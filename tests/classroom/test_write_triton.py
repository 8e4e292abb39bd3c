"""`WriteTriton`: errors quote the student's Python, other right kernels pass, and a class can be graded again."""

import csv
import subprocess
import sys

import nbformat
import pytest
from answers import solution
from nbformat.v4 import new_code_cell, new_notebook
from oracles import package
from paths import ROOT

import mlirlab
from mlirlab.classroom import WriteTriton

ROW, WINDOW = "log-sum-exp-kernel", "window-attention"


def answer_cell(name, *changes):
    package("triton")
    text = solution(name)
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return f'%%needs triton\nimport mlirlab\n{text}\nmlirlab.grade("{name}", {mlirlab.exercise(name).answer_name})'


ALIGNED = ("range(earliest,", "range(earliest // BLOCK * BLOCK,")
RIGHT = {
    "a finite top": (WINDOW, ALIGNED, ('[BLOCK, 1], -float("inf")', "[BLOCK, 1], -1e30")),
    "a finite mask": (WINDOW, ALIGNED, ('-0.5, -float("inf")', "-0.5, -1e9")),
    "a start that is one too early": (WINDOW, ("window + 1)", "window)"), ('-0.5, -float("inf")', "-0.5, -1e9")),
    "a top for each lane": (
        ROW,
        ('top = -float("inf")', "top = tl.full([BLOCK], -1e30, tl.float32)"),
        ("total = 0.0", "total = tl.zeros([BLOCK], tl.float32)"),
        ("tl.max(x)", "x"),
        ("tl.sum(tl.exp(x - new_top))", "tl.exp(x - new_top)"),
        ("top + tl.log(total)", "tl.max(top) + tl.log(tl.sum(total * tl.exp(top - tl.max(top))))"),
    ),
}
WRONG = {
    "no skipping": ((WINDOW, ("range(earliest,", "range(0,"), ('-0.5, -float("inf")', "-0.5, -1e9")), "yours: 133,120"),
    "one huge block": ((ROW, ("n, BLOCK):", "n, 128):"), ("(0, BLOCK)", "(0, 128)")), "FAIL At most 16 elements"),
    "not a kernel": ((ROW, ("@triton.jit\n", "")), "decorate the function with @triton.jit"),
    "another signature": ((ROW, ("out_ptr, n,", "out_ptr, n, m,")), "takes 4 arguments"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_another_right_kernel_passes(cell, name):
    assert "Passed: " in cell(answer_cell(*RIGHT[name])).text


@pytest.mark.parametrize("name", WRONG)
def test_a_dodge_or_a_slip_fails_and_is_explained(cell, name):
    answer, explanation = WRONG[name]
    feedback = cell(answer_cell(*answer)).text
    assert "Not yet: " in feedback and explanation in feedback


@pytest.mark.parametrize(
    ("old", "new", "requirement"),
    [("tl.max(x)", "tl.greatest(x)", "Triton compiles it"), ("columns < n", "columns <= n", "Gives the right answers")],
)
def test_an_error_quotes_its_line_of_the_cell(cell, old, new, requirement):
    source = answer_cell(ROW, (old, new))
    ((number, line),) = [(number, line) for number, line in enumerate(source.splitlines(), 1) if new in line]
    feedback = cell(source).text
    assert f"FAIL {requirement}" in feedback and f"{number} | {line}" in feedback


def test_an_exercise_without_inputs_is_refused():
    with pytest.raises(mlirlab.MLIRError, match="needs inputs= and grid="):
        WriteTriton("no-inputs", task="", starter="def f(): pass", reference=print)


def test_a_class_is_graded_from_the_cells_text(tmp_path):
    cells = [answer_cell(ROW), answer_cell(WINDOW, ALIGNED)]
    (tmp_path / "ada").mkdir()
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), tmp_path / "ada" / "25_attention.ipynb")
    command = [sys.executable, "-m", "mlirlab", "grade", tmp_path, "-o", tmp_path / "grades.csv"]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (row,) = csv.DictReader((tmp_path / "grades.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row[ROW], row[WINDOW]) == ("1", "0")
