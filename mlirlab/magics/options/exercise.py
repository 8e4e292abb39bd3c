from mlirlab.classroom import FindPipeline, Grade, PickTiles, exercise, grade
from mlirlab.magics.cell import Cell, option


@option("--exercise", reads_text=True, metavar="NAME")
def graded(cell: Cell, name: str) -> Grade:
    """Grade the cell as the answer to an exercise. A wrong answer shows feedback, and does not fail the cell."""
    kind = exercise(name)
    if isinstance(kind, FindPipeline) and cell.options.passes:
        return grade(name, cell.options.passes)
    if isinstance(kind, PickTiles) and cell.options.tile:
        return grade(name, cell.options.tile)
    return grade(name, cell.text)
