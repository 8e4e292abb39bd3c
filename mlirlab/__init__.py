"""Run, transform and see the IR that ML compilers print."""

from typing import TYPE_CHECKING

from mlirlab.api.log import PassLog, load_log, parse_log
from mlirlab.api.module import Module, load, parse
from mlirlab.api.reference import explain
from mlirlab.caps import limits
from mlirlab.classroom import exercise, grade
from mlirlab.diagnostics import MLIRError, MLIRWarning

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = [
    "MLIRError",
    "MLIRWarning",
    "Module",
    "PassLog",
    "exercise",
    "explain",
    "grade",
    "limits",
    "load",
    "load_log",
    "parse",
    "parse_log",
]


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext mlirlab` calls."""
    from mlirlab import magics

    magics.load_ipython_extension(shell)
