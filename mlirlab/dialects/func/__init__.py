"""The func dialect: functions, calls and returns."""

from mlirlab.dialects.func.functions import Call, CallIndirect, Constant, Func, Return
