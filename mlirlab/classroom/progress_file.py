"""The file in which a student's passing answers are kept."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NotRequired, TypedDict

from filelock import FileLock

from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_text

NAME = "mlirlab-progress.json"
VERSION = 1
_LOCK_SECONDS = 10


class Entry(TypedDict):
    """Texts are lists of lines, so that the file is easy to read."""

    title: str
    cell: list[str]  # the cell that was graded
    answer: NotRequired[list[str]]  # if it is a text that the cell does not spell out
    student: NotRequired[str]  # if the exercise varies


class ProgressFile:
    """Trouble with the file never raises. `notices` gets a sentence about each."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notices: list[str] = []

    def read(self) -> dict[str, Entry]:
        """With the copies that a browser has numbered, as in "mlirlab-progress (1).json"."""
        entries: dict[str, Entry] = {}
        for path in [*self._beside(" (*)"), self.path]:
            try:
                entries |= _entries_in(path)
            except MLIRError as error:
                self.notices.append(f"{error.message}.")
        for path in self._beside(".damaged-*"):
            self.notices.append(f"{path.name} was damaged, and is kept aside. Copy what you need, then delete it.")
        return entries

    def add(self, entries: dict[str, Entry]) -> bool:
        """Returns whether they were saved."""
        try:
            with self._locked():
                passed = self._entries_to_keep() | entries
                text = json.dumps({"version": VERSION, "passed": passed}, indent=1, ensure_ascii=False)
                write_atomically(self.path, text + "\n")
        except (OSError, MLIRError) as error:
            why = error.message if isinstance(error, MLIRError) else f"cannot write {self.path}: {_reason(error)}"
            self.notices.append(f"Your progress is not saved, and lasts only until the kernel restarts: {why}.")
            return False
        return True

    def _entries_to_keep(self) -> dict[str, Entry]:
        try:
            return _entries_in(self.path)
        except _Damaged as error:
            names = (self.path.with_stem(f"{self.path.stem}.damaged-{number}") for number in count(1))
            aside = self.path.rename(next(name for name in names if not name.exists()))
            self.notices.append(f"{error.message}. It is kept as {aside.name}, and a new one was begun.")
            return {}

    def _beside(self, ending: str) -> list[Path]:
        return sorted(self.path.parent.glob(f"{self.path.stem}{ending}{self.path.suffix}"))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with FileLock(self.path.with_name(f".{self.path.stem}.lock"), timeout=_LOCK_SECONDS):
            yield


def write_atomically(path: Path, text: str) -> None:
    """A reader, or a crash, finds the old file or the new one, and never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class _Damaged(MLIRError):
    pass


def _entries_in(path: Path) -> dict[str, Entry]:
    if not os.path.exists(path):
        return {}
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise MLIRError(f"{path.name} cannot be read")
    try:
        stored = json.loads(read_text(path))
    except (MLIRError, ValueError, RecursionError) as error:
        why = error.message if isinstance(error, MLIRError) else error
        raise _Damaged(f"{path.name} is damaged ({why})") from None
    match stored:
        case {"version": int(version)} if version > VERSION:
            raise MLIRError(f"{path.name} is from a newer mlirlab, so it is left alone. Upgrade mlirlab to use it")
        case {"version": int(), "passed": dict(passed)} if all(map(_is_entry, passed.values())):
            return passed
    raise _Damaged(f"{path.name} is damaged (it does not list passed exercises)")


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    texts = [entry.get("cell"), entry.get("answer", []), [entry.get("title"), entry.get("student", "")]]
    return all(isinstance(lines, list) and all(isinstance(line, str) for line in lines) for lines in texts)


def _reason(error: OSError) -> str:
    return "another kernel holds it" if isinstance(error, TimeoutError) else str(error.strerror)
