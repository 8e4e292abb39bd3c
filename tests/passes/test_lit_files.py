"""Runs every `.mlir` file under lit/. Each shows what one pass does, in RUN and CHECK lines."""

from pathlib import Path

import pytest

from mlirlab.lit import require_file_passes

FOLDER = Path(__file__).parent / "lit"


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.mlir")), ids=lambda path: path.relative_to(FOLDER).as_posix())
def test_lit_file(path):
    require_file_passes(path)
