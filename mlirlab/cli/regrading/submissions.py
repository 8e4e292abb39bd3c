"""Finds whose notebooks are whose, in a folder as an instructor or a learning platform lays it out."""

import csv
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import webencodings

from mlirlab.classroom import catalogue
from mlirlab.classroom.variants import normal_id
from mlirlab.cli.regrading.formulas import unguarded
from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_text

Place = Path | zipfile.Path

_MOST_BYTES = 100 * 2**20
_NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)  # a browser may add the second ending
_IGNORED = re.compile(r"\..*|__MACOSX|__pycache__|site-packages|.*-checkpoint\.ipynb")
# How platforms name downloads. The groups are the student, with a number that tells namesakes apart.
_PLATFORMS = [
    re.compile(r"(.+_\d+)_assignsubmission_"),  # Moodle
    re.compile(r".+?_([^_]+)_attempt_\d{4}-"),  # Blackboard
    re.compile(r"(\d+)-\d+ - (.+?) - "),  # Brightspace
    re.compile(r"([^_]+)_(?:(?i:late)_)?(\d+)_\d+_.*\.\w+$"),  # Canvas
]
_TUTORIALS = [Path(tutorial.notebook).stem for unit in catalogue.UNITS.values() for tutorial in unit]
_TUTORIAL = re.compile(rf"({'|'.join(['00_index', *_TUTORIALS])})(-Copy\d+| ?\(\d+\)|-\d$)?")


@dataclass
class Notebook:
    name: str  # its path within the class's folder
    file: Place
    beside: Place | None  # its folder, unless other students' files lie there too


@dataclass
class Submission:
    student: str
    id: str  # what their variants are drawn from
    notebooks: list[Notebook] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_submissions(folder: Path, names: re.Pattern[str] | None) -> list[Submission]:
    """`names` finds the student in a notebook's path. Without it, the first part of the path tells."""
    try:
        root = folder if folder.is_dir() else zipfile.Path(folder)
        tops = _entries(root)
    except (OSError, zipfile.BadZipFile):
        raise MLIRError(f"cannot read {folder}", hint="name a folder, or a zip file, of submissions") from None
    found: dict[str, Submission] = {}

    def submission_of(name: str) -> Submission:
        student = unicodedata.normalize("NFC", name)
        return found.setdefault(normal_id(student), Submission(student, normal_id(student)))

    for top in tops:
        owner, notes = _owner(top) or folder.resolve().name, list[str]()
        notebooks = list(_notebooks(top, top.name, None, notes))
        is_flat = _NOTEBOOK.search(top.name)
        if is_flat and _owner(top) == "":  # the folder is one student's course
            notebooks = [Notebook(top.name, top, root)]
        for notebook in notebooks:
            match = names.search(notebook.name) if names else None
            submission_of(_joined(match) if match else owner).notebooks.append(notebook)
        if notes or (not notebooks and not names and _owner(top)):  # they get a row, with nothing to grade
            submission_of(owner).notes += notes
    return list(found.values())


def apply_roster(submissions: list[Submission], path: str) -> list[Submission]:
    """Gives each their id, and adds those who handed in nothing."""
    lines = read_text(path).splitlines() or [""]
    rows = csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ",", restval="")
    rows.fieldnames = [normal_id(name) for name in rows.fieldnames or ()]
    if "student" not in rows.fieldnames:
        raise MLIRError(f"{path} has no column named student", hint="its first line should be: student,id")
    # A roster may be made from an earlier week's marks.
    people = [(unguarded(row["student"].strip()), unguarded(row.get("id", "").strip())) for row in rows]
    listed = {normal_id(student): (student, id) for student, id in people if student}
    found = {submission.id: submission for submission in submissions}
    for key in found.keys() - listed.keys():
        found[key].notes.append("not on the roster")
    for key, (student, id) in listed.items():
        found.setdefault(key, Submission(student, key)).id = normal_id(id) or key
    return list(found.values())


def code_cells(notebook: Notebook) -> dict[int, str]:
    """By their position, from 1. Outputs are never looked at."""
    text = webencodings.decode(read_bytes(notebook.file), "utf-8")[0]
    try:
        cells = enumerate(json.loads(text)["cells"], 1)
        sources = {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}
    except (ValueError, LookupError, TypeError, RecursionError):
        raise MLIRError("it is damaged, or is not a notebook") from None
    return {number: source.removeprefix("\ufeff").replace("\r\n", "\n") for number, source in sources.items()}


def read_bytes(file: Place) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(_MOST_BYTES + 1)
    except Exception as error:  # a zip file raises whatever its decompressor does
        raise MLIRError(f"it cannot be read ({error})") from None
    if len(data) > _MOST_BYTES:
        raise MLIRError(f"it is over {_MOST_BYTES // 2**20} MiB")
    return data


def files_beside(notebook: Notebook) -> list[Place]:
    """The modules and data that its cells may open."""
    entries = _entries(notebook.beside) if notebook.beside else []
    return [entry for entry in entries if entry.is_file() and not _NOTEBOOK.search(entry.name) and not _is_zip(entry)]


def _owner(top: Place) -> str | None:
    """The student whom a file or folder is named after. It is "" for a notebook that has only its tutorial's name."""
    for platform in _PLATFORMS:
        if match := platform.match(top.name):
            return _joined(match)
    if top.is_dir():
        return top.name
    if _is_zip(top):
        return top.name[: -len(".zip")]
    if _NOTEBOOK.search(top.name):
        return _TUTORIAL.sub("", _NOTEBOOK.sub("", top.name)).strip(" _-.")
    return None


def _joined(match: re.Match[str]) -> str:
    return "_".join(filter(None, match.groups())) or match[0]


def _notebooks(place: Place, name: str, beside: Place | None, notes: list[str]) -> Iterator[Notebook]:
    if place.is_file() and _NOTEBOOK.search(place.name):
        yield Notebook(name, place, beside)
    elif place.is_dir() and isinstance(place, Path) and place.is_symlink() and beside:
        notes.append(f"{name} is a link, and was not followed")
    elif place.is_dir() or _is_zip(place):
        try:
            inside = place if place.is_dir() else zipfile.Path(place.open("rb"))
            for entry in _entries(inside):
                if not (_is_zip(entry) and name.lower().count(".zip") > 1):  # an archive can hold itself
                    yield from _notebooks(entry, f"{name}/{entry.name}", inside, notes)
        except Exception as error:
            notes.append(f"{name} cannot be read ({error})")


def _is_zip(place: Place) -> bool:
    return place.name.lower().endswith(".zip") and place.is_file()


def _entries(folder: Place) -> list[Place]:
    entries: list[Place] = [entry for entry in folder.iterdir() if not _IGNORED.fullmatch(entry.name)]
    return sorted(entries, key=lambda entry: entry.name)
