"""`mlirlab lab`."""

import os
import re
import sys

import pytest
from jupyterlab.labapp import LabApp

from mlirlab import MLIRError
from mlirlab.cli import main
from mlirlab.cli.commands import lab


@pytest.fixture
def launches(monkeypatch, tmp_path):
    """The folder and the flags of each start of JupyterLab."""
    found = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LabApp, "launch_instance", lambda flags: found.append((os.getcwd(), flags)))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return found


@pytest.mark.parametrize(
    ("words", "folder", "flags"),
    [
        ("", "mlirlab-course", []),
        ("mine --no-browser", "mine", ["--no-browser"]),
        ("--no-browser mine", "mine", ["--no-browser"]),
        ("--port 8890", "mlirlab-course", ["--port=8890"]),
        ("--port 8890 a/b --ip=127.0.0.1", "a/b", ["--port=8890", "--ip=127.0.0.1"]),
    ],
)
def test_it_copies_the_course_and_opens_the_index(launches, tmp_path, words, folder, flags):
    assert main(["lab", *words.split()]) == 0
    ours = ["--LabApp.default_url=/lab/tree/00_index.ipynb", lab.KERNELS_WITH_MAGICS]
    assert launches == [(str(tmp_path / folder), [*ours, *flags])]
    assert len(list((tmp_path / folder).glob("*.ipynb"))) == 27
    assert (tmp_path / folder / "suspect_compiler.py").is_file()


@pytest.mark.parametrize("words", [[], ["--allow-root"]])
def test_root_is_allowed(launches, monkeypatch, words):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    main(["lab", *words])
    assert launches[0][1].count("--allow-root") == 1


def test_a_new_version_replaces_only_what_the_student_left_alone(tmp_path):
    sources, folder = [tmp_path / name for name in ("changed", "deleted", "theirs", "untouched")], tmp_path / "course"
    folder.mkdir()
    (folder / "theirs").write_text("work")
    for source in sources:
        source.write_text("old")
    lab.copy_course(sources, folder)
    (folder / "changed").write_text("work")
    (folder / "deleted").unlink()
    for source in sources:
        source.write_text("new")
    assert lab.copy_course(sources, folder) == (["deleted", "untouched"], ["changed", "theirs"])
    assert [(folder / source.name).read_text() for source in sources] == ["work", "new", "work", "new"]
    (folder / lab.RECORD).write_text("damaged")
    assert lab.copy_course(sources, folder) == ([], ["changed", "theirs"])


def test_a_file_in_the_way_is_an_error(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(MLIRError, match="cannot copy the course"):
        lab.copy_course(lab.course_files(), tmp_path / "file")


def test_without_jupyterlab_it_names_the_extra(launches, monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab"]) == 1
    assert '".[lab]"' in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_other_commands_still_refuse_unknown_flags(capsys):
    with pytest.raises(SystemExit):
        main(["run", "x.mlir", "--no-browser"])
    assert "unrecognized arguments" in capsys.readouterr().err


def test_a_newer_version_is_announced_until_the_student_takes_it(launches, tmp_path, monkeypatch, capsys):
    sources, folder = [tmp_path / "renewed.ipynb", tmp_path / "same.ipynb"], tmp_path / "course"
    monkeypatch.setattr(lab, "course_files", lambda: sources)

    def announced():
        main(["lab", str(folder)])
        return re.findall("newer version of: (.*)\n.*rename yours", capsys.readouterr().out)

    for source in sources:
        source.write_text("old")
    assert announced() == []
    for source in sources:
        (folder / source.name).write_text("work")
    assert announced() == []
    sources[0].write_text("new")
    assert announced() == announced() == ["renewed.ipynb"]
    (folder / "renewed.ipynb").rename(folder / "mine.ipynb")
    assert announced() == []
    assert [(folder / f"{name}.ipynb").read_text() for name in ("renewed", "mine", "same")] == ["new", "work", "work"]
