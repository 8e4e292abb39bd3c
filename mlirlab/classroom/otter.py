"""A plugin for `otter assign`, which by itself removes only solutions that are marked with Python's `#`."""

import json
import re
from pathlib import Path
from typing import Protocol

from mlirlab.diagnostics import MLIRError

_MARKER = re.compile(r"(?P<indent>\s*)//+\s*(?P<kind>BEGIN|END)\s+SOLUTION", re.IGNORECASE)
_MARKER_AFTER_CODE = re.compile(r"//\s*((?i:BEGIN\s+SOLUTION)|SOLUTION\b)")


class _Assignment(Protocol):
    """What we need of otter's class of this name, so that mlirlab need not import otter."""

    notebook_basename: str

    def get_stu_path(self, path: str) -> Path: ...


class StripSolutions:
    """Removes what stands between `// BEGIN SOLUTION` and `// END SOLUTION` from the students' notebook."""

    def __init__(self, submission_path: str, submission_metadata: object, plugin_config: object) -> None:
        """Otter gives these to every plugin."""

    def during_assign(self, assignment: _Assignment) -> None:
        path = assignment.get_stu_path(assignment.notebook_basename)
        notebook = json.loads(path.read_text(encoding="utf-8"))
        path.unlink()  # should a marker be wrong, nothing is left to hand out by mistake
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell["source"] = without_solutions("".join(cell["source"])).splitlines(keepends=True)
        path.write_text(json.dumps(notebook, indent=1), encoding="utf-8")


def without_solutions(source: str) -> str:
    kept = []
    is_inside = False
    for line in source.split("\n"):
        marker = _MARKER.match(line)
        if marker is None:
            if not is_inside and _MARKER_AFTER_CODE.search(line):
                raise MLIRError(f"mark a solution with // BEGIN SOLUTION on a line of its own, unlike in:\n{source}")
            if not is_inside:
                kept.append(line)
        elif marker["kind"].upper() == "BEGIN" and not is_inside:
            kept.append(f"{marker['indent']}// YOUR CODE HERE")
            is_inside = True
        elif marker["kind"].upper() == "END" and is_inside:
            is_inside = False
        else:
            raise MLIRError(f"// {marker['kind']} SOLUTION is out of turn in:\n{source}")
    if is_inside:
        raise MLIRError(f"// BEGIN SOLUTION has no // END SOLUTION in:\n{source}")
    return "\n".join(kept)
