"""The IPython extension."""

from IPython.core.interactiveshell import InteractiveShell

from mlirlab.magics import completion, notices, progress
from mlirlab.magics.line_numbers import CellLines
from mlirlab.magics.mlir import MLIRMagics
from mlirlab.magics.mlir_log import LogMagics
from mlirlab.magics.needs import NeedsMagics


def load_ipython_extension(shell: InteractiveShell) -> None:
    """`mlirlab lab` loads this under its own name, so that a notebook's `%load_ext mlirlab` still passes in silence."""
    notices.register(shell)
    if MLIRMagics.__name__ not in shell.magics_manager.registry:
        lines = CellLines(shell)
        shell.register_magics(MLIRMagics(shell, lines), LogMagics(shell, lines), NeedsMagics(shell))
        completion.register(shell)
        progress.register(shell)
