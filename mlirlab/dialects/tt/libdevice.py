"""Calls to a GPU's maths library: NVIDIA's libdevice and AMD's OCML."""

import re
from collections.abc import Callable, Container

import numpy as np

from mlirlab.dialects import arith, math
from mlirlab.dialects.families.elementwise import Like
from mlirlab.dialects.families.formulas import special
from mlirlab.dialects.tt.arithmetic import Expanding
from mlirlab.dialects.tt.dialect import tt
from mlirlab.ir import (
    Bool,
    Evaluator,
    FloatType,
    IntegerType,
    Op,
    Operands,
    Result,
    Str,
    Value,
    element_of,
    f64,
    i1,
    i32,
    i64,
    scalar_of,
)
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics

Expansion = Callable[..., Value]
_SYMBOL = re.compile(r"__(?:nv|ocml|triton_hip)_(?:fast_)?(\w+?)(?:_f16|_f32|_f64|_rn)?")


def _op(cls: type[Op]) -> Expansion:
    return lambda build, *operands: build(cls, *operands)


def _number(build: Builder, number: float, like: Value) -> Value:
    return arith.constant(build, number, like.type)


def _reciprocal(build: Builder, x: Value) -> Value:
    return build(arith.DivF, _number(build, 1, x), x)


def _in_f64(expansion: Expansion) -> Expansion:
    """For formulas whose steps would overflow, or lose digits, in f32."""
    return lambda build, *operands: expansion(build, *(arith.convert(build, x, f64) for x in operands))


def _norm(build: Builder, *operands: Value) -> Value:
    total, *squares = (build(arith.MulF, x, x) for x in operands)
    for square in squares:
        total = build(arith.AddF, total, square)
    return build(math.Sqrt, total)


def _of_pi_times(cls: type[Op]) -> Expansion:
    return _in_f64(lambda build, x: build(cls, build(arith.MulF, x, _number(build, np.pi, x))))


def _normal_cdf(build: Builder, x: Value) -> Value:
    tail = build(math.Erfc, build(arith.MulF, x, _number(build, -(0.5**0.5), x)))
    return build(arith.MulF, tail, _number(build, 0.5, x))


def _scaled_by_power(build: Builder, x: Value, power: Value) -> Value:
    return build(arith.MulF, x, build(math.Exp2, power))


def _sign_bit(build: Builder, x: Value) -> Value:
    return build(arith.CmpF, build(math.CopySign, _number(build, 1, x), x), _number(build, 0, x), predicate="olt")


def _saturate(build: Builder, x: Value) -> Value:
    return build(arith.MinNumF, build(arith.MaxNumF, x, _number(build, 0, x)), _number(build, 1, x))


def _first_set_bit(build: Builder, x: Value) -> Value:
    zero, position = _number(build, 0, x), build(arith.AddI, build(math.CountTrailingZeros, x), _number(build, 1, x))
    return build(arith.Select, build(arith.CmpI, x, zero, predicate="eq"), zero, position)


def _high_half(cls: type[Op]) -> Expansion:
    return lambda build, x, y: build.op(cls, x, y).results[1]


def _to_integer(rounding: type[Op], target: IntegerType) -> Expansion:
    """Unlike `arith.fptosi`, a GPU saturates. It makes a NaN 0 in 32 bits, and the lowest number in 64."""
    limit = 2 ** (target.width - 1)

    def expand(build: Builder, x: Value) -> Value:
        whole = build(rounding, x)
        above = build(arith.MaxNumF, whole, _number(build, -float(limit), x))
        is_too_big = build(arith.CmpF, whole, _number(build, float(limit), x), predicate="oge")
        highest, zero = (arith.constant(build, number, target) for number in (limit - 1, 0))
        result = build(arith.Select, is_too_big, highest, arith.convert(build, above, target))
        return build(arith.Select, build(math.IsNaN, x), zero, result) if target == i32 else result

    return expand


def _each(names: str, arity: int, expansion: Expansion) -> dict[str, tuple[int, Expansion]]:
    return dict.fromkeys(names.split(), (arity, expansion))


_IN_MATH: list[type[Op]] = [  # under the same name
    *(math.Acos, math.Acosh, math.Asin, math.Asinh, math.Atan, math.Atanh),
    *(math.Cos, math.Cosh, math.Sin, math.Sinh, math.Tan, math.Tanh),
    *(math.Exp, math.Exp2, math.ExpM1, math.Log, math.Log10, math.Log1p, math.Log2),
    *(math.Cbrt, math.Rsqrt, math.Sqrt, math.Erf, math.Erfc),
    *(math.Ceil, math.Floor, math.Round, math.Trunc, math.IsNaN, math.IsInf, math.IsFinite),
]
_ROUNDINGS = {"": math.RoundEven, "_rz": math.Trunc, "_rd": math.Floor, "_ru": math.Ceil}

# By name, less the suffix for the type: the number of operands, and the ops that the function stands for.
_ON_FLOATS: dict[str, tuple[int, Expansion]] = {
    **{cls.name.removeprefix("math."): (1, _op(cls)) for cls in _IN_MATH},
    **{
        f"{source}2{name}{suffix}": (1, _to_integer(rounding, target))
        for source in ("float", "double")
        for name, target in (("int", i32), ("ll", i64))
        for suffix, rounding in _ROUNDINGS.items()
    },
    **_each("rint nearbyint llrint", 1, _op(math.RoundEven)),
    **_each("fsqrt dsqrt", 1, _op(math.Sqrt)),
    **_each("frcp drcp", 1, _reciprocal),
    **_each("fadd dadd", 2, _op(arith.AddF)),
    **_each("fsub dsub", 2, _op(arith.SubF)),
    **_each("fmul dmul", 2, _op(arith.MulF)),
    **_each("fdiv ddiv fdivide", 2, _op(arith.DivF)),
    **_each("ldexp scalbn", 2, _in_f64(_scaled_by_power)),
    **_each("powi pown", 2, _op(math.FPowI)),
    "fabs": (1, _op(math.AbsF)),
    "finite": (1, _op(math.IsFinite)),
    "frsqrt": (1, _op(math.Rsqrt)),
    "llround": (1, _op(math.Round)),
    "exp10": (1, lambda build, x: build(math.PowF, _number(build, 10, x), x)),
    "rcbrt": (1, lambda build, x: _reciprocal(build, build(math.Cbrt, x))),
    "sinpi": (1, _of_pi_times(math.Sin)),
    "cospi": (1, _of_pi_times(math.Cos)),
    "normcdf": (1, _in_f64(_normal_cdf)),
    "saturate": (1, _saturate),
    "signbit": (1, _sign_bit),
    "double2float": (1, lambda build, x: x),
    "atan2": (2, _op(math.Atan2)),
    "copysign": (2, _op(math.CopySign)),
    "pow": (2, _op(math.PowF)),
    "fmod": (2, _op(arith.RemF)),
    "fmax": (2, _op(arith.MaxNumF)),
    "fmin": (2, _op(arith.MinNumF)),
    "fdim": (2, lambda build, x, y: build(arith.MaximumF, build(arith.SubF, x, y), _number(build, 0, x))),
    "hypot": (2, _in_f64(_norm)),
    "rhypot": (2, _in_f64(lambda build, *sides: _reciprocal(build, _norm(build, *sides)))),
    "norm3d": (3, _in_f64(_norm)),
    "norm4d": (4, _in_f64(_norm)),
    "fma": (3, _op(math.Fma)),
}
_ON_INTEGERS: dict[str, tuple[int, Expansion]] = {
    **_each("abs llabs iabs", 1, _op(math.AbsI)),
    **_each("clz clzll", 1, _op(math.CountLeadingZeros)),
    **_each("popc popcll", 1, _op(math.CtPop)),
    **_each("ffs ffsll", 1, _first_set_bit),
    **_each("int2float int2double ll2float ll2double", 1, lambda build, x: x),
    **_each("min llmin", 2, _op(arith.MinSI)),
    **_each("max llmax", 2, _op(arith.MaxSI)),
    **_each("umin ullmin", 2, _op(arith.MinUI)),
    **_each("umax ullmax", 2, _op(arith.MaxUI)),
    **_each("mulhi mul64hi", 2, _high_half(arith.MulSIExtended)),
    **_each("umulhi umul64hi", 2, _high_half(arith.MulUIExtended)),
}
_BITCASTS = "float_as_int float_as_uint int_as_float uint_as_float double_as_longlong longlong_as_double".split()

# Functions of one float that MLIR has no op for, and their names in scipy.special.
_SPECIAL = {
    **{name: name for name in "erfinv erfcinv erfcx j0 j1 y0 y1 i0 i1".split()},
    "lgamma": "gammaln",
    "tgamma": "gamma",
    "normcdfinv": "ndtri",
    "cyl_bessel_i0": "i0",
    "cyl_bessel_i1": "i1",
}


@tt.op(
    "extern_elementwise", spellings=["tt.ext_elemwise", "tt.pure_extern_elementwise", "tt.impure_extern_elementwise"]
)
class ExternElementwise(Expanding):
    """Applies a function of the GPU's maths library, such as `__nv_tanhf`, to each element."""

    syntax = "$arguments attr-dict : functional-type"
    other_syntax = ("$arguments attr-dict : type($arguments) -> type($result)",)
    example = """
        %x = arith.constant 0.5 : f32
        %y = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"} : (f32) -> f32
    """
    ir_names = {"function_name": "symbol"}
    arguments: Operands[Like]
    result: Result[Like]
    function_name: Str
    pure: Bool | None = None

    def verify(self) -> None:
        for argument in self.arguments:
            self.require_same_shape(argument, self.result)

    def _find(self, table: Container[str]) -> str:
        """The name in the table that this function has, without its prefix and suffixes. Empty if it has none."""
        match = _SYMBOL.fullmatch(self.function_name)
        names = (match[1], re.sub("[fd]$", "", match[1])) if match and self.arguments else ()
        return next((name for name in names if name in table), "")

    @property
    def expansion(self) -> Expansion | None:
        if self._find(_BITCASTS) and len(self.arguments) == 1:
            return lambda build, x: build(arith.Bitcast, x, type=element_of(self.result.type))
        table = _ON_FLOATS if self.arguments and isinstance(self.element, FloatType) else _ON_INTEGERS
        arity, expansion = table.get(self._find(table), (0, None))
        return expansion if arity == len(self.arguments) else None

    def refusal(self) -> str | None:
        if self.expansion or (self._find(_SPECIAL) and len(self.arguments) == 1):
            return None
        types = ", ".join(str(element_of(argument.type)) for argument in self.arguments)
        return (
            f"the external function {self.function_name}({types}) is not one of the maths functions that can run here"
        )

    def expand(self, build: Builder, *scalars: Value) -> Value:
        if self.expansion is None:
            raise self.error(f"the math dialect has no op for {self.function_name}")
        value = self.expansion(build, *scalars)
        return arith.convert(build, value, element_of(self.result.type), is_unsigned=value.type == i1)

    def semantics(self) -> Evaluator:
        if self.expansion:
            evaluator = self.evaluator()
            return lambda arguments: evaluator(*arguments)
        function, target = special(_SPECIAL[self._find(_SPECIAL)]), scalar_of(self.result.type)
        return lambda arguments: numerics.to_float(function(numerics.cast(arguments[0], np.float64)), target)
