"""IREE's util dialect: functions, globals, and hints to the compiler."""

from mlirlab.dialects.util import lists, scalars
from mlirlab.dialects.util.functions import Call, Func, Initializer, Return
from mlirlab.dialects.util.globals import Global, GlobalLoad, GlobalStore
from mlirlab.dialects.util.hints import AssumeInt, OptimizationBarrier, UnfoldableConstant

__all__ = [
    "AssumeInt",
    "Call",
    "Func",
    "Global",
    "GlobalLoad",
    "GlobalStore",
    "Initializer",
    "OptimizationBarrier",
    "Return",
    "UnfoldableConstant",
    "lists",
    "scalars",
]
