"""Run, transform and see the IR that ML compilers print."""

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.module import Module, load, parse

__all__ = ["MLIRError", "MLIRWarning", "Module", "limits", "load", "parse"]


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext mlirlab` calls."""
    from mlirlab import magics

    magics.load(shell)
