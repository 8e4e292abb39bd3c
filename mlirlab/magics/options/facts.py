from mlirlab.api.module import ir_of
from mlirlab.magics.cell import Cell, option
from mlirlab.magics.options.passes import final_module


@option("--facts", choices=["constants", "ranges", "liveness"])
def facts(cell: Cell, analysis: str) -> object:
    """Show what a dataflow analysis finds beside the IR; with --passes, beside their result."""
    from mlirlab.api.facts import Facts

    return Facts(ir_of(final_module(cell)), analysis)
