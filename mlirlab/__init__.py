"""Run, transform and see the IR that ML compilers print."""

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.module import Module, load, parse

__all__ = ["MLIRError", "MLIRWarning", "Module", "limits", "load", "parse"]
