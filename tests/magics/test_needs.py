"""`%%needs`, and the tutorial that uses it."""

import runpy

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from paths import ROOT


def test_a_cell_whose_packages_are_there_runs_as_any_other(cell):
    result = cell("%%needs numpy os.path  # both\nx = 6\nx * 7")
    assert result.variables["x"] == 6 and "42" in result.text


def test_its_lines_keep_their_numbers(cell):
    assert cell("%%needs numpy\n\ndef f(): pass").variables["f"].__code__.co_firstlineno == 3


def test_a_missing_package_skips_the_cell_with_one_line(cell):
    result = cell("%%needs numpy no_such_package\nx = 6")
    assert result.error is None and "x" not in result.variables
    assert result.text.startswith("Skipped: this cell needs no_such_package") and result.text.count("\n") == 1


@pytest.mark.parametrize("line", ["", ".triton", "triton>=3"])
def test_anything_but_names_is_refused(cell, line):
    result = cell(f"%%needs {line}\nx = 6")
    assert "as in %%needs triton" in str(result.error) and "x" not in result.variables


def test_the_attention_tutorial_runs_to_its_end_without_triton():
    notebook = nbformat.read(ROOT / "notebooks" / "25_attention.ipynb", 4)
    notebook.cells.insert(0, new_code_cell("import sys\nsys.modules['triton'] = None"))
    runpy.run_path(str(ROOT / "docs" / "make_notebooks.py"))["execute"](notebook, static=True)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    skipped = [cell for cell in cells if "Skipped: this cell needs triton" in str(cell.outputs)]
    assert skipped and skipped == [cell for cell in cells if cell.source.startswith("%%needs triton")]
    assert not any(output.output_type == "error" for cell in cells for output in cell.outputs)
