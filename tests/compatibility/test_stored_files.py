"""What users stored with a release opens whole. Their notebooks are run by test_released_programs.py."""

import pickle
import shlex
import shutil

import nbformat
import numpy as np

from mlirlab.cli import main
from mlirlab.cli.commands.lab import copy_course, course_files, newer_than_kept


def test_a_pickled_module(release):
    module = pickle.loads((release / "module.pickle").read_bytes())
    assert module.main(np.float32([2, 3, 4]), 1).tolist() == [3, -6, 1]
    assert "kept = 1 : i8" in str(module) and module.unsupported_ops() == {"some.op"}


def test_a_reproducer_folder(release, monkeypatch, capsys):
    monkeypatch.chdir(release / "reproducer")
    readme = (release / "reproducer" / "README.txt").read_text()
    commands = [shlex.split(line)[1:] for line in readme.splitlines() if line.startswith("mlirlab run")]
    assert len(commands) == 2
    for command, answer in zip(commands, ([3, -6, 1], [3.5, 1, 4.25])):
        assert not main(command)
        assert str(np.float32(answer)) in capsys.readouterr().out


def test_a_course_folder_is_renewed_but_a_students_work_is_kept(release, tmp_path):
    folder = shutil.copytree(release / "course", tmp_path / "course")
    worked_on = folder / "05_fusion.ipynb"
    work = worked_on.read_bytes() + b"\n"
    worked_on.write_bytes(work)
    _, kept = copy_course(course_files(), folder)
    assert kept == [worked_on.name] and worked_on.read_bytes() == work
    assert newer_than_kept(course_files(), kept, folder) == kept
    for source in course_files():
        assert source.name == worked_on.name or (folder / source.name).read_bytes() == source.read_bytes()


def test_a_course_folder_is_graded(release, tmp_path):
    folder = shutil.copytree(release / "course", tmp_path / "class" / "ada")
    notebook = nbformat.read(folder / "01_first_cell.ipynb", 4)
    (cell,) = [cell for cell in notebook.cells if cell.source.startswith("%%mlir --exercise clamp")]
    cell.source = "%%mlir --exercise clamp\n" + (release / "solutions" / "clamp.mlir").read_text()
    nbformat.write(notebook, folder / "01_first_cell.ipynb")
    output = tmp_path / "grades.csv"
    assert main(["grade", str(folder.parent), "--only", "clamp,fit-the-cache,add-zero", "-o", str(output)]) == 0
    assert output.read_text(encoding="utf-8-sig").splitlines()[1:] == ["ada,ada,1,3,0,,1,0,0"]
