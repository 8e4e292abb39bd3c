"""The workflow of docs/teaching.md with real otter-grader, from `otter assign` through `otter run`."""

import json
import re
import subprocess
import sys

import nbformat
import pytest
from answers import solution
from course_tools import environment_for
from nbformat.v4 import new_code_cell, new_notebook, new_raw_cell
from paths import ROOT

import mlirlab
from mlirlab.classroom.otter import without_solutions

MANUAL = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
COURSE, RELU, CONFIG, TEST = (
    re.search(rf"```\w+\n({start}.*?)```", MANUAL, re.DOTALL)[1]
    for start in ("# course", "%%mlir", "# ASSIGNMENT CONFIG", "def test_relu")
)
HEADER, *LINES, END = solution("clamp").splitlines()
CLAMP = "\n".join(["%%mlir --exercise clamp", HEADER, "  # BEGIN SOLUTION", *LINES, "  # END SOLUTION", END])


def question(name, answer, points):
    return [
        new_raw_cell(f"# BEGIN QUESTION\nname: {name}\npoints: {points}"),
        new_raw_cell("# BEGIN SOLUTION"),
        new_code_cell(answer),
        new_raw_cell("# END SOLUTION"),
        new_raw_cell("# BEGIN TESTS"),
        new_code_cell(TEST.replace("relu", name)),
        new_raw_cell("# END TESTS"),
        new_raw_cell("# END QUESTION"),
    ]


def test_an_assignment_is_stripped_and_graded(tmp_path):
    def otter(*arguments):
        command = [sys.executable, "-m", "otter", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment_for(tmp_path), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    (tmp_path / "course.py").write_text(COURSE)
    cells = [new_raw_cell(CONFIG), new_code_cell("%load_ext mlirlab\nimport course, mlirlab")]
    cells += question("relu", RELU, 3) + question("clamp", CLAMP, 2)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), tmp_path / "week1.ipynb")
    otter("assign", "--no-run-tests", "week1.ipynb", "dist")

    handed_out = [path for path in (tmp_path / "dist" / "student").rglob("*") if path.is_file()]
    assert {path.name for path in handed_out} == {"week1.ipynb", "course.py"}
    assert not any(re.search("arith.maximumf|arith.select|SOLUTION", path.read_text()) for path in handed_out)

    notebook = nbformat.read(tmp_path / "dist" / "student" / "week1.ipynb", 4)
    relu, clamp = (cell for cell in notebook.cells if cell.source.startswith("%%mlir"))
    assert "func.func @relu" in relu.source and "// YOUR CODE HERE" in relu.source
    assert "write your MLIR in place of the `...`" in str(mlirlab.grade("clamp", clamp.source.partition("\n")[2]))
    assert mlirlab.grade("clamp", CLAMP.partition("\n")[2])
    relu.source = RELU
    nbformat.write(notebook, tmp_path / "submitted.ipynb")
    (autograder,) = (tmp_path / "dist" / "autograder").glob("*.zip")
    otter("run", "--autograder", autograder, "--output-dir", tmp_path, "submitted.ipynb")
    results = json.loads((tmp_path / "results.json").read_text())
    assert {test["name"]: test["score"] for test in results["tests"] if "score" in test} == {"relu": 3, "clamp": 0}


@pytest.mark.parametrize(
    "source",
    [
        "// BEGIN SOLUTION\nsecret",
        "secret\n// END SOLUTION",
        "// BEGIN SOLUTION\n// BEGIN SOLUTION\n// END SOLUTION",
        "func.func @f() { // BEGIN SOLUTION\nsecret",
        "secret // SOLUTION",
    ],
)
def test_markers_that_do_not_pair_up_are_refused(source):
    with pytest.raises(mlirlab.MLIRError, match="SOLUTION"):
        without_solutions(source)


def test_case_and_spacing_of_a_marker_do_not_matter():
    assert without_solutions("//Begin  solution\nsecret\n// end Solution") == "// YOUR CODE HERE"
