"""Rewrite patterns."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np

from mlirlab.classroom import Trial, WritePattern, at_most, no, only, uses
from mlirlab.classroom.catalogue.trials import (
    INTEGER_WIDTHS,
    exponents,
    float_dtypes,
    float_literal,
    non_powers,
    shaped,
    small_non_powers,
    with_arguments,
    with_computed,
    with_constant,
    with_splat,
)
from mlirlab.ir.bits import float_limits

_WIDTH_OF = {f"i{width}": width for width in INTEGER_WIDTHS} | {"index": 64}


def _integer_types(rng: np.random.Generator) -> list[str]:
    return [*_WIDTH_OF, *(shaped(element, rng) for element in _WIDTH_OF)]


def _self_subtractions(rng: np.random.Generator) -> Iterator[str]:
    for type in _integer_types(rng):
        yield with_arguments("arith.subi", type, "%a, %a")
        yield with_computed("arith.subi", type, "arith.muli %a, %b", "arith.addi %a, %b").replace("%p, %q", "%q, %q")


def _other_subtractions(rng: np.random.Generator) -> Iterator[str]:
    for type in _integer_types(rng):
        yield with_arguments("arith.subi", type, "%b, %a")
        yield with_arguments("arith.addi", type, "%a, %a")
        yield with_computed("arith.subi", type, "arith.muli %a, %a", "arith.muli %a, %b")
        yield with_computed("arith.subi", type, "arith.muli %a, %b", "arith.addi %a, %b")
    yield with_constant("arith.subi", 3, "i32")
    yield with_computed("arith.subi", "i32", "arith.constant 5", "arith.constant 3")
    yield """
        func.func @f(%a: i32, %b: i32) -> i32 {
          %low, %high = arith.mulsi_extended %a, %b : i32
          %y = arith.subi %low, %high : i32
          return %y : i32
        }"""


def _times_powers(rng: np.random.Generator) -> Iterator[str]:
    for type, width in _WIDTH_OF.items():
        shifts = exponents(width, rng)[1:]
        for position, shift in enumerate(shifts):
            yield with_constant("arith.muli", 2**shift, type, constant_first=position % 2 == 1)
        for constant_first in (False, True):
            yield with_splat("arith.muli", 2 ** int(rng.choice(shifts)), type, rng, constant_first)


def _times_others(rng: np.random.Generator) -> Iterator[str]:
    for factor in small_non_powers():
        yield with_constant("arith.muli", factor, "i32")
    for width in INTEGER_WIDTHS:
        for factor in non_powers(width, rng):
            yield with_constant("arith.muli", factor, f"i{width}", constant_first=rng.random() < 0.5)
        yield with_splat("arith.muli", 24, f"i{width}", rng)
    for unequal in ([2, 4, 3], [2, 4, 8]):
        yield with_constant("arith.muli", f"dense<{unequal}>", "tensor<3xi32>")
    yield with_computed("arith.muli", "i32", "arith.addi %a, %b", "arith.subi %a, %b")
    yield with_constant("arith.addi", 8, "i32")


def _over_powers(rng: np.random.Generator) -> Iterator[str]:
    """Both the divisor and its reciprocal are normal numbers."""
    for type, dtype in float_dtypes().items():
        greatest = -float_limits(dtype).minexp
        for exponent in (1, -1, greatest, -greatest, *rng.integers(2, greatest, 2), *-rng.integers(2, greatest, 2)):
            yield with_constant("arith.divf", float_literal(rng.choice([1, -1]) * 2.0**exponent, type), type)
        yield with_splat("arith.divf", 8.0, type, rng)


def _over_others(rng: np.random.Generator) -> Iterator[str]:
    for whole in small_non_powers():
        yield with_constant("arith.divf", float(whole), "f32")
    for type, dtype in float_dtypes().items():
        limits = float_limits(dtype)
        near_powers = [1 + float(limits.eps), 2 - float(limits.eps), 0.75, 0.1, 1.25, -96.0, 3 * 2.0**12]
        # The reciprocal of the second of these is the first power of two that is too large.
        tiny = [float(limits.smallest_subnormal), 2.0**-limits.maxexp, -(2.0**-limits.maxexp)]
        odd = [1.0, -1.0, -0.0, np.inf, np.nan, float(limits.max), 2.0 ** (limits.maxexp - 1)]
        for divisor in (*near_powers, *tiny, *odd, *rng.normal(0, 50, 4)):
            yield with_constant("arith.divf", float_literal(divisor, type), type)
        yield with_splat("arith.divf", 12.0, type, rng)
        yield with_arguments("arith.divf", type)
    for unequal in ([2.0, 4.0, 3.0], [2.0, 4.0, 8.0]):
        yield with_constant("arith.divf", f"dense<{unequal}>", "tensor<3xf32>")
    yield with_constant("arith.subf", 4.0, "f32")


def _transposes(shape: Sequence[int], *orders: Sequence[int], element: str = "f32") -> str:
    shapes = [shape]
    for order in orders:
        shapes.append([shapes[-1][axis] for axis in order])
    types = [f"tensor<{'x'.join(map(str, sizes))}x{element}>" for sizes in shapes]
    lines = [f"func.func @f(%t0: {types[0]}) -> {types[-1]} {{"]
    for k, dims in enumerate(orders):
        lines.append(f"  %t{k + 1} = stablehlo.transpose %t{k}, dims = {list(dims)} : ({types[k]}) -> {types[k + 1]}")
    return "\n".join([*lines, f"  return %t{len(orders)} : {types[-1]}", "}"])


def _order(rank: int, rng: np.random.Generator) -> list[int]:
    return list(map(int, rng.permutation(rank)))


def _chains(rng: np.random.Generator) -> Iterator[str]:
    for first, second in product(list(permutations(range(3)))[1:], repeat=2):
        yield _transposes([2, 2, 2], first, second)
    for rank, length in product((2, 4, 5), (2, 3, 4)):
        orders = [_order(rank, rng) for _ in range(length)]
        yield _transposes(rng.integers(1, 4, rank).tolist(), *orders, element=rng.choice(["i32", "f64"]))


def _cancelling_pairs(rng: np.random.Generator) -> Iterator[str]:
    for order in (*permutations(range(3)), (1, 0), *(_order(rank, rng) for rank in (4, 4, 5))):
        yield _transposes(rng.integers(2, 4, len(order)).tolist(), order, np.argsort(order).tolist())


def _entangled_transposes(rng: np.random.Generator) -> Iterator[str]:
    """The first transpose has a second user, or another op stands between the two."""
    cube = "tensor<2x2x2xf32>"
    for second in ([1, 0, 2], [2, 0, 1]):
        for read, combined in (("%t", "%t"), ("%negated", "%x")):
            yield f"""
                func.func @f(%x: {cube}) -> {cube} {{
                  %t = stablehlo.transpose %x, dims = [1, 2, 0] : ({cube}) -> {cube}
                  %negated = stablehlo.negate %t : {cube}
                  %u = stablehlo.transpose {read}, dims = {second} : ({cube}) -> {cube}
                  %y = stablehlo.subtract %u, {combined} : {cube}
                  return %y : {cube}
                }}"""


_IS_CONSTANT = only("arith.constant")
_SHIFTS = (no("arith.muli"), uses("arith.shli"))
_MULTIPLIES = (no("arith.divf"), uses("arith.mulf"))
_NO_TRANSPOSE = no("stablehlo.transpose")
_ONE_TRANSPOSE = at_most(1, "stablehlo.transpose")

EXERCISES = [
    WritePattern(
        "subtract-self",
        title="x - x",
        difficulty="easy",
        task="Write a pattern that replaces an integer `x - x` by the constant 0, in every integer type, and "
        "in tensors and vectors of static shape.",
        starter="""
            from mlirlab.extend import arith, pattern


            @pattern
            def subtract_self(op: arith.SubI, build):
                # Return the value that replaces op, or None to leave it.
                return None""",
        trials=[
            Trial("Rewrites `a - a`", with_arguments("arith.subi", "i32", "%a, %a"), _IS_CONSTANT),
            Trial("Rewrites it in `i64` too", with_arguments("arith.subi", "i64", "%b, %b"), _IS_CONSTANT),
            Trial("Keeps the meaning of `a - b`", with_arguments("arith.subi", "i32")),
            Trial("Keeps the meaning of `a - a` on floats", with_arguments("arith.subf", "f32", "%a, %a")),
            Trial("Rewrites it in other types and shapes", _self_subtractions, _IS_CONSTANT),
            Trial("Keeps the meaning of what only looks like it", _other_subtractions),
        ],
        extremes=True,
        hints=[
            "In SSA, two operands are the same value just when `op.lhs is op.rhs`.",
            "`arith.constant(build, 0, type)` makes the constant. Take the type from `op.result`.",
        ],
    ),
    WritePattern(
        "multiply-to-shift",
        title="Strength reduction",
        difficulty="medium",
        task="Write a pattern that turns an integer multiplication by a constant power of two (2, 4, 8 and so on) "
        "into `arith.shli`. The constant may be on either side, of any integer type, and a tensor or vector of equal "
        "elements.",
        starter="""
            from mlirlab.extend import arith, number_of, pattern


            @pattern
            def multiply_to_shift(op: arith.MulI, build):
                factor = number_of(op.rhs)  # None unless it is a constant
                return None""",
        trials=[
            Trial("Rewrites `x * 8`", with_constant("arith.muli", 8, "i32"), *_SHIFTS),
            Trial("Rewrites `x * 2**40` in `i64`", with_constant("arith.muli", 2**40, "i64"), *_SHIFTS),
            Trial("Rewrites `64 * x`", with_constant("arith.muli", 64, "i16", constant_first=True), *_SHIFTS),
            Trial("Keeps the meaning of `x * 12`", with_constant("arith.muli", 12, "i32")),
            Trial("Keeps the meaning of `x * 0`", with_constant("arith.muli", 0, "i32")),
            Trial("Keeps the meaning of `x * -4`", with_constant("arith.muli", -4, "i32")),
            Trial("Keeps the meaning of `a * b`", with_arguments("arith.muli", "i32")),
            Trial("Keeps the meaning of `x * 1`", with_constant("arith.muli", 1, "i32")),
            Trial("Rewrites other powers, types and shapes", _times_powers, *_SHIFTS),
            Trial("Keeps the meaning of other products", _times_others),
        ],
        wide=True,
        seconds=15,
        hints=[
            "With `n = int(factor)`, a power of two has `n > 0 and n.bit_count() == 1`.",
            "The distance is `n.bit_length() - 1`. `build(arith.ShLI, x, distance)` needs it as a constant.",
            "Try `(op.lhs, op.rhs)`, and then `(op.rhs, op.lhs)`.",
        ],
    ),
    WritePattern(
        "exact-reciprocal",
        title="Only when it is exact",
        difficulty="medium",
        task="Multiplying is quicker than dividing. Write a pattern that turns `x / c` into `x * (1 / c)` for a "
        "constant `c`, but only where no answer changes by even one bit. It should serve every float type, and "
        "tensors and vectors of equal elements.",
        starter="""
            import math

            from mlirlab.extend import arith, number_of, pattern


            @pattern
            def exact_reciprocal(op: arith.DivF, build):
                divisor = number_of(op.rhs)
                return None""",
        trials=[
            Trial("Rewrites `x / 4`", with_constant("arith.divf", 4.0, "f32"), *_MULTIPLIES),
            Trial("Rewrites `x / -0.125` in `f64`", with_constant("arith.divf", -0.125, "f64"), *_MULTIPLIES),
            Trial("Keeps every bit of `x / 3`", with_constant("arith.divf", 3.0, "f32")),
            Trial("Keeps every bit of `x / 10`", with_constant("arith.divf", 10.0, "f64")),
            Trial("Keeps every bit of `x / 2**-140`", with_constant("arith.divf", 2.0**-140, "f32")),
            Trial("Keeps the meaning of `x / 0`", with_constant("arith.divf", 0.0, "f32")),
            Trial("Keeps the meaning of `4 / x`", with_constant("arith.divf", 4.0, "f32", constant_first=True)),
            Trial("Rewrites other exact divisors, types and shapes", _over_powers, *_MULTIPLIES),
            Trial("Keeps every bit of other quotients", _over_others),
        ],
        extremes=True,
        wide=True,
        seconds=15,
        tolerance=0,
        hints=[
            "A third has no exact binary form, so `x * (1 / 3)` rounds twice. Which reciprocals are exact?",
            "`math.frexp(c)` gives a fraction and an exponent. For a power of two, the fraction is 0.5 or -0.5.",
            "The reciprocal of a tiny power of two may be too large for its type.",
        ],
    ),
    WritePattern(
        "merge-transposes",
        title="Two transposes are one",
        difficulty="hard",
        task="Write a pattern that replaces a transpose of a transpose by at most one. Result dimension `i` of a "
        "transpose is dimension `permutation[i]` of its operand. If the two cancel, leave none.",
        starter="""
            from mlirlab.extend import pattern, stablehlo


            @pattern
            def merge_transposes(outer: stablehlo.Transpose, build):
                inner = outer.operand.owner  # an op, or a block if the operand is an argument
                return None""",
        trials=[
            Trial("Merges two transposes", _transposes([2, 3, 4], [1, 0, 2], [0, 2, 1]), _ONE_TRANSPOSE),
            Trial("Merges them on a cube", _transposes([2, 2, 2], [0, 2, 1], [2, 1, 0]), _ONE_TRANSPOSE),
            Trial("Merges three", _transposes([2, 3, 1, 2], [3, 0, 1, 2], [1, 0, 2, 3], [0, 1, 3, 2]), _ONE_TRANSPOSE),
            Trial("Removes a pair that cancels", _transposes([2, 3, 4], [1, 2, 0], [2, 0, 1]), _NO_TRANSPOSE),
            Trial("Keeps the meaning of a single one", _transposes([3, 3], [1, 0])),
            Trial("Merges other chains", _chains, _ONE_TRANSPOSE),
            Trial("Removes other pairs that cancel", _cancelling_pairs, _NO_TRANSPOSE),
            Trial("Keeps the meaning where other ops take part", _entangled_transposes),
        ],
        seconds=15,
        hints=[
            "Check `isinstance(inner, stablehlo.Transpose)`. The new op reads `inner.operand`.",
            "Follow one dimension back: `i` comes from `outer.permutation[i]`, and where does that come from?",
            "`build(stablehlo.Transpose, x, permutation=[...])` makes the op. If the list is in order, return `x`.",
        ],
    ),
]
