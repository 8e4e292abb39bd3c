"""The math, complex and index dialects, against Python's own arithmetic."""

import cmath
import math
from fractions import Fraction

import numpy as np
import pytest

import mlirlab


def run(op, types, result, *arguments):
    """`op` uses %a, %b and %c."""
    parameters = ", ".join(f"%{name}: {type}" for name, type in zip("abc", types))
    text = f"func.func @f({parameters}) -> {result} {{\n%r = {op}\nreturn %r : {result}\n}}"
    return mlirlab.parse(text).run("f", *arguments)


@pytest.mark.parametrize(
    "name",
    "acos asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sqrt tanh".split(),
)
@pytest.mark.parametrize(("element", "tolerance"), [("f64", 1e-14), ("f32", 1e-6), ("f16", 1e-3), ("bf16", 1e-2)])
def test_float_functions(name, element, tolerance):
    type, points = f"tensor<3x{element}>", [0.125, 0.5, 0.75]
    found = run(f"math.{name} %a : {type}", [type], type, points)
    assert 8 * found.itemsize == int(element[-2:])
    np.testing.assert_allclose(found.astype(float), list(map(getattr(math, name), points)), tolerance)


def test_round_takes_ties_away_from_zero():
    points = [0.5, -2.5, np.nextafter(np.float32(0.5), 0), -0.25, 2.0**23 + 1, np.inf]
    found = run("math.round %a : tensor<6xf32>", ["tensor<6xf32>"], "tensor<6xf32>", np.float32(points))
    assert found.tobytes() == np.float32([1, -3, 0, -0.0, 2.0**23 + 1, np.inf]).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_does_not_round_the_product(dtype):
    a, b = np.random.default_rng(0).standard_normal((2, 50)).astype(dtype)
    type, c = f"tensor<50xf{8 * a.itemsize}>", -(a * b)
    exact = [float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a.tolist(), b.tolist(), c.tolist())]
    assert run(f"math.fma %a, %b, %c : {type}", [type] * 3, type, a, b, c).tolist() == exact


@pytest.mark.parametrize("width", [5, 8, 32, 64, 100])
def test_bit_counts(width):
    for number in (0, 1, 12, -1, -(2 ** (width - 1))):
        bits, type = f"{number % 2**width:0{width}b}", f"i{width}"
        found = [run(f"math.{name} %a : {type}", [type], type, number) for name in ("ctlz", "cttz", "ctpop")]
        assert found == [width - len(bits.lstrip("0")), width - len(bits.rstrip("0")), bits.count("1")]


@pytest.mark.parametrize("type", ["i8", "i100"])
def test_integer_powers(type):
    half = 2 ** (int(type[1:]) - 1)
    for base, exponent, exact in [(3, 5, 243), (-2, 3, -8), (0, 0, 1), (2, -1, 0), (-1, -3, -1), (1, -2, 1)]:
        assert (
            run(f"math.ipowi %a, %b : {type}", [type] * 2, type, base, exponent) == (exact + half) % (2 * half) - half
        )
    with pytest.raises(mlirlab.MLIRError, match="negative power"):
        run(f"math.ipowi %a, %b : {type}", [type] * 2, type, 0, -1)


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tan", "tanh"])
def test_complex_functions(name):
    found = run(f"complex.{name} %a : complex<f32>", ["complex<f32>"], "complex<f32>", 0.5 - 2j)
    assert found.dtype == np.complex64
    np.testing.assert_allclose(found, getattr(cmath, name)(0.5 - 2j), 1e-6)


def test_an_infinite_part_leaves_the_other_alone():
    assert run("complex.create %a, %b : complex<f32>", ["f32"] * 2, "complex<f32>", 1, np.inf) == complex(1, np.inf)


def test_index_ops_read_the_sign_as_their_name_says():
    expected = {"divs": -3, "floordivs": -4, "ceildivs": -3, "rems": -1, "remu": 1, "minu": 2, "shru": 2**62 - 2}
    assert {name: run(f"index.{name} %a, %b", ["index"] * 2, "index", -7, 2) for name in expected} == expected
