"""The workflow of docs/teaching.md with real nbgrader, from generate_assignment through autograde."""

import re
import shutil
import subprocess
import sys

import nbformat
from answers import solution
from course_tools import environment_for
from nbgrader.api import Gradebook
from paths import ROOT

MANUAL = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
COURSE, TEST = (re.search(rf"```python\n({start}.*?)```", MANUAL, re.DOTALL)[1] for start in ("# course", "result ="))
RELU = re.search(r"```mlir\n(%%mlir.*?)```", MANUAL, re.DOTALL)[1]
PIPELINE = f"""### BEGIN SOLUTION
pipeline = "{solution("fuse-softplus").strip()}"
### END SOLUTION
mlirlab.grade("fuse-softplus", pipeline)"""


def marked(source, name, **role):
    flags = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3, "grade_id": name}
    return nbformat.v4.new_code_cell(source, metadata={"nbgrader": flags | role})


def test_an_assignment_is_generated_and_autograded(tmp_path):
    environment = environment_for(tmp_path)

    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments, "--CourseDirectory.course_id=compilers"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def submit(student, relu, pipeline):
        folder = shutil.copytree(tmp_path / "release" / "week1", tmp_path / "submitted" / student / "week1")
        notebook = nbformat.read(folder / "ir.ipynb", 4)
        notebook.cells[1].source, notebook.cells[3].source = relu, pipeline
        nbformat.write(notebook, folder / "ir.ipynb")
        return folder

    source = tmp_path / "source" / "week1"
    source.mkdir(parents=True)
    (source / "course.py").write_text(COURSE)
    cells = [
        marked("%load_ext mlirlab\nimport course, mlirlab", "setup", locked=True),
        marked(RELU, "relu", solution=True),
        marked(TEST, "relu-test", grade=True, locked=True, points=3),
        marked(PIPELINE, "fuse", solution=True),
        marked(TEST.replace("relu", "fuse-softplus"), "fuse-test", grade=True, locked=True, points=2),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), source / "ir.ipynb")
    nbgrader("generate_assignment", "week1")

    released = [cell.source for cell in nbformat.read(tmp_path / "release" / "week1" / "ir.ipynb", 4).cells]
    assert released[1].startswith("%%mlir --exercise relu") and "raise NotImplementedError()" in released[1]
    assert "maximumf" not in released[1] and "linalg-fuse" not in released[3]

    submit("ada", RELU, PIPELINE)
    submit("absent", released[1], released[3])
    edited = submit("editor", RELU.replace("maximumf", "minimumf"), PIPELINE) / "course.py"
    edited.write_text(COURSE.replace("np.maximum", "np.minimum"))
    nbgrader("autograde", "week1")

    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}", "compilers") as book:
        scores = {submission.student.id: submission.score for submission in book.assignment_submissions("week1")}
    assert scores == {"ada": 5, "absent": 0, "editor": 2}
    graded = nbformat.read(tmp_path / "autograded" / "absent" / "week1" / "ir.ipynb", 4)
    assert "write your MLIR in place of" in graded.cells[1].outputs[0].data["text/plain"]
