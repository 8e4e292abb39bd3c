"""`mlirlab.progress()` and its file."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from answers import solution
from course_tools import environment_for
from jupyter_client.manager import start_new_kernel
from paths import ROOT

import mlirlab
from mlirlab.classroom import WriteFunction, exercises, progress_file, tracking
from mlirlab.classroom.progress_file import NAME, ProgressFile

CLAMP = solution("clamp")


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    mlirlab.exercise("clamp")  # the catalogue registers itself only once
    registered = dict(exercises.REGISTERED)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLIRLAB_PROGRESS", NAME)
    monkeypatch.setattr(tracking, "_unsaved", {})
    yield tmp_path / NAME
    exercises.REGISTERED.clear()
    exercises.REGISTERED.update(registered)


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_a_pass_is_kept_and_a_later_failure_does_not_lose_it(path, capsys):
    assert (mlirlab.progress().passed, mlirlab.progress().next) == ([], "multiply-add")
    assert not mlirlab.grade("clamp", "nonsense") and not path.exists()
    assert mlirlab.grade("clamp", CLAMP) and mlirlab.grade("multiply-add", solution("multiply-add"))
    assert not mlirlab.grade("clamp", "nonsense")
    assert (mlirlab.progress().passed, mlirlab.progress().next) == (["multiply-add", "clamp"], "three-errors")
    assert "to do: three-errors, fifteenth-power" in str(mlirlab.progress())
    assert json.loads(path.read_text())["passed"]["clamp"]["answer"] == CLAMP.strip().splitlines()
    mlirlab.progress().answer("clamp")
    path.unlink()
    exec(capsys.readouterr().out, {})
    assert mlirlab.progress().passed == ["clamp"]


def test_only_a_person_at_a_kernel_saves_and_the_file_alone_restores_the_answers(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MLIRLAB_PROGRESS")
    course, fresh = tmp_path / "course", tmp_path / "fresh"
    (course / "elsewhere").mkdir(parents=True)
    cells = {
        "clamp": f"%%mlir --exercise clamp\n{CLAMP.strip()}",
        "subtract-self": f'{solution("subtract-self")}\nmlirlab.grade("subtract-self", subtract_self)',
    }
    manager, client = start_new_kernel(cwd=course, env=environment_for(tmp_path))
    try:
        for code in ["%load_ext mlirlab\nimport mlirlab\n%cd elsewhere", cells["clamp"]]:
            client.execute_interactive(code, allow_stdin=False, timeout=120)
        assert visible(course) == ["elsewhere"]
        for code in [cells["subtract-self"], 'mlirlab.grade("clamp")']:
            client.execute_interactive(code, allow_stdin=True, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

    shutil.copytree(ROOT / "notebooks", fresh)
    shutil.copy(course / NAME, fresh / "mlirlab-progress (1).json")
    (fresh / "broken.ipynb").write_text("{")
    monkeypatch.chdir(fresh)
    mlirlab.progress().restore()
    for name, notebook in ("clamp", "01_first_cell.ipynb"), ("subtract-self", "11_write_a_pass.ipynb"):
        before, after = (nbformat.read(folder / notebook, 4).cells for folder in (ROOT / "notebooks", fresh))
        assert [new.source for old, new in zip(before, after) if old != new] == [cells[name]]


def test_restoring_keeps_a_cell_that_was_changed(path):
    mlirlab.grade("clamp", CLAMP)
    cell = nbformat.v4.new_code_cell(mlirlab.exercise("clamp").cell + "\n// my idea")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "mine.ipynb")
    mlirlab.progress().restore()
    assert nbformat.read("mine.ipynb", 4).cells == [cell]


@pytest.mark.parametrize("setting", ["", "off"])
def test_a_script_writes_nothing_and_says_so(path, setting, monkeypatch):
    monkeypatch.setenv("MLIRLAB_PROGRESS", setting)
    assert mlirlab.grade("clamp", CLAMP) and mlirlab.progress().passed == ["clamp"]
    assert "Only a notebook" in str(mlirlab.progress()) and not os.listdir()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved(path, encoding):
    mlirlab.grade("clamp", CLAMP + "// é")
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    mlirlab.grade("gcd", solution("gcd"))
    assert mlirlab.progress().passed == ["clamp", "gcd"] and "// é" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "damage", [b"", b'{"version": 1, "pass', b"\0" * 99, b"[]", b"[" * 9999, b'{"version": 1, "passed": {"a": {}}}']
)
def test_a_damaged_file_is_kept_aside(path, damage):
    for number in (1, 2):
        path.write_bytes(damage)
        assert "is damaged" in str(mlirlab.progress()) and path.read_bytes() == damage
        grade = mlirlab.grade("clamp", CLAMP)
        aside = f"mlirlab-progress.damaged-{number}.json"
        assert grade and aside in str(grade) and aside in grade._repr_html_()
        assert path.with_name(aside).read_bytes() == damage
        assert mlirlab.progress().passed == ["clamp"] and aside in mlirlab.progress()._repr_html_()


def test_a_newer_file_is_left_alone(path):
    path.write_text('{"version": 2}')
    grade = mlirlab.grade("clamp", CLAMP)
    assert grade and "not saved" in str(grade) and "newer mlirlab" in str(mlirlab.progress())
    assert path.read_text() == '{"version": 2}' and visible(path.parent) == [NAME]


def test_a_pass_that_could_not_be_written_is_saved_later(path, monkeypatch):
    def refuse(descriptor):
        raise OSError(28, "No space left on device")

    mlirlab.grade("gcd", solution("gcd"))
    with monkeypatch.context() as full:
        full.setattr(progress_file.os, "fsync", refuse)
        grade = mlirlab.grade("clamp", CLAMP)
        assert grade and "No space left" in str(grade) and list(ProgressFile(path).read()) == ["gcd"]
    assert mlirlab.progress().passed == ["clamp", "gcd"] and list(ProgressFile(path).read()) == ["gcd", "clamp"]


def test_processes_that_write_at_once_lose_nothing(path):
    program = f"""import sys, pathlib
from mlirlab.classroom.progress_file import ProgressFile
for n in range(60):
    assert ProgressFile(pathlib.Path({NAME!r})).add({{f"{{sys.argv[1]}}{{n}}": dict(title="", cell=[])}})"""

    def write(prefix):
        subprocess.run([sys.executable, "-c", program, prefix], check=True, env=environment_for(path.parent))

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abc"))
    assert len(ProgressFile(path).read()) == 180


def test_an_instructors_exercise_is_listed_even_where_its_module_is_not_imported():
    WriteFunction("own", title="<i>Mine</i>", task="", starter=CLAMP, reference=CLAMP)
    assert "&lt;i&gt;Mine" in mlirlab.progress()._repr_html_() and "own" not in mlirlab.progress().passed
    mlirlab.grade("own", CLAMP)
    del exercises.REGISTERED["own"]
    html = mlirlab.progress()._repr_html_()
    assert mlirlab.progress().passed == ["own"] and "&lt;i&gt;Mine" in html and 'href="05_fusion.ipynb"' in html
