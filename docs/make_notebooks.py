"""Rebuilds the tutorials in place: python docs/make_notebooks.py [NUMBER]...

A notebook is the source of its own text and programs. This renews its exercises from the catalogue, and runs it
for outputs that need no kernel to be seen. The same code gives the same bytes, but for measured times.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from mlirlab.classroom import catalogue

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "notebooks"
HEADING, GENERATED = "exercises", "exercise"  # cell tags: the second kind is written below the first
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def exercise_cells(number: int) -> list[NotebookNode]:
    cells = []
    for position, exercise in enumerate(catalogue.for_tutorial(number), 1):
        text = f"### {number}.{position} {exercise.title} ({exercise.difficulty})\n\n{exercise.prompt.strip()}"
        cells.append(new_markdown_cell(text, metadata={"tags": [GENERATED]}))
        cells.append(new_code_cell(exercise.cell.strip(), metadata={"tags": [GENERATED]}))
    return cells


def with_exercises(path: Path) -> NotebookNode:
    notebook, cells = nbformat.read(path, as_version=4), []
    for cell in notebook.cells:
        if GENERATED not in tags(cell):
            cells.append(cell)
        if HEADING in tags(cell):
            cells += exercise_cells(int(path.name[:2]))
    notebook.cells = cells
    return notebook


def execute(notebook: NotebookNode, static: bool) -> None:
    """In a real kernel that imports this checkout, and in a scratch folder, since a tutorial may write files."""
    with tempfile.TemporaryDirectory() as scratch:
        for helper in FOLDER.glob("*.py"):
            shutil.copy(helper, scratch)
        variables = {"MLIRLAB_STATIC": str(int(static)), "PYTHONPATH": str(ROOT), "IPYTHONDIR": scratch}
        client = NotebookClient(
            notebook, kernel_name="python3", timeout=120, record_timing=False, coalesce_streams=True
        )
        client.execute(cwd=scratch, env=os.environ | variables)


def rebuild(path: Path) -> None:
    notebook = with_exercises(path)
    for position, cell in enumerate(notebook.cells):
        cell.id = f"cell-{position}"
        cell.metadata = NotebookNode(tags=tags(cell)) if tags(cell) else NotebookNode()
    execute(notebook, static=True)
    for cell in notebook.cells:
        if cell.cell_type == "code" and GENERATED in tags(cell):  # a student should meet the task before its feedback
            cell.outputs, cell.execution_count = [], None
    notebook.metadata = nbformat.from_dict(METADATA)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    chosen = set(map(int, sys.argv[1:]))
    for path in sorted(FOLDER.glob("*.ipynb")):
        if not chosen or int(path.name[:2]) in chosen:
            rebuild(path)
            print(f"{path.name}: {path.stat().st_size // 1000} KB")
