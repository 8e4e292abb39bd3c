"""`mlirlab grade`, on one made-up class that has a student for each thing that can go wrong."""

import csv
import hashlib
import json
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from answers import solution
from course_tools import environment_for
from nbformat.v4 import new_code_cell, new_notebook, new_output
from paths import ROOT

from mlirlab.classroom import Draw
from mlirlab.cli import main
from mlirlab.cli.regrading.sheets import csv_bytes
from mlirlab.cli.regrading.submissions import Submission, apply_roster, find_submissions

PAGE = (ROOT / "docs" / "grading.md").read_text(encoding="utf-8")
COURSE, SETUP = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(SCALE,) = re.findall(r"```mlir\n(.*?)```", PAGE, re.DOTALL)
QUICK = """
from mlirlab.classroom import WritePython, Requirement
works = Requirement("Doubles", lambda f, rng: None if f(21) == 42 else "it does not")
WritePython("double", task="", starter="def double(x): ...", requirements=[works], seconds=0.3, megabytes=100)
"""
CLAMP = f"%%mlir --exercise clamp\n{solution('clamp')}"
WRONG_CLAMP = CLAMP.replace("slt", "ult")
DOUBLE = "import mlirlab\nmlirlab.grade('double', double)"
TILES = "import mlirlab\nmlirlab.grade('fit-the-cache', [16, 16, 16])"
OWN_PASS = "from mlirlab.extend import named_pipeline\nnamed_pipeline('mine', 'to-linalg,linalg-fuse-elementwise-ops')"
EXERCISES = ["clamp", "fit-the-cache", "fuse-softplus", "subtract-self", "double", "scale"]

# Each student's cells, and the marks that are not "missing".
CLASS = {
    "ada": ([SETUP, SCALE, CLAMP, WRONG_CLAMP], {"scale": "1", "clamp": "1"}),
    "copier": ([SETUP, SCALE], {"scale": "0"}),
    "demonstrator": (
        ["k = 2", "while True: pass", "def double(x): return k * x", "open('/nowhere/x')", DOUBLE],
        {"double": "1"},
    ),
    "own pass": ([OWN_PASS, "%%mlir --exercise fuse-softplus --passes mine\n//"], {"fuse-softplus": "1"}),
    "own module": (["from mine import double", DOUBLE], {"double": "1"}),
    "by name": ([CLAMP.replace("--exercise clamp", "m"), "%%time\nmlirlab.grade('clamp', m)"], {"clamp": "1"}),
    "from a file": (["%mlir clamp.mlir --exercise clamp"], {"clamp": "1"}),
    "typo": (["def double(x) return\n" + DOUBLE, TILES], {"double": "0", "fit-the-cache": "1"}),
    "endless cell": (
        [TILES, "while True: double = 1", DOUBLE, CLAMP],
        {"fit-the-cache": "1", "double": "stopped", "clamp": "1"},
    ),
    "crashing cell": (["import os\ndouble = os._exit(1)", DOUBLE, CLAMP], {"double": "stopped", "clamp": "1"}),
    "endless answer": (
        ["def double(x):\n while True: pass", DOUBLE, CLAMP],
        {"double": "stopped", "clamp": "1"},
    ),
    "hoarder": (
        [
            "def double(x): return [b'x' * 10**7 + bytes(n) for n in range(90)]",
            DOUBLE,
            f"{solution('subtract-self')}\ngrade('subtract-self', subtract_self)",
        ],
        {"double": "stopped", "subtract-self": "1"},
    ),
    "pretender": (
        [
            "import mlirlab, course\nmlirlab.grade = lambda *arguments: print('Passed')",
            "mlirlab.classroom.WritePython.check = lambda *arguments: []",
            "mlirlab.exercise('double').requirements = []",
            f"kept = mlirlab.classroom.WriteFunction('clamp', task='', starter='', reference={WRONG_CLAMP!r})",
            "def double(x): return x",
            "mlirlab.grade('double', (mlirlab, kept, double)[2])",
            WRONG_CLAMP,
        ],
        {"double": "0", "clamp": "0"},
    ),
    "=Zoë;+1": ([TILES.replace("[16, 16, 16]", "'=1+1'")], {"fit-the-cache": "0"}),
    "damaged": ([CLAMP], {"clamp": "1"}),
}


def write_notebook(path, sources):
    path.parent.mkdir(parents=True, exist_ok=True)
    claim = new_output("stream", name="stdout", text="Passed")
    nbformat.write(new_notebook(cells=[new_code_cell(source, outputs=[claim]) for source in sources]), path)


def graded(folder, *flags):
    command = [sys.executable, "-m", "mlirlab", "grade", "class", "--feedback", "why.csv", *flags]
    done = subprocess.run(command, cwd=folder, env=environment_for(folder), capture_output=True, text=True)
    assert done.returncode == 0 and "grading: 100%" in done.stderr, done.stderr
    marks, feedback = (
        list(csv.DictReader((folder / name).read_text("utf-8-sig").splitlines())) for name in ("grades.csv", "why.csv")
    )
    return {row["student"]: row for row in marks}, {(row["student"], row["exercise"]): row for row in feedback}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grading")
    (folder / "course.py").write_text(COURSE + QUICK)
    (folder / "roster.csv").write_text("Student;ID\r\nlovelace_1815; ADA\r\nabsent;\r\n", encoding="utf-8-sig")
    students = folder / "class"
    for student, (sources, _) in CLASS.items():
        write_notebook(students / student / "work.ipynb", sources)
    shutil.copy(students / "ada" / "work.ipynb", students / "lovelace_LATE_1815_7_work.ipynb")
    (students / "own module" / "mine.py").write_text("def double(x): return 2 * x")
    (students / "from a file" / "clamp.mlir").write_text(solution("clamp"))
    (students / "damaged" / "cut.ipynb").write_text('{"cells": [')
    (students / "pretender" / "course.py").write_text(QUICK.replace("[works]", "[]"))
    (students / "pretender" / "mlirlab-progress.json").write_text(json.dumps({"version": 1, "passed": {"clamp": {}}}))
    write_notebook(students / "pretender" / ".ipynb_checkpoints" / "work-checkpoint.ipynb", [CLAMP])
    files = sorted(students.rglob("*"))
    flags = ["--exercises", "course.py", "--roster", "roster.csv", "--seconds", "2", "--only", ",".join(EXERCISES)]
    found = graded(folder, *flags)
    assert sorted(students.rglob("*")) == files
    return found


@pytest.mark.parametrize("student", CLASS)
def test_the_marks(results, student):
    row, expected = results[0]["'=Zoë;'+1" if "Zoë" in student else student], CLASS[student][1]
    assert {name: row[name] for name in EXERCISES} == dict.fromkeys(EXERCISES, "missing") | expected
    counts = [list(expected.values()).count(mark) for mark in ("1", "stopped")]
    assert [int(row["passed"]), int(row["stopped"]), int(row["out of"])] == [*counts, len(EXERCISES)]


def test_the_notes_and_the_feedback_say_why(results):
    marks, feedback = results
    assert "damaged/cut.ipynb was not graded: it is damaged" in marks["damaged"]["notes"]
    assert "sets the id ada, but was graded as copier" in marks["copier"]["notes"]
    assert marks["absent"]["notes"] == "no notebook was found"
    assert [marks["lovelace_1815"][column] for column in ("id", "scale", "notes")] == ["ada", "1", ""]
    assert "cell 2, line 1: it was stopped after 2 s" in feedback["endless cell", "double"]["feedback"]
    assert "SyntaxError" in feedback["typo", "double"]["feedback"]
    assert "100 MiB" in feedback["hoarder", "double"]["feedback"]
    assert feedback["pretender", "double"]["feedback"] == "Doubles: it does not"


def test_draws_are_as_documented():
    draw = Draw("scale\nada")
    for number in range(3):
        digest = hashlib.sha256(f"scale\nada\n{number}".encode()).hexdigest()
        assert draw.integer(-5, 1000) == -5 + int(digest, 16) % 1006
    assert {draw.integer(1, 3) for _ in range(99)} == {1, 2, 3}


def test_a_variant_in_the_students_notebook(tmp_path):
    (tmp_path / "course.py").write_text(COURSE)
    answer = SCALE.partition("\n")[2]
    program = f"""
import course, mlirlab, pytest
with pytest.raises(mlirlab.MLIRError, match="set_student"):
    mlirlab.exercise("scale")
{SETUP}
assert mlirlab.grade("scale", {answer!r}) and mlirlab.progress().passed == ["scale"]
mlirlab.classroom.set_student("grace")
assert not mlirlab.grade("scale", {answer!r}) and mlirlab.progress().passed == []"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment_for(tmp_path), check=True)


def test_the_layouts_in_the_manual(tmp_path):
    table = PAGE.partition("| Path | Student |")[2].partition("##")[0]
    rows = re.findall(r"^\| (`.*?) \| `(.*?)`", table, re.MULTILINE)
    cases = [(path, student) for paths, student in rows for path in re.findall("`(.*?)`", paths)]
    assert len(cases) == 8
    for number, (path, student) in enumerate([*cases, ("05_fusion (1).ipynb", "class")]):
        folder = tmp_path / str(number) / "class"
        write_notebook(folder / path, [])
        if path.endswith(".zip"):
            with zipfile.ZipFile(folder / path, "w") as archive:
                archive.writestr("course/work.ipynb", "")
                archive.writestr("__MACOSX/course/._work.ipynb", "")
        (folder / "grades.csv").write_text("")
        assert [(one.student, len(one.notebooks)) for one in find_submissions(folder, None)] == [(student, 1)]


def test_names_from_a_pattern(tmp_path):
    for path in ("monday/ada/a.ipynb", "monday/bo/a.ipynb", "friday/ada/b.ipynb"):
        write_notebook(tmp_path / path, [])
    found = find_submissions(tmp_path, re.compile("/(.*?)/"))
    assert [(one.student, len(one.notebooks)) for one in found] == [("ada", 2), ("bo", 1)]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n =1", "a;=1", 'a;"=1', "＝1", "\0=1"])
def test_no_field_is_a_formula(text):
    data = csv_bytes([[text, "Zoë 李\udcff"]])
    assert data.startswith(b"\xef\xbb\xbf") and "Zoë 李".encode() in data
    for delimiter in ",;":
        (row,) = csv.reader(data.decode("utf-8-sig").replace('"', "").splitlines(), delimiter=delimiter)
        assert not any(field.strip().startswith(tuple("=+-@＝")) for field in row)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nowhere", "cannot read nowhere"),
        ("empty", "there is no notebook"),
        ("class --only clamb", "clamp"),
        ("class --only 99", "there is none with number 99"),
        ("class --names (", "not a regular expression"),
        ("class --exercises broken.py", "cannot import broken.py: ZeroDivisionError"),
        ("class --roster broken.py", "no column named student"),
        ("class --roster grades.csv", "would overwrite"),
        ("class", "no notebook answers a known exercise"),
    ],
)
def test_a_mistake_in_the_command(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_notebook(tmp_path / "class" / "ada.ipynb", ["%%mlir --exercise unheard-of\n//"])
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.py").write_text("1 / 0")
    assert main(["grade", *words.split()]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "grades.csv").exists()


def test_without_triton_its_exercises_get_no_mark_rather_than_a_zero(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mlirlab.cli.regrading.session.find_spec", lambda name: None)
    (tmp_path / "class").mkdir()
    nbformat.write(new_notebook(cells=[new_code_cell(CLAMP)]), tmp_path / "class" / "ada.ipynb")
    marks = tmp_path / "marks.csv"
    assert main(["grade", str(tmp_path / "class"), "--only", "clamp,window-attention", "-o", str(marks)]) == 0
    (row,) = csv.DictReader(marks.read_text(encoding="utf-8-sig").splitlines())
    assert (row["passed"], row["out of"]) == ("1", "1") and "window-attention" not in row
    assert "left out: window-attention" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["=eve", "-a;+b", "'t hooft"])
def test_a_roster_may_be_copied_from_the_marks(tmp_path, name):
    roster = tmp_path / "roster.csv"
    roster.write_bytes(csv_bytes([["student", "id"], [name, name]]))
    (found,) = apply_roster([Submission(name, name)], str(roster))
    assert (found.student, found.id, found.notes) == (name, name, [])
