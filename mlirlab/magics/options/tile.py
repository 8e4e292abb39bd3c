import re

from mlirlab.diagnostics import MLIRError
from mlirlab.magics.cell import Cell, option

_SIZES = re.compile(r"[0-9]{1,18}(?:(?: *[,x] *| +)[0-9]{1,18})*,?")


@option("--tile", metavar="SIZES", nargs="?", const="")
def tile(cell: Cell, text: str) -> object:
    """Explore tilings of a linalg op, from sizes such as 4,8. For loops, draw what the --run call touches."""
    sizes = _read_sizes(text.strip())
    if not cell.options.run:
        return cell.module.tiles(sizes=sizes)
    call = cell.call(cell.options.run)
    return cell.module.tiles(call.function.__name__, *call.arguments, sizes=sizes, **call.launch)


def _read_sizes(text: str) -> list[int] | None:
    if not text:
        return None
    if not _SIZES.fullmatch(text):
        hint = 'give a call with --run "f(a, b)"' if text[0].isalpha() else "a size of 0 leaves its loop whole"
        raise MLIRError(f"expected tile sizes such as 4,8, whole numbers with none negative, found {text}", hint=hint)
    return [int(digits) for digits in re.findall("[0-9]+", text)]
