"""Saves what is needed to show a divergence to someone else."""

import re
import shlex
import tempfile
from pathlib import Path

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.outline import Dump, Unit
from mlirlab.logs.request import Request
from mlirlab.logs.stand_ins import StandIns
from mlirlab.logs.verdict import SOURCE, Check
from mlirlab.syntax import to_text

_ADDED_TO_NUMPY = 2  # what `isbuiltin` says of a type from ml_dtypes


def save_reproducer(check: Check, request: Request, stand_ins: StandIns) -> Path:
    assert check.divergence is not None
    folder = request.reproducer
    try:
        path = Path(tempfile.mkdtemp(prefix="mlirlab-reproducer-") if folder is None else folder)
        path.mkdir(parents=True, exist_ok=True)
        flags = ["--entry", check.divergence.entry]
        for position, argument in enumerate(check.divergence.inputs):
            array = np.asarray(argument)
            if array.dtype != object:
                np.save(path / f"arg{position}.npy", _storable(array))
                flags += ["--input", f"arg{position}.npy"]
        for flag, numbers in ("--grid", request.grid), ("--constants", request.constants):
            if numbers is not None and np.size(numbers):
                flags.append(f"{flag}={','.join(map(str, np.atleast_1d(numbers)))}")
        commands = []
        for name, index in ("before.mlir", check.last_same), ("after.mlir", check.divergence.snapshot):
            if index != SOURCE:
                root = check.log[index].placement.root
                assert root is not None
                text = check.log.pool.restored(stand_ins.put_in(whole_text(root)))
            elif request.source:
                text = to_text(request.source)
            else:
                continue
            (path / name).write_text(text, encoding="utf-8")
            commands.append(shlex.join(["mlirlab", "run", name, *flags]))
        (path / "README.txt").write_text("\n".join([str(check), "", *commands, ""]), encoding="utf-8")
    except OSError as error:
        raise MLIRError(f"cannot save the reproducer in {folder or 'a temporary folder'}: {error.strerror}") from None
    return path


def _storable(array: np.ndarray) -> np.ndarray:
    """.npy has no small floats or integers, and widening them loses nothing."""
    if array.dtype.isbuiltin != _ADDED_TO_NUMPY:
        return array
    return array.astype(np.float32 if "float" in array.dtype.name else np.int8)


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
