"""Loops, conditions, blocks and branches."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from mlirlab.classroom import FixIR, WriteFunction, no, uses


def _fibonacci(n: int) -> int:
    current, following = 0, 1
    for _ in range(n):
        current, following = following, current + following
    return current


def _collatz_steps(n: int) -> int:
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def _pairs(rng: np.random.Generator) -> Iterator[Sequence[int]]:
    yield from product((0, 1, 2, 3, 4, 6, 9, 2**31 - 1), repeat=2)
    yield from 6 * rng.integers(1, 10**8, (12, 2))
    yield _fibonacci(45), _fibonacci(46)  # no pair of this type takes more steps


EXERCISES = [
    WriteFunction(
        "sum-of-squares",
        title="A loop that carries a value",
        difficulty="easy",
        task="Return `1*1 + 2*2 + ... + n*n` with an `scf.for`. If `n` is below 1, the sum is 0.",
        starter="""
            func.func @sum_of_squares(%n: i32) -> i32 {
              %zero = arith.constant 0 : i32
              %one = arith.constant 1 : i32
              %total = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> (i32) : i32 {
                scf.yield %sum : i32
              }
              return %total : i32
            }""",
        reference=lambda n: sum(i * i for i in range(1, n + 1)),
        inputs=lambda rng: [(n,) for n in (-(2**31), -100, *range(-3, 12), *rng.integers(12, 300, 4), 1000)],
        rules=[uses("scf.for")],
        hints=[
            "What the body yields is the next iteration's `%sum`.",
            "Like Python's `range`, the loop stops before its upper bound.",
        ],
    ),
    FixIR(
        "fibonacci",
        title="Two values in flight",
        difficulty="easy",
        task="This should return the `n`th Fibonacci number: 0, 1, 1, 2, 3, 5 from `n = 0`. It is valid IR, but has "
        'two bugs. Add `--step "fibonacci(3)"` to the first line to watch it run.',
        starter="""
            func.func @fibonacci(%n: index) -> i64 {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %zero = arith.constant 0 : i64
              %one = arith.constant 1 : i64
              %last:2 = scf.for %i = %c0 to %n step %c1
                  iter_args(%current = %zero, %next = %one) -> (i64, i64) {
                %sum = arith.addi %current, %next : i64
                scf.yield %sum, %next : i64, i64
              }
              return %last#1 : i64
            }""",
        reference=_fibonacci,
        inputs=lambda rng: [(n,) for n in (*range(12), *rng.integers(12, 90, 6), 92)],
        hints=[
            "If the loop never runs, its results are the initial values. Which of them is `fibonacci(0)`?",
            "The yielded values become `%current` and `%next`, in that order and both at once.",
        ],
    ),
    WriteFunction(
        "gcd",
        title="Euclid's loop",
        difficulty="medium",
        task="Return the greatest common divisor with an `scf.while`: until `b` is 0, replace `(a, b)` by "
        "`(b, a mod b)`. Neither is negative, but either may be 0.",
        starter="""
            func.func @gcd(%a: i32, %b: i32) -> i32 {
              return %a : i32
            }""",
        reference=math.gcd,
        inputs=_pairs,
        rules=[uses("scf.while")],
        hints=[
            '`mlirlab.explain("scf.while")` shows its two regions: the first tests, and the second steps.',
            "`scf.condition(%go) %x, %y : i32, i32` hands its values to the second region, or else out of the loop.",
            "Take the remainder (`arith.remsi`) in the second region, where the divisor is known not to be 0.",
        ],
    ),
    WriteFunction(
        "collatz-blocks",
        title="A loop made of blocks",
        difficulty="hard",
        task="Count the steps that take a positive `n` to 1, where a step halves an even number and turns an odd "
        "one into `3n + 1`. Use blocks and `cf` branches, and no `scf`.",
        starter="""
            func.func @collatz(%n: i64) -> i64 {
              %zero = arith.constant 0 : i64
              cf.br ^test(%n, %zero : i64, i64)
            ^test(%x: i64, %steps: i64):
              // Branch to ^done if %x is 1, and otherwise to a block that takes one step.
              cf.br ^done
            ^done:
              return %steps : i64
            }""",
        reference=_collatz_steps,
        inputs=lambda rng: [(n,) for n in (*range(1, 10), 27, *rng.integers(10, 10**6, 8), 2**32 + 1, 2**54 + 2)],
        rules=[no("scf.*"), uses("cf.cond_br", "cf.switch")],
        hints=[
            "`cf.cond_br %is_one, ^done, ^step` chooses between two blocks.",
            "A loop is a branch back to `^test`, with the new number and the new count as its arguments.",
            "`arith.remsi` by 2 tells odd from even. Choose with `arith.select`, or with two more blocks.",
        ],
    ),
]
