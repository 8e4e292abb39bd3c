from mlirlab.classroom import FindPipeline, Grade, PickTiles, exercise, grade
from mlirlab.magics.cell import Cell, option


@option("--exercise", reads_text=True, metavar="NAME")
def graded(cell: Cell, name: str) -> Grade:
    """Grade the cell as the answer to an exercise. A wrong answer shows feedback, and does not fail the cell."""
    kind = exercise(name)
    flag = "passes" if isinstance(kind, FindPipeline) else "tile" if isinstance(kind, PickTiles) else ""
    return grade(name, getattr(cell.options, flag, None) or cell.text)
