from weakref import WeakKeyDictionary

from mlirlab.api.log import PassLog
from mlirlab.api.module import Module
from mlirlab.diagnostics import MLIRError
from mlirlab.magics.cell import Cell, option

_TOOL_LOGS: WeakKeyDictionary[Cell, PassLog] = WeakKeyDictionary()  # so that the tool runs once for all options


@option("--passes", metavar="PIPELINE", reads_text=True)
def passes(cell: Cell, pipeline: str) -> PassLog:
    """Show what each pass of a pipeline such as canonicalize,cse does."""
    if cell.options.tool is None:
        return cell.module.trace(pipeline)
    return _tool_log(cell)


def final_module(cell: Cell) -> Module:
    """The cell's program after the --passes, whoever runs them."""
    if cell.options.tool is None:
        return cell.module.apply(cell.options.passes) if cell.options.passes else cell.module
    last = _tool_log(cell)[-1]
    if last.module is None:
        raise last.error or MLIRError("the tool printed no IR")
    return last.module


def _tool_log(cell: Cell) -> PassLog:
    from mlirlab.logs.tool import run_tool

    if cell not in _TOOL_LOGS:
        _TOOL_LOGS[cell] = PassLog(run_tool(cell.options.tool, cell.options.passes or "", cell.text, cell.filename))
    return _TOOL_LOGS[cell]


@option("--tool", metavar="PATH", reads_text=True)
def tool(cell: Cell, path: str) -> PassLog | None:
    """Have a real compiler run the --passes: mlir-opt, iree-opt, iree-compile or any path."""
    if cell.options.passes is not None:
        return None
    if not path.removesuffix(".exe").endswith("iree-compile"):
        raise MLIRError("--tool needs a pipeline to run", hint="add one, as in --passes canonicalize,cse")
    return passes(cell, "")
