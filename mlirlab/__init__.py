"""Run, transform and see the IR that ML compilers print."""

from importlib import import_module
from typing import TYPE_CHECKING

from mlirlab.api.frontends import from_jax, from_numpy, from_torch, from_triton
from mlirlab.api.module import Module, load, parse
from mlirlab.api.reference import explain
from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError, MLIRWarning

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from mlirlab.api.comparison import compare_logs
    from mlirlab.api.log import PassLog, load_log, parse_log
    from mlirlab.api.reduction import bug_report, reduce
    from mlirlab.api.schedule import Schedule
    from mlirlab.classroom import exercise, grade, progress

__all__ = [
    "MLIRError",
    "MLIRWarning",
    "Module",
    "PassLog",
    "Schedule",
    "bug_report",
    "compare_logs",
    "exercise",
    "explain",
    "from_jax",
    "from_numpy",
    "from_torch",
    "from_triton",
    "grade",
    "limits",
    "load",
    "load_log",
    "parse",
    "parse_log",
    "progress",
    "reduce",
]


def __getattr__(name: str) -> object:
    """Pass logs and the classroom are imported when they are first used, which keeps start-up short."""
    if name in ("PassLog", "load_log", "parse_log"):
        return getattr(import_module("mlirlab.api.log"), name)
    if name in ("exercise", "grade", "progress"):
        return getattr(import_module("mlirlab.classroom"), name)
    if name in ("bug_report", "reduce"):
        return getattr(import_module("mlirlab.api.reduction"), name)
    if name == "compare_logs":
        return import_module("mlirlab.api.comparison").compare_logs
    if name == "Schedule":
        return import_module("mlirlab.api.schedule").Schedule
    if name == "classroom":
        return import_module("mlirlab.classroom")
    raise AttributeError(f"module 'mlirlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "classroom", "load_ipython_extension"]


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext mlirlab` calls."""
    from mlirlab import magics

    magics.load_ipython_extension(shell)
