"""IREE's util dialect: functions, globals, and hints to the compiler."""

from mlirlab.dialects.util.buffers import BufferConstant, BufferSize
from mlirlab.dialects.util.functions import Call, Func, Initializer, Return
from mlirlab.dialects.util.globals import (
    Global,
    GlobalAddress,
    GlobalLoad,
    GlobalLoadIndirect,
    GlobalStore,
    GlobalStoreIndirect,
)
from mlirlab.dialects.util.hints import AssumeInt, NumericOptionalNarrow, OptimizationBarrier, UnfoldableConstant
from mlirlab.dialects.util.lists import ListCreate, ListGet, ListResize, ListSet, ListSize
from mlirlab.dialects.util.scalars import (
    Align,
    Cast,
    CmpEQ,
    CmpNE,
    Null,
    RangeMax,
    RangeMin,
    SCFUnreachable,
    SizeOf,
    StatusCheckOk,
    Switch,
    Unreachable,
)
