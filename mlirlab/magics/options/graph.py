from mlirlab.magics.cell import Cell, option
from mlirlab.magics.options.passes import final_module


@option("--graph", metavar="FUNCTION", nargs="?", const="")
def graph(cell: Cell, name: str) -> object:
    """Draw the dataflow graph, with fusion groups and dispatch regions; with --passes, of their result."""
    return final_module(cell).graph(name or None)
