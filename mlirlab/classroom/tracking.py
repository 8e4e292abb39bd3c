"""Notes each pass, and `progress`, which shows them."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mlirlab.api.module import Module, ModuleFunction
from mlirlab.classroom import catalogue
from mlirlab.classroom.exercises import REGISTERED, Exercise
from mlirlab.classroom.progress_file import NAME, Entry, ProgressFile, write_atomically
from mlirlab.classroom.progress_view import Item, Row, progress_html, progress_text
from mlirlab.diagnostics import MLIRError, did_you_mean, plural
from mlirlab.files import read_text

_VARIABLE = "MLIRLAB_PROGRESS"
_unsaved: dict[str, Entry] = {}


class _Session(NamedTuple):
    path: Path
    saves: bool
    cell: str  # the one that is running


def _session() -> _Session:
    """Passes are saved only if a person runs the cell: nbclient, and so nbgrader and otter, allow no keyboard input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    request = shell.get_parent().get("content", {}) if shell and hasattr(shell, "kernel") else {}
    folder = Path(shell.starting_dir if shell and request else ".")
    chosen, cell = os.environ.get(_VARIABLE), request.get("code", "")
    if chosen in (None, "", "off"):
        return _Session(folder / NAME, chosen != "off" and request.get("allow_stdin", False), cell)
    return _Session(folder / os.path.expanduser(chosen), True, cell)


def note_pass(exercise: Exercise, answer: object, accepted: object) -> list[str]:
    """Returns what the student should be told about the file."""
    session = _session()
    entry = Entry(title=exercise.title, cell=session.cell.splitlines())
    if isinstance(answer, str | Module | ModuleFunction) and isinstance(accepted, str):
        text = str(answer if isinstance(answer, str) else accepted).strip()
        if text not in session.cell:
            entry["answer"] = text.splitlines()
    elif isinstance(accepted, tuple) and not session.cell:
        entry["answer"] = [", ".join(map(str, accepted))]
    if exercise.drawn_for:
        entry["student"] = exercise.drawn_for
    _unsaved[exercise.name] = entry
    file = ProgressFile(session.path)
    if session.saves and file.add(_unsaved):
        _unsaved.clear()
    return file.notices


def progress() -> "Progress":
    """Which exercises you have passed, and what comes next."""
    session = _session()
    file = ProgressFile(session.path)
    if _unsaved and not session.saves:
        file.notices.append(f"Only a notebook that you run yourself saves its passes, unless {_VARIABLE} names a file.")
    elif _unsaved and file.add(_unsaved):
        _unsaved.clear()
    return Progress(file.read() | _unsaved, file)


class Progress:
    """It displays by unit and tutorial. `passed` lists the names of those exercises, and `next` is a name or None."""

    def __init__(self, entries: Mapping[str, Entry], file: ProgressFile) -> None:
        self._entries = entries
        self._file = file
        self._exercises = {one.name: one for one in catalogue.everything()} | REGISTERED
        self._units = self._by_unit()
        items = [item for rows in self._units.values() for row in rows for item in row.items]
        self.passed = [item.name for item in items if item.is_passed]
        self.next = next((item.name for item in items if not item.is_passed), None)

    def answer(self, name: str) -> None:
        """Print your passing answer to this exercise, as a cell to paste."""
        if name not in self._entries:
            raise MLIRError(f"no passing answer to {name} is saved", hint=did_you_mean(str(name), self._entries))
        print(self._cell(name))

    def restore(self) -> None:
        """Put each passing answer into the notebooks beside the file, in place of a starter that is untouched."""
        names = [name for name in self._entries if name in self._exercises and self._cell(name)]
        answers = {self._exercises[name].cell.strip(): self._cell(name) for name in names}
        counts = {path.name: _fill_in(path, answers) for path in sorted(self._file.path.parent.glob("*.ipynb"))}
        for notebook, count in counts.items():
            if count:
                print(f"Put {plural(count, 'answer')} into {notebook}")
        if any(counts.values()):
            print("If one of these is open, choose File > Reload Notebook from Disk.")
        else:
            print("No notebook has an untouched starter for a saved answer.")
        print('To see any saved answer, call mlirlab.progress().answer("its-name").')

    def _cell(self, name: str) -> str:
        entry = self._entries[name]
        if "answer" not in entry:
            return "\n".join(entry["cell"])
        text = "\n".join(entry["answer"]).replace("\\", "\\\\").replace('"', '\\"')
        return f'import mlirlab\n\nanswer = """{text}"""\nmlirlab.grade("{name}", answer)'

    def _by_unit(self) -> dict[str, list[Row]]:
        units = {unit: list(map(self._row, tutorials)) for unit, tutorials in catalogue.UNITS.items()}
        built_in = {one.name for one in catalogue.everything()}
        own = [self._item(name) for name in self._exercises | dict(self._entries) if name not in built_in]
        if own:
            units["Your course"] = [Row("", "Other exercises", "", own)]
        return units

    def _row(self, tutorial: catalogue.Tutorial) -> Row:
        items = [self._item(one.name) for one in catalogue.for_tutorial(tutorial.number)]
        return Row(str(tutorial.number), tutorial.title, tutorial.notebook, items)

    def _item(self, name: str) -> Item:
        exercise, entry = self._exercises.get(name), self._entries.get(name)
        if exercise is None:  # its module is not imported here
            return Item(name, self._entries[name]["title"], True)
        is_passed = entry is not None and exercise.drawn_for in (None, "", entry.get("student"))
        return Item(name, exercise.title, is_passed)

    def __repr__(self) -> str:
        return progress_text(self._units, self._file.path.name, self._file.notices)

    def _repr_html_(self) -> str:
        return progress_html(self._units, self._file.path.name, self._file.notices)


def _fill_in(path: Path, answers: Mapping[str, str]) -> int:
    """`answers` are by their starter. Returns how many cells were replaced."""
    count = 0
    try:
        notebook = json.loads(read_text(path))
        for cell in notebook["cells"]:
            source = "".join(cell["source"]).replace("\r\n", "\n").strip()
            if cell["cell_type"] == "code" and source in answers:
                cell.update(source=answers[source].splitlines(keepends=True), outputs=[], execution_count=None)
                count += 1
        if count:
            write_atomically(path, json.dumps(notebook, indent=1, ensure_ascii=False) + "\n")
    except (MLIRError, OSError, ValueError, LookupError, TypeError) as error:
        print(f"Left {path.name} alone, as it cannot be read or written: {error}")
        return 0
    return count
