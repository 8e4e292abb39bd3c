"""Passes that change the answer."""

from collections.abc import Iterator

import numpy as np

from mlirlab.classroom import FindPipeline, FixIR, Trial, WritePattern, exactly, no, sample
from mlirlab.classroom.catalogue.structure import tiles_of
from mlirlab.classroom.catalogue.trials import (
    FLOAT_TYPES,
    INTEGER_WIDTHS,
    exponents,
    float_dtypes,
    float_literal,
    non_powers,
    small_non_powers,
    with_arguments,
    with_constant,
    with_splat,
)
from mlirlab.ir.bits import float_limits


def _plus_negative_zero(rng: np.random.Generator) -> Iterator[str]:
    for type in FLOAT_TYPES:
        yield with_constant("arith.addf", -0.0, type)
        yield with_splat("arith.addf", -0.0, type, rng)


def _plus_others(rng: np.random.Generator) -> Iterator[str]:
    for type, dtype in float_dtypes().items():
        tiniest = float(float_limits(dtype).smallest_subnormal)
        for addend in (0.0, tiniest, -tiniest, 1.0, -0.5, -np.inf, np.nan, -np.nan, *rng.normal(0, 50, 2)):
            yield with_constant("arith.addf", float_literal(addend, type), type)
        for zero in (0.0, -0.0):
            yield with_constant("arith.addf", zero, type, constant_first=True)
            yield with_constant("arith.addf", f"dense<[{zero}, {-zero}]>", f"tensor<2x{type}>")
        yield with_splat("arith.addf", 0.0, type, rng)
    yield with_constant("arith.mulf", -0.0, "f32")


def _over_powers(rng: np.random.Generator) -> Iterator[str]:
    for width in INTEGER_WIDTHS:
        for exponent in exponents(width, rng):
            yield with_constant("arith.divsi", 2**exponent, f"i{width}")


def _over_others(rng: np.random.Generator) -> Iterator[str]:
    """To divide by 0, or the least integer by -1, is undefined."""
    divisors = [(divisor, 32) for divisor in small_non_powers()]
    divisors += [(divisor, width) for width in INTEGER_WIDTHS for divisor in non_powers(width, rng)]
    for divisor, width in divisors:
        if divisor not in (0, -1):
            yield with_constant("arith.divsi", divisor, f"i{width}")
    yield with_constant("arith.divui", 4, "i32")
    yield """
        func.func @f(%x: i32) -> i32 {
          %one = arith.constant 1 : i32
          %c = arith.constant 64 : i32
          %odd = arith.ori %x, %one : i32
          %y = arith.divsi %c, %odd : i32
          return %y : i32
        }"""


_NO_DIVISION = no("arith.div*", "arith.floordivsi", "arith.ceildiv*")

EXERCISES = [
    FindPipeline(
        "guilty-pass",
        title="Which pass did it?",
        difficulty="easy",
        task="This pipeline makes one fused loop, but some answers change. Give the failing input to "
        '`program.trace(pipeline).check("elapsed", ...)` to find the pass to blame, and take it out. One '
        "`linalg.generic` must remain.",
        source="""
            func.func @elapsed(%start: tensor<2xi32>, %end: tensor<2xi32>) -> tensor<2xf32> {
              %thousand = arith.constant dense<1000> : tensor<2xi64>
              %seconds = arith.subi %end, %start : tensor<2xi32>
              %wide = arith.extsi %seconds : tensor<2xi32> to tensor<2xi64>
              %milliseconds = arith.muli %wide, %thousand : tensor<2xi64>
              %y = arith.sitofp %milliseconds : tensor<2xi64> to tensor<2xf32>
              return %y : tensor<2xf32>
            }""",
        starter="canonicalize,demote-f64-to-f32,demote-i64-to-i32,convert-elementwise-to-linalg,"
        "linalg-fuse-elementwise-ops,cse",
        inputs=lambda rng: [rng.integers(0, 10**digits, (2, 2)) for digits in range(1, 10) for _ in range(2)],
        rules=[exactly(1, "linalg.generic")],
        hints=[
            "Small inputs give the right answer and large ones do not. What runs out?",
            "The check names the first snapshot whose answer differs. Its `.diff` shows what that pass did.",
        ],
    ),
    FixIR(
        "tiled-reduction",
        title="Repair a tiled reduction",
        difficulty="medium",
        task="A faulty tiling pass made this from a sum over each row. Its tests used rows of at most four elements, "
        "and passed. Repair its output, and keep the tiles of 4.",
        starter="""
            func.func @row_sums(%x: tensor<2x?xf32>) -> tensor<2xf32> {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c4 = arith.constant 4 : index
              %zeros = arith.constant dense<0.0> : tensor<2xf32>
              %n = tensor.dim %x, %c1 : tensor<2x?xf32>
              %y = scf.for %j = %c0 to %n step %c4 iter_args(%sums = %zeros) -> (tensor<2xf32>) {
                %size = affine.min affine_map<(j)[n] -> (4, n - j)>(%j)[%n]
                %tile = tensor.extract_slice %x[0, 0] [2, %size] [1, 1] : tensor<2x?xf32> to tensor<2x?xf32>
                %next = linalg.reduce { arith.addf } ins(%tile : tensor<2x?xf32>) outs(%zeros : tensor<2xf32>)
                    dimensions = [1]
                scf.yield %next : tensor<2xf32>
              }
              return %y : tensor<2xf32>
            }""",
        reference=lambda x: x.sum(axis=1),
        inputs=sample("2xNxf32", sizes=(0, 1, 4, 5, 8, 11, 16, 37, 130)),
        rules=[tiles_of(4, rows=[2])],
        hints=[
            "With one tile, two mistakes cannot show. What must differ in the second iteration?",
            "`%sums` is never used, and `%j` only once.",
        ],
    ),
    WritePattern(
        "add-zero",
        title="Zero is not nothing",
        difficulty="medium",
        task="This pattern has been blamed for an infinity of the wrong sign. Fix it: it must still remove the "
        "addition of a constant on the right wherever that changes no bit of the answer.",
        starter="""
            import math

            from mlirlab.extend import arith, number_of, pattern


            @pattern
            def add_zero(op: arith.AddF, build):
                if number_of(op.rhs) == 0:
                    return op.lhs""",
        trials=[
            Trial("Keeps every bit of `x + 0.0`", with_constant("arith.addf", 0.0, "f32")),
            Trial("Removes `x + -0.0`", with_constant("arith.addf", -0.0, "f32"), no("arith.addf")),
            Trial(
                "Removes it on tensors", with_constant("arith.addf", "dense<-0.0>", "tensor<3xf64>"), no("arith.addf")
            ),
            Trial("Keeps the meaning of `x + -1.0`", with_constant("arith.addf", -1.0, "f32")),
            Trial("Keeps the meaning of `a + b`", with_arguments("arith.addf", "f32")),
            Trial("Removes it in other types and shapes", _plus_negative_zero, no("arith.addf")),
            Trial("Keeps every bit of other sums", _plus_others),
        ],
        extremes=True,
        wide=True,
        seconds=15,
        tolerance=0,
        hints=[
            "Floats have two zeros. They compare equal, but `1 / x` tells them apart. What is `-0.0 + 0.0`?",
            "Adding one of the two never changes anything. `math.copysign(1, c)` gives the sign of a zero.",
        ],
    ),
    WritePattern(
        "divide-to-shift",
        title="A shift is not a division",
        difficulty="hard",
        task="This pattern turns a signed division by a power of two into a shift, and it miscompiles. Fix it so "
        "that the division still goes away, for scalars of every width.",
        starter="""
            from mlirlab.extend import arith, number_of, pattern


            @pattern
            def divide_to_shift(op: arith.DivSI, build):
                divisor = int(number_of(op.rhs) or 0)
                if divisor <= 0 or divisor.bit_count() != 1:
                    return None

                def constant(number):
                    return arith.constant(build, number, op.result.type)

                return build(arith.ShRSI, op.lhs, constant(divisor.bit_length() - 1))""",
        trials=[
            Trial("Rewrites `x / 4`", with_constant("arith.divsi", 4, "i32"), _NO_DIVISION),
            Trial("Rewrites `x / 2` in `i8`", with_constant("arith.divsi", 2, "i8"), _NO_DIVISION),
            Trial("Rewrites `x / 32` in `i64`", with_constant("arith.divsi", 32, "i64"), _NO_DIVISION),
            Trial("Keeps the meaning of `x / 6`", with_constant("arith.divsi", 6, "i32")),
            Trial("Keeps the meaning of `x / -2`", with_constant("arith.divsi", -2, "i32")),
            Trial("Rewrites other powers and widths", _over_powers, _NO_DIVISION),
            Trial("Keeps the meaning of other quotients", _over_others),
        ],
        wide=True,
        seconds=15,
        hints=[
            "`divsi` rounds toward zero, and `shrsi` toward minus infinity. They differ only for negative `x`.",
            "Adding `divisor - 1` to a negative `x` before the shift makes it round up.",
            "`x` shifted right by `op.result.type.width - 1` is all ones if negative, else 0: a mask for `arith.AndI`.",
        ],
    ),
]
