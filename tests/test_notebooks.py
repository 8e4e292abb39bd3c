"""The tutorials: they run in a real kernel, and what is committed is current, static and small."""

import ast
import re
import runpy
from itertools import pairwise
from types import SimpleNamespace

import nbformat
import pytest
from oracles import packages_needed_by
from paths import ROOT

from mlirlab.classroom.catalogue import UNITS
from mlirlab.diagnostics import InternalError, MLIRError

make = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "make_notebooks.py")))
PATHS = sorted(make.FOLDER.glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def class_names(base):
    return {base.__name__}.union(*map(class_names, base.__subclasses__()))


def printed(cell):
    """Without its fractions, whose last digits depend on the processor."""
    text = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
    return re.sub(r"-?\d+\.\d*|\de-\d+|\de\+00", "", text).split()


@each_notebook
def test_it_runs_with_live_widgets_and_prints_what_was_committed(path):
    saved, notebook = nbformat.read(path, 4), nbformat.read(path, 4)
    for cell in code_cells(notebook):
        packages_needed_by(cell.source)
    make.execute(notebook, static=False)
    for before, cell in zip(code_cells(saved), code_cells(notebook)):
        errors = [output.ename for output in cell.outputs if output.output_type == "error"]
        assert bool(errors) == ("raises-exception" in make.tags(cell)), cell.source
        assert set(errors) <= class_names(MLIRError) - class_names(InternalError), cell.source
        assert not any(output.get("name") == "stderr" for output in cell.outputs), cell.source
        assert "was not bound" not in str(cell.outputs), cell.source
        if make.GENERATED not in make.tags(cell):
            assert printed(cell) == printed(before), cell.source
    assert path.name.startswith("00") or notebook.metadata.widgets


@each_notebook
def test_its_exercises_are_those_of_the_catalogue(path):
    saved, current = nbformat.read(path, 4), make.with_exercises(path)
    assert [cell.source for cell in saved.cells] == [cell.source for cell in current.cells], "run make_notebooks.py"
    assert path.name.startswith("00") or any(make.GENERATED in make.tags(cell) for cell in saved.cells)


@each_notebook
def test_its_saved_outputs_need_no_kernel_and_name_no_machine(path):
    text = path.read_text(encoding="utf-8")
    assert len(text) < 600_000
    assert WIDGET not in text and not re.search(r"/tmp/|/home/|/root/|/Users/|site-packages", text)
    cells = code_cells(nbformat.read(path, 4))
    assert all(cell.execution_count for cell in cells if make.GENERATED not in make.tags(cell))


def test_the_index_lists_every_tutorial_and_no_link_is_broken():
    links = {path.name: set(re.findall(r"\]\((\w+\.ipynb)\)", path.read_text(encoding="utf-8"))) for path in PATHS}
    assert links["00_index.ipynb"] == links.keys() - {"00_index.ipynb"}
    assert list(links)[1:] == [tutorial.notebook for unit in UNITS.values() for tutorial in unit]
    assert all(targets <= links.keys() for targets in links.values())
    for name, following in pairwise(links):
        assert following in links[name]


def declarations(source):
    """The code of each declared op and type, apart from the interface `Costed`."""
    classes = [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef) and node.decorator_list]
    for node in classes:
        node.body = [part for part in node.body if not (isinstance(part, ast.FunctionDef) and part.name == "flops")]
    return {node.name: ast.unparse(node).replace("(Costed):", "(Op):") for node in classes}


def test_tutorial_16_lowers_the_very_dialect_that_tutorial_15_declares():
    cells = code_cells(nbformat.read(make.FOLDER / "15_your_own_dialect.ipynb", 4))
    taught = declarations("\n".join(cell.source for cell in cells if cell.source.startswith(("mat =", "@", "class"))))
    del taught["Print"]  # it only shows what a trait does
    assert declarations((make.FOLDER / "mat_dialect.py").read_text(encoding="utf-8")) == taught
