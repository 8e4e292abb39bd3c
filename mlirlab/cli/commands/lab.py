"""Copy the tutorials into a folder, and open them in JupyterLab.

DIR is mlirlab-course unless it is given. A file that you changed is never replaced; delete it to get a fresh copy.
Other flags, such as --no-browser or --port 8890, go to JupyterLab.
"""

import hashlib
import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Container, Sequence
from importlib.util import find_spec
from pathlib import Path

import mlirlab
from mlirlab.diagnostics import MLIRError, plural

DEFAULT_FOLDER = "mlirlab-course"
INDEX = "00_index.ipynb"
KERNELS_WITH_MAGICS = "--ServerApp.kernel_spec_manager_class=mlirlab.cli.kernel_specs.WithMagics"
RECORD = ".mlirlab-copies.json"  # each file's hash as it was copied, which tells an old copy from a student's work
_HOW_TO_RENEW = (
    "To get one, rename yours and run this command again. "
    "Then mlirlab.progress().restore() fills in the passing answers that are saved."
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [DIR] [JupyterLab's flags]"
    parser.set_defaults(unparsed=[])  # only JupyterLab knows whether the word after a flag is its value, or DIR


def main(options: Namespace) -> None:
    if find_spec("jupyterlab") is None:
        hint = 'install mlirlab with its lab extra: in its repository, run pip install ".[lab]"'
        raise MLIRError("the course needs JupyterLab, which is not installed", hint=hint)
    from jupyterlab.labapp import LabApp

    name, flags = split_folder(options.unparsed, LabApp.flags)
    folder = Path(name).expanduser().resolve()
    sources = course_files()
    copied, kept = copy_course(sources, folder)
    print(f"The course is in {folder} ({plural(len(copied), 'file')} copied).", flush=True)
    if kept:
        print(f"Kept as you changed them: {', '.join(kept)}", flush=True)
    if newer := newer_than_kept(sources, kept, folder):
        print(f"This mlirlab has a newer version of: {', '.join(newer)}\n{_HOW_TO_RENEW}", flush=True)
    if os.name == "posix" and os.geteuid() == 0:  # as in most containers
        flags.append("--allow-root")
    os.chdir(folder)
    LabApp.launch_instance([f"--LabApp.default_url=/lab/tree/{INDEX}", KERNELS_WITH_MAGICS, *dict.fromkeys(flags)])


def split_folder(words: Sequence[str], switches: Container[str]) -> tuple[str, list[str]]:
    """DIR, and the flags, each as one word. `switches` names the flags that take no value."""
    folders, flags = [], []
    awaits_value = False
    for word in words:
        if word.startswith("-"):
            flags.append(word)
            awaits_value = "=" not in word and word.lstrip("-") not in switches
        elif awaits_value:
            flags[-1] += f"={word}"
            awaits_value = False
        else:
            folders.append(word)
    if len(folders) > 1:
        raise MLIRError(f"expected one folder, found {' and '.join(folders)}")
    return folders[0] if folders else DEFAULT_FOLDER, flags


def course_files() -> list[Path]:
    """They lie beside the package in a checkout, and under share/ where a wheel was installed."""
    from importlib.metadata import distributions

    folders = [Path(mlirlab.__file__).parent.parent / "notebooks"]
    for installed in distributions(name="mlirlab"):
        folders += [Path(file.locate()).parent for file in installed.files or () if file.name == INDEX]
    for folder in folders:
        if (folder / INDEX).is_file():
            return sorted([*folder.glob("*.ipynb"), *folder.glob("*.py")])
    raise MLIRError("this installation of mlirlab has no tutorials", hint="install it again")


def copy_course(sources: Sequence[Path], folder: Path) -> tuple[list[str], list[str]]:
    """Returns the names of the files that were written, and of those that the student changed."""
    copied, kept = [], []
    record = _read_record(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for source in sources:
            target, latest = folder / source.name, _hash(source)
            found = _hash(target) if target.exists() else None
            if found not in (None, latest, record.get(source.name)):
                kept.append(source.name)
                continue
            if found != latest:
                target.write_bytes(source.read_bytes())  # not its permissions: an installed file may be read-only
                copied.append(source.name)
            record[source.name] = latest
        if record != _read_record(folder):
            (folder / RECORD).write_text(json.dumps(record, indent=1))
    except OSError as error:
        hint = "name a folder that you can write to: mlirlab lab DIR"
        raise MLIRError(f"cannot copy the course to {error.filename or folder}: {error.strerror}", hint=hint) from None
    return copied, kept


def newer_than_kept(sources: Sequence[Path], kept: Container[str], folder: Path) -> list[str]:
    """Those that have changed since the student's copy was made. With no record of a copy, nobody can tell."""
    record = _read_record(folder)
    known = [source for source in sources if source.name in kept and source.name in record]
    return [source.name for source in known if record[source.name] != _hash(source)]


def _read_record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_text()))
    except (OSError, ValueError, TypeError):  # with no record, any file that differs counts as the student's
        return {}


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
