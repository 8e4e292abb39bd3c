"""Reads the folder that --mlir-print-ir-tree-dir writes: a folder for each op, and in it a file for each dump."""

import re
from pathlib import Path

from mlirlab.diagnostics import MLIRError
from mlirlab.files import require_log_size

_COUNTS = re.compile(r"(?:\d+_)+")


def dump_files(folder: Path) -> list[Path]:
    """In the order in which one thread would have printed them."""
    paths = [path for path in folder.rglob("*.mlir") if _COUNTS.match(path.name) and path.is_file()]
    if not paths:
        hint = "give the folder that --mlir-print-ir-tree-dir named, or a file"
        raise MLIRError(f"found no file such as 0_canonicalize.mlir in {folder}", hint=hint)
    require_log_size(sum(path.stat().st_size for path in paths), str(folder))
    return sorted(paths, key=_order)


def _order(path: Path) -> list[tuple[str, int]]:
    """2_5_cse.mlir is a function's dump number 5, and comes after dump number 2 of the module around it."""
    counts = [int(count) for count in re.findall(r"\d+", _COUNTS.findall(path.name)[0])]
    return list(zip(path.absolute().parent.parts[-len(counts) :], counts))
