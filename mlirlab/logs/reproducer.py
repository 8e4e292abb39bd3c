"""Saves what is needed to show a divergence to someone else."""

import re
import shlex
import tempfile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.outline import Dump, Unit

if TYPE_CHECKING:
    from mlirlab.logs.check import Check


def save_reproducer(check: "Check", folder: str | PathLike[str] | None) -> Path:
    assert check.first_divergence is not None
    runner = check.runner
    try:
        path = Path(tempfile.mkdtemp(prefix="mlirlab-reproducer-") if folder is None else folder)
        path.mkdir(parents=True, exist_ok=True)
        flags = ["--entry", runner.entry or ""]
        for position, argument in enumerate(runner.arguments):
            array = np.asarray(argument)
            if array.dtype != object:  # .npy has no small floats or integers, and widening them loses nothing
                wide = (
                    array if array.dtype.isbuiltin == 1 else array.astype("f4" if "float" in array.dtype.name else "i1")
                )
                np.save(path / f"arg{position}.npy", wide)
                flags += ["--input", f"arg{position}.npy"]
        for name, numbers in runner.launch.items():
            flags += [] if numbers is None else [f"--{name}", ",".join(map(str, np.atleast_1d(numbers)))]
        commands = []
        for name, index in ("before.mlir", check.last_same), ("after.mlir", check.first_divergence):
            root = check.log[index].placement.root
            assert root is not None
            (path / name).write_text(whole_text(root), encoding="utf-8")
            commands.append(shlex.join(["mlirlab", "run", name, *flags]))
        (path / "README.txt").write_text("\n".join([str(check), "", *commands, ""]), encoding="utf-8")
    except OSError as error:
        raise MLIRError(f"cannot save the reproducer in {folder or 'a temporary folder'}: {error.strerror}") from None
    return path


def whole_text(root: Unit) -> str:
    """The spliced program in the log's own spelling, so that the compiler that wrote it can read it."""
    contents = root.dump.contents
    aliases = "".join(f"{name} = {text}\n" for name, text in contents.aliases.items())
    return aliases + _text(root, root.dump) + (contents.resources.text if contents.resources else "")


def _text(unit: Unit, home: Dump) -> str:
    raw = unit.dump.raw
    head, tail = (raw[unit.start : unit.inside[0]], raw[unit.inside[1] : unit.end]) if unit.inside else (unit.text, "")
    if unit.dump is not home:
        head = expand_aliases(re.sub(r"^\s*module\b", "builtin.module", head), unit.dump.resolved_aliases)
    inside = "".join(_text(child, home) for child in unit.children if child.role != "resources")
    return "".join(part if part.endswith("\n") else part + "\n" for part in (head, inside, tail) if part)
