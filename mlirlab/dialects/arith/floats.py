"""Float arithmetic. NumPy follows IEEE 754 and rounds to the operands' type, so most ops are its operators."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirlab.dialects.arith.dialect import arith
from mlirlab.dialects.families.elementwise import FASTMATH, ROUNDING, FloatBinary, FloatUnary, RoundsToNearest
from mlirlab.ir import COMMUTATIVE, INVOLUTION, RIGHT_IDENTITY_ONE, RIGHT_IDENTITY_ZERO, Monoid, Type
from mlirlab.runtime import numerics

_INTEGER_TWINS = {"addf": "addi", "subf": "subi", "mulf": "muli", "divf": "divsi", "remf": "remsi"}


class ArithFloatBinary(FloatBinary, RoundsToNearest):
    syntax = f"$lhs, $rhs {ROUNDING} {FASTMATH} attr-dict : type($lhs, $rhs)"

    def hint(self, element: Type) -> str | None:
        twin = _INTEGER_TWINS.get(self.name.removeprefix("arith."))
        return twin and f"for integers, use arith.{twin}"


def _binary(
    name: str, doc: str, function: Callable[..., Any], formula: str | None, traits: int = 0, **more: Any
) -> type[ArithFloatBinary]:
    example = f"""
        %a = arith.constant 7.5 : f32
        %b = arith.constant -2.0 : f32
        %c = arith.{name} %a, %b : f32
    """
    if "monoid" in more:
        traits |= COMMUTATIVE
    return arith.member(
        ArithFloatBinary, name, doc, traits, function=function, formula=formula, example=example, **more
    )


def _monoid(kind: str, neutral: float) -> Monoid:
    return Monoid(kind, lambda type: type.dtype.type(neutral), rounds=kind in ("add", "mul"))


def _ignoring_nan(extreme: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: extreme(numerics.select(a != a, b, a), numerics.select(b != b, a, b))


AddF = _binary("addf", "Adds floats.", operator.add, "{} + {}", monoid=_monoid("add", -0.0))
SubF = _binary("subf", "Subtracts floats.", operator.sub, "{} - {}", RIGHT_IDENTITY_ZERO)
MulF = _binary("mulf", "Multiplies floats.", operator.mul, "{} * {}", monoid=_monoid("mul", 1))
DivF = _binary("divf", "Divides floats.", operator.truediv, "{} / {}", RIGHT_IDENTITY_ONE)
RemF = _binary("remf", "The remainder of a division, with the sign of the dividend.", np.fmod, None)
MaximumF = _binary(
    "maximumf",
    "The greater float; NaN if either is.",
    numerics.maximum,
    "max({}, {})",
    monoid=_monoid("maximumf", -np.inf),
    spellings=["arith.maxf"],
)
MinimumF = _binary(
    "minimumf",
    "The lesser float; NaN if either is.",
    numerics.minimum,
    "min({}, {})",
    monoid=_monoid("minimumf", np.inf),
    spellings=["arith.minf"],
)
MaxNumF = _binary(
    "maxnumf",
    "The greater float; if one is NaN, the other.",
    _ignoring_nan(numerics.maximum),
    "max({}, {})",
    monoid=_monoid("maxnumf", np.nan),
)
MinNumF = _binary(
    "minnumf",
    "The lesser float; if one is NaN, the other.",
    _ignoring_nan(numerics.minimum),
    "min({}, {})",
    monoid=_monoid("minnumf", np.nan),
)


@arith.op("negf", INVOLUTION)
class NegF(FloatUnary):
    """Flips the sign of a float."""

    function = operator.neg
    formula = "-{}"
    example = """
        %zero = arith.constant 0.0 : f32
        %minus_zero = arith.negf %zero : f32
    """
