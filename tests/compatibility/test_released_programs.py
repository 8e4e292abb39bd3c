"""A program that was written against a release keeps working."""

import json
import re
import subprocess
import sys

import nbformat
import pytest
from answers import first_failure
from paths import ROOT
from store import parameters_of, public_objects

import mlirlab


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_every_name_and_parameter_is_still_there(release):
    today = public_objects()
    for label, members in json.loads((release / "surface.json").read_text()).items():
        for name, parameters in members.items():
            now = parameters_of(getattr(today[label], name))
            if parameters:
                positional, keywords = parameters
                assert now[0][: len(positional)] == positional, f"{label}.{name}"
                assert set(keywords) <= {*now[0], *now[1]}, f"{label}.{name}"


@pytest.mark.parametrize("number", range(13))
def test_its_tutorials_run(release, number, cell, monkeypatch):
    (path,) = (release / "course").glob(f"{number:02}_*.ipynb")
    monkeypatch.chdir(path.parent)
    monkeypatch.syspath_prepend(path.parent)
    monkeypatch.setenv("MLIRLAB_STATIC", "1")
    for written in nbformat.read(path, 4).cells:
        tags = written.metadata.get("tags", [])
        if written.cell_type == "code" and "exercise" not in tags:
            error = cell(written.source).error
            assert isinstance(error, mlirlab.MLIRError) if "raises-exception" in tags else error is None, written.source


def test_its_model_solutions_pass(release):
    for path in sorted((release / "solutions").iterdir()):
        assert first_failure(mlirlab.exercise(path.stem), path.read_text(encoding="utf-8")) is None, path.name


def test_its_guide_to_extending_runs(release):
    subprocess.run([sys.executable, "-c", "\n".join(blocks(release / "extending.md", "python"))], check=True, cwd=ROOT)


def test_its_guide_to_teaching_runs(release):
    course, *_ = blocks(release / "teaching.md", "python")
    (answer,) = blocks(release / "teaching.md", "mlir")
    text = answer.partition("\n")[2]
    program = f"{course}\nimport mlirlab\nassert mlirlab.grade('relu', {text!r}).passed"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


def test_its_readme_runs(release, cell):
    for source in [*blocks(release / "README.md", "mlir"), *blocks(release / "README.md", "python")]:
        assert cell(source).error is None, source
