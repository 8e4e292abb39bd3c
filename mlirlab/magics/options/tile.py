import re
from typing import Any

from mlirlab.diagnostics import MLIRError
from mlirlab.magics.cell import Cell, option


@option("--tile", metavar="SIZES", nargs="?", const="")
def tile(cell: Cell, text: str) -> Any:
    """Explore tilings of a linalg op, from sizes such as 4,8. For loops, draw what the --run call touches."""
    if not re.fullmatch(r"[\dx, ]*", text):
        raise MLIRError(f"expected tile sizes such as 4,8, found {text}", hint='give a call with --run "f(a, b)"')
    sizes = list(map(int, re.findall(r"\d+", text))) or None
    if not cell.options.run:
        return cell.module.tiles(sizes=sizes)
    call = cell.call(cell.options.run)
    return cell.module.tiles(call.function.__name__, *call.arguments, sizes=sizes, **call.launch)
