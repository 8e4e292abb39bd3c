"""The scalar functions that the bodies of named ops are made of. Each picks its op by the element type."""

from typing import Annotated

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.ir import ComplexType, Enum, FloatType, IndexType, IntegerType, Type, Value, i1
from mlirlab.rewrite import Builder

CAST = Enum("cast_signed cast_unsigned", "#linalg.type_fn<{}>")
CastKind = Annotated[str, CAST]

_MATH = "exp log ceil floor round sqrt rsqrt tanh erf sin cos tan acos acosh asin asinh atan atanh log10 log1p log2"
UNARY = {"abs": "math.absf", "negf": "arith.negf", "square": "arith.mulf", "reciprocal": "arith.divf"}
UNARY |= {name: f"math.{name}" for name in _MATH.split()}

# The op for floats, integers, i1 and complex numbers.
BINARY = {
    "add": ("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": ("arith.subf", "arith.subi", None, "complex.sub"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": ("arith.divf", "arith.divsi", None, "complex.div"),
    "div_unsigned": (None, "arith.divui", None, None),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi", None),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi", None),
    "max_unsigned": ("arith.maximumf", "arith.maxui", "arith.maxui", None),
    "min_unsigned": ("arith.minimumf", "arith.minui", "arith.minui", None),
    "powf": ("math.powf", None, None, None),
}
ARITY = dict.fromkeys(UNARY, 1) | dict.fromkeys(BINARY, 2) | {"select": 3}


def apply(build: Builder, function: str, *operands: Value) -> Value:
    """Build one of the functions in `ARITY`."""
    type = operands[-1].type
    if len({operand.type for operand in operands[-2:]}) > 1:
        raise MLIRError(f"its inputs must have one element type, but have {operands[-2].type} and {type}")
    if function == "select":
        return build(arith.Select, *operands)
    name = UNARY.get(function) if isinstance(type, FloatType) else None
    if function in BINARY:
        for_floats, for_integers, for_bits, for_complex = BINARY[function]
        by_class = {FloatType: for_floats, IntegerType: for_integers, IndexType: for_integers, ComplexType: for_complex}
        name = for_bits if type == i1 else by_class.get(type.__class__)
    if name is None:
        raise MLIRError(f"{function} is not defined on {type}")
    if function == "square":
        operands *= 2
    elif function == "reciprocal":
        operands = (arith.constant(build, 1, type), *operands)
    return build(name, *operands)


def converted(build: Builder, value: Value, target: Type, cast: str = "cast_signed") -> Value:
    if value.type == target:
        return value
    real = FloatType | IntegerType | IndexType
    if isinstance(target, ComplexType) and isinstance(value.type, ComplexType):
        parts = [converted(build, build(name, value), target.part) for name in ("complex.re", "complex.im")]
    elif isinstance(target, ComplexType):
        parts = [converted(build, value, target.part, cast), arith.constant(build, 0, target.part)]
    elif isinstance(value.type, real) and isinstance(target, real):
        return arith.convert(build, value, target, cast == "cast_unsigned")
    else:
        raise MLIRError(f"{value.type} cannot be converted to {target}, the element type of the output")
    return build("complex.create", *parts, type=target)


def multiply_add(build: Builder, lhs: Value, rhs: Value, *rest: Value, cast: str = "cast_signed") -> Value:
    """`total + lhs * rhs` in the type of `total`, which comes last. Before it may come two zero points to subtract."""
    *zero_points, total = rest
    factors = []
    for position, factor in enumerate((lhs, rhs)):
        factor = converted(build, factor, total.type, cast)
        if zero_points:
            factor = apply(build, "sub", factor, converted(build, zero_points[position], total.type))
        factors.append(factor)
    return apply(build, "add", total, apply(build, "mul", *factors))
