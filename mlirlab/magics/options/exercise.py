from argparse import Namespace

from mlirlab.classroom import Exercise, FindPipeline, Grade, PickTiles, exercise, grade
from mlirlab.magics.cell import Cell, option


@option("--exercise", reads_text=True, metavar="NAME")
def graded(cell: Cell, name: str) -> Grade:
    """Grade the cell as the answer to an exercise. A wrong answer shows feedback, and does not fail the cell."""
    return grade(name, answer_to(exercise(name), cell.options, cell.text))


def answer_to(kind: Exercise, options: Namespace, text: str) -> str:
    if isinstance(kind, FindPipeline) and options.passes:
        return str(options.passes)
    if isinstance(kind, PickTiles) and options.tile:
        return str(options.tile)
    return text
