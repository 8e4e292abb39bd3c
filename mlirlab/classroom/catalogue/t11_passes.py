"""Rewrite patterns."""

from collections.abc import Sequence

from mlirlab.classroom import Trial, WritePattern, at_most, no, uses
from mlirlab.classroom.catalogue.trials import with_arguments, with_constant


def _transposes(shape: Sequence[int], *permutations: Sequence[int]) -> str:
    shapes = [shape]
    for permutation in permutations:
        shapes.append([shapes[-1][axis] for axis in permutation])
    types = [f"tensor<{'x'.join(map(str, sizes))}xf32>" for sizes in shapes]
    lines = [f"func.func @f(%t0: {types[0]}) -> {types[-1]} {{"]
    for k, dims in enumerate(permutations):
        lines.append(f"  %t{k + 1} = stablehlo.transpose %t{k}, dims = {list(dims)} : ({types[k]}) -> {types[k + 1]}")
    return "\n".join([*lines, f"  return %t{len(permutations)} : {types[-1]}", "}"])


_SHIFTS = (no("arith.muli"), uses("arith.shli"))
_MULTIPLIES = (no("arith.divf"), uses("arith.mulf"))
_ONE_TRANSPOSE = at_most(1, "stablehlo.transpose")

EXERCISES = [
    WritePattern(
        "subtract-self",
        title="x - x",
        difficulty="easy",
        task="Write a pattern that replaces an integer `x - x` by the constant 0.",
        starter="""
            from mlirlab.extend import arith, pattern


            @pattern
            def subtract_self(op: arith.SubI, build):
                # Return the value that replaces op, or None to leave it.
                return None""",
        trials=[
            Trial("Rewrites `a - a`", with_arguments("arith.subi", "i32", "%a, %a"), no("arith.subi")),
            Trial("Rewrites it in `i64` too", with_arguments("arith.subi", "i64", "%b, %b"), no("arith.subi")),
            Trial("Keeps the meaning of `a - b`", with_arguments("arith.subi", "i32")),
            Trial("Keeps the meaning of `a - a` on floats", with_arguments("arith.subf", "f32", "%a, %a")),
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
        task="Write a pattern that turns an integer multiplication by a constant power of two into `arith.shli`. "
        "The constant may be on either side.",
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
        ],
        extremes=True,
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
        "constant `c`, but only where no answer changes by even one bit.",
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
        ],
        extremes=True,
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
            Trial("Removes a pair that cancels", _transposes([2, 3, 4], [1, 2, 0], [2, 0, 1]), no("stablehlo.*")),
            Trial("Keeps the meaning of a single one", _transposes([3, 3], [1, 0])),
        ],
        hints=[
            "Check `isinstance(inner, stablehlo.Transpose)`. The new op reads `inner.operand`.",
            "Follow one dimension back: `i` comes from `outer.permutation[i]`, and where does that come from?",
            "`build(stablehlo.Transpose, x, permutation=[...])` makes the op. If the list is in order, return `x`.",
        ],
    ),
]
