"""SSA, types, functions and errors."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from mlirlab.classroom import FixIR, WriteFunction, at_most, only


def _bounded(rng: np.random.Generator) -> Iterator[tuple[int, int, int]]:
    edges = (-(2**31), -1, 0, 1, 2**31 - 1)
    triples = [*product(edges, repeat=3), *rng.integers(-5, 5, (20, 3)), *rng.integers(-(2**31), 2**31, (20, 3))]
    for x, *bounds in triples:
        yield x, min(bounds), max(bounds)


EXERCISES = [
    WriteFunction(
        "multiply-add",
        title="Multiply and add",
        difficulty="easy",
        task="Return `a * x + b`. An op computes one thing, so you will need a name for the product.",
        starter="""
            func.func @multiply_add(%a: f32, %x: f32, %b: f32) -> f32 {
              // Compute a * x + b, and return that instead.
              return %x : f32
            }""",
        reference=lambda a, x, b: a * x + b,
        extremes=True,
        hints=[
            "Floats have their own ops: `arith.mulf` and `arith.addf`.",
            "Each line has the form `%name = arith.mulf %left, %right : f32`.",
        ],
    ),
    FixIR(
        "three-errors",
        title="Three errors",
        difficulty="easy",
        task="This should return the mean of two integers as a float. It has three errors. Read each message, and fix "
        "them one at a time.",
        starter="""
            func.func @mean_of_two(%a: i32, %b: i32) -> f32 {
              %x = arith.sitofp %a : i32 to f32
              %y = arith.sitofp %b : i32 to f32
              %sum = arith.addi %x, %y : f32
              %two = arith.constant 2 : f32
              %sum = arith.divf %sum, %two : f32
              return %sum : f32
            }""",
        reference=lambda a, b: (np.float32(a) + np.float32(b)) / 2,
        extremes=True,
        hints=[
            "A float literal has a point, and an `arith` op ends in `i` for integers or `f` for floats.",
            "A name is defined once. Give the quotient a new one, and check which value is returned.",
        ],
    ),
    WriteFunction(
        "clamp",
        title="Clamp without a branch",
        difficulty="medium",
        task="Return `x` if it lies between `low` and `high`, and otherwise the nearer of the two. The integers are "
        "signed, and `low <= high`. Use only `arith.cmpi` and `arith.select`.",
        starter="""
            func.func @clamp(%x: i32, %low: i32, %high: i32) -> i32 {
              return %x : i32
            }""",
        reference=np.clip,
        inputs=_bounded,
        rules=[only("arith.cmpi", "arith.select")],
        hints=[
            "`%c = arith.cmpi slt, %p, %q : i32` gives an `i1`, and `arith.select %c, %yes, %no : i32` chooses by it.",
            "An `i32` has no sign of its own: the predicate decides. `slt` is signed and `ult` is not.",
            "First raise `x` to `low`. Then lower that value, not `x`, to `high`.",
        ],
    ),
    WriteFunction(
        "fifteenth-power",
        title="Name it once, use it twice",
        difficulty="hard",
        task="Return `x` to the power 15 with at most five `arith.mulf`, and no other arithmetic.",
        starter="""
            func.func @power15(%x: f64) -> f64 {
              %x2 = arith.mulf %x, %x : f64
              return %x2 : f64
            }""",
        reference=lambda x: x**15,
        extremes=True,
        tolerance=1e-12,
        rules=[at_most(5, "arith.mulf"), only("arith.mulf")],
        hints=[
            "A value can be used as often as you like. Squaring three times and multiplying the rest in takes six.",
            "15 is 3 times 5. How few products give a cube? And the fifth power of that?",
        ],
    ),
]
