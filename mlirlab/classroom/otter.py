"""A plugin for `otter assign`, which by itself removes only solutions that are marked with Python's `#`."""

import re
from pathlib import Path

import nbformat
from otter.assign.assignment import Assignment
from otter.plugins import AbstractOtterPlugin

from mlirlab.diagnostics import MLIRError

_MARKER = re.compile(r"(?P<indent>\s*)//+\s*(?P<kind>BEGIN|END) SOLUTION")


class StripSolutions(AbstractOtterPlugin):
    """Removes what stands between `// BEGIN SOLUTION` and `// END SOLUTION` from the students' notebook."""

    def during_assign(self, assignment: Assignment) -> None:
        path = Path(assignment.get_stu_path(assignment.notebook_basename))
        notebook = nbformat.read(path, nbformat.NO_CONVERT)
        path.unlink()  # should a marker be wrong, nothing is left to hand out by mistake
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.source = without_solutions(cell.source)
        nbformat.write(notebook, path)


def without_solutions(source: str) -> str:
    kept = []
    is_inside = False
    for line in source.split("\n"):
        marker = _MARKER.match(line)
        if marker is None:
            if "// BEGIN SOLUTION" in line:
                raise MLIRError(f"// BEGIN SOLUTION must stand on a line of its own, unlike in:\n{source}")
            if not is_inside:
                kept.append(line)
        elif marker["kind"] == "BEGIN" and not is_inside:
            kept.append(f"{marker['indent']}// YOUR CODE HERE")
            is_inside = True
        elif marker["kind"] == "END" and is_inside:
            is_inside = False
        else:
            raise MLIRError(f"// {marker['kind']} SOLUTION is out of turn in:\n{source}")
    if is_inside:
        raise MLIRError(f"// BEGIN SOLUTION has no // END SOLUTION in:\n{source}")
    return "\n".join(kept)
