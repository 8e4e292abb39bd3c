from mlirlab.api.recording import Recording
from mlirlab.magics.cell import Cell, option


@option("--step", metavar="CALL", nargs="?", const="")
def step(cell: Cell, text: str) -> Recording:
    """Step through a call, given as for --run, and see the values of each op."""
    call = cell.call(text)
    return cell.module.record(call.function.__name__, *call.arguments, **call.launch)
