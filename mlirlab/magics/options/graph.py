from typing import Any

from mlirlab.magics.cell import Cell, option


@option("--graph", metavar="FUNCTION", nargs="?", const="")
def graph(cell: Cell, name: str) -> Any:
    """Draw the dataflow graph, with fusion groups and dispatch regions; with --passes, of their result."""
    pipeline = getattr(cell.options, "passes", None)
    module = cell.module.apply(pipeline) if pipeline and not getattr(cell.options, "tool", None) else cell.module
    return module.graph(name or None)
