"""Runs every `.mlir` file under lit/. Each shows what one pass does, in RUN and CHECK lines."""

from pathlib import Path

import pytest

from mlirlab.diagnostics import Source
from mlirlab.lit import require_file_passes
from mlirlab.lit.run_lines import read_run_lines
from mlirlab.passes.registry import all_passes

FOLDER = Path(__file__).parent / "lit"


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.mlir")), ids=lambda path: path.relative_to(FOLDER).as_posix())
def test_lit_file(path):
    require_file_passes(path)


@pytest.mark.parametrize("name", [name for name, known in all_passes().items() if known.is_builtin])
def test_every_pass_has_a_file_or_a_folder_that_runs_it(name):
    paths = [*FOLDER.glob(f"{name}.mlir"), *FOLDER.glob(f"{name}/*.mlir")]
    runs = [run for path in paths for run in read_run_lines(Source(path.read_text()))]
    assert any(name in run.pipeline and run.filecheck for run in runs), f"write {FOLDER / name}.mlir"
