from mlirlab.api.log import PassLog
from mlirlab.diagnostics import MLIRError
from mlirlab.magics.cell import Cell, option


@option("--passes", metavar="PIPELINE", reads_text=True)
def passes(cell: Cell, pipeline: str) -> PassLog:
    """Show what each pass of a pipeline such as canonicalize,cse does."""
    if cell.options.tool is None:
        return cell.module.trace(pipeline)
    from mlirlab.logs.tool import run_tool

    return PassLog(run_tool(cell.options.tool, pipeline, cell.text, cell.filename))


@option("--tool", metavar="PATH", reads_text=True)
def tool(cell: Cell, path: str) -> PassLog | None:
    """Have a real compiler run the --passes: mlir-opt, iree-opt, iree-compile or any path."""
    if cell.options.passes is not None:
        return None
    if not path.removesuffix(".exe").endswith("iree-compile"):
        raise MLIRError("--tool needs a pipeline to run", hint="add one, as in --passes canonicalize,cse")
    return passes(cell, "")
