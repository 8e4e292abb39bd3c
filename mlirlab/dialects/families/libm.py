"""C's math library, which lowered programs declare and call: `exp` on f64, `expf` on f32, and so on."""

import numpy as np

from mlirlab.dialects.families.formulas import fused_multiply_add, round_half_away, special
from mlirlab.ir import CallLike, Evaluator, FunctionType, f32, f64
from mlirlab.runtime.numerics import ArrayFunction, widened

_UNARY: dict[str, ArrayFunction] = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cos": np.cos,
    "cosh": np.cosh,
    "erf": special("erf"),
    "erfc": special("erfc"),
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "fabs": np.abs,
    "floor": np.floor,
    "lgamma": special("gammaln"),
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "nearbyint": np.rint,
    "rint": np.rint,
    "round": round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),  # not in C, but convert-math-to-libm calls it
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
    "tgamma": special("gamma"),
    "trunc": np.trunc,
}
_BINARY: dict[str, ArrayFunction] = {
    "atan2": np.arctan2,
    "copysign": np.copysign,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "fmod": np.fmod,
    "hypot": np.hypot,
    "nextafter": np.nextafter,
    "pow": np.power,
}
_BY_OPERAND_COUNT: dict[int, dict[str, ArrayFunction]] = {1: _UNARY, 2: _BINARY, 3: {"fma": fused_multiply_add}}


def math_function(name: str, signature: FunctionType) -> ArrayFunction | None:
    """None if the library has no function of this name and type."""
    for element, suffix in ((f64, ""), (f32, "f")):
        if signature.results == (element,) and set(signature.inputs) == {element} and name.endswith(suffix):
            function = _BY_OPERAND_COUNT.get(len(signature.inputs), {}).get(name.removesuffix(suffix))
            return function and widened(function, element)
    return None


def math_on_lanes(call: CallLike) -> Evaluator | None:
    """For `RunsInLockstep`: the library's functions take arrays too."""
    target = call.target
    function = math_function(target.sym_name, target.function_type) if target.is_external else None
    return None if function is None else lambda lanes, *operands: function(*operands)
