"""arith against Python's exact integers and fractions, on scalars and on tensors."""

import math
import random

import numpy as np
import pytest

import mlirlab

WIDTHS = [1, 4, 8, 13, 32, 33, 64, 128]


def signed(value, width):
    value %= 1 << width
    return value - (value >> width - 1 << width)


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ON_SIGNED = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "andi": lambda a, b: a & b,
    "ori": lambda a, b: a | b,
    "xori": lambda a, b: a ^ b,
    "maxsi": max,
    "minsi": min,
    "divsi": toward_zero,
    "remsi": lambda a, b: a - b * toward_zero(a, b),
    "floordivsi": lambda a, b: a // b,
    "ceildivsi": lambda a, b: -(-a // b),
    "shrsi": lambda a, b: a >> b,
    "shli": lambda a, b: a << b,
    "cmpi slt,": lambda a, b: a < b,
}
ON_UNSIGNED = {
    "maxui": max,
    "minui": min,
    "divui": lambda a, b: a // b,
    "remui": lambda a, b: a % b,
    "ceildivui": lambda a, b: -(-a // b),
    "shrui": lambda a, b: a >> b,
    "cmpi ult,": lambda a, b: a < b,
}


def binary(name, type, result=None):
    return mlirlab.parse(f"""func.func @f(%a: {type}, %b: {type}) -> {result or type} {{
      %c = arith.{name} %a, %b : {type}
      return %c : {result or type}
    }}""").f


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", [*ON_SIGNED, *ON_UNSIGNED])
def test_integer_op(name, width):
    rng = random.Random(width)
    edges = [0, 1, (1 << width) - 1, 1 << width - 1, (1 << width - 1) - 1]
    pairs = [(a, b) for a in edges for b in edges] + [
        (rng.getrandbits(width), rng.getrandbits(width)) for _ in range(15)
    ]
    if name.startswith("sh"):
        pairs = [(a, b % width) for a, b in pairs]
    if "div" in name or "rem" in name:
        pairs = [(a, b) for a, b in pairs if b]
    if name.endswith("divsi"):  # the least number divided by -1 is undefined
        pairs = [(a, b) for a, b in pairs if (signed(a, width), signed(b, width)) != (-(2 ** (width - 1)), -1)]
    if name in ON_SIGNED:
        exact = [ON_SIGNED[name](signed(a, width), signed(b, width)) for a, b in pairs]
    else:
        exact = [ON_UNSIGNED[name](a, b) for a, b in pairs]
    out = 1 if name.startswith("cmp") else width
    expected = [value % (1 << out) for value in exact]
    on_scalars, on_tensors = (
        binary(name, f"i{width}", f"i{out}"),
        binary(name, f"tensor<?xi{width}>", f"tensor<?xi{out}>"),
    )
    assert [int(on_scalars(a, b)) % (1 << out) for a, b in pairs] == expected
    assert [int(value) % (1 << out) for value in on_tensors(*map(list, zip(*pairs)))] == expected


@pytest.mark.parametrize("source", WIDTHS)
@pytest.mark.parametrize("target", WIDTHS)
def test_integer_casts(source, target):
    values = [0, 1, (1 << source) - 1, 1 << source - 1, random.Random(0).getrandbits(source)]
    for name in ["extsi", "extui"] if source < target else ["trunci"] * (source > target):
        cast = mlirlab.parse(f"""func.func @f(%a: i{source}) -> i{target} {{
          %b = arith.{name} %a : i{source} to i{target}
          return %b : i{target}
        }}""").f
        expected = [(signed(value, source) if name == "extsi" else value) % (1 << target) for value in values]
        assert [int(cast(value)) % (1 << target) for value in values] == expected


@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64"])
def test_extremes_order_zeros_and_treat_nan_as_specified(type):
    a, b = [0.0, -0.0, math.nan, 1.0], [-0.0, 0.0, 2.0, math.nan]
    expected = {
        "maximumf": ["0.0", "0.0", "nan", "nan"],
        "minimumf": ["-0.0", "-0.0", "nan", "nan"],
        "maxnumf": ["0.0", "0.0", "2.0", "1.0"],
        "minnumf": ["-0.0", "-0.0", "2.0", "1.0"],
    }
    for name, wanted in expected.items():
        assert [str(float(x)) for x in binary(name, f"tensor<4x{type}>")(a, b)] == wanted
        assert [str(float(binary(name, type)(*pair))) for pair in zip(a, b)] == wanted


def test_narrowing_f64_to_bf16_rounds_once():
    narrow = mlirlab.parse("func.func @f(%a: f64) -> bf16 { %b = arith.truncf %a : f64 to bf16  return %b : bf16 }").f
    just_above_the_tie = 1 + 2**-8 + 2**-40
    assert float(narrow(just_above_the_tie)) == 1 + 2**-7


def test_dynamic_sizes_are_not_broadcast():
    with pytest.raises(mlirlab.MLIRError, match="one shape"):
        binary("addf", "tensor<?xf32>")(np.ones(1), np.ones(3))
