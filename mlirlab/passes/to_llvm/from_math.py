"""The math dialect: LLVM has intrinsics for most of it, and the C library has the rest."""

from mlirlab.dialects import math
from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.ir import Op, Value, f32, f64, scalar_of
from mlirlab.passes.common.formulas import lane_by_lane
from mlirlab.passes.to_llvm.building import call_library
from mlirlab.passes.to_llvm.from_arith import as_twin, twins
from mlirlab.rewrite import Builder, ConversionBuilder, Decline, pattern

_LIBM: dict[type[Op], str] = {
    math.Acosh: "acosh",
    math.Asinh: "asinh",
    math.Atanh: "atanh",
    math.Cbrt: "cbrt",
    math.Erf: "erf",
    math.Erfc: "erfc",
    math.ExpM1: "expm1",
    math.Log1p: "log1p",
}


def needs_libm(op: Op) -> bool:
    return type(op) in _LIBM


def has_intrinsic(op: Op) -> bool:
    return op.dialect is math.Exp.dialect and type(op) in twins()


@pattern
def call_libm(op: Elementwise, build: Builder) -> Value:
    """One call for each lane."""
    element = scalar_of(op.result.type)
    if element not in (f32, f64):
        raise Decline(f"the C library does not compute on {element}: run arith-emulate-unsupported-floats first")
    name = _LIBM[type(op)] + ("f" if element == f32 else "")
    return lane_by_lane(op, build, lambda x: call_library(build, name, [x], [element]).result)


@pattern
def to_intrinsic(op: Elementwise, build: ConversionBuilder) -> Value:
    """exp -> llvm.intr.exp, and so on. The intrinsics on integers are told to be defined for every operand."""
    if isinstance(op, math.AbsI):
        return as_twin(op, build, is_int_min_poison=False)
    if isinstance(op, math.CountLeadingZeros | math.CountTrailingZeros):
        return as_twin(op, build, is_zero_poison=False)
    return as_twin(op, build)
