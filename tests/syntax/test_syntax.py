"""Types, attributes and affine maps survive printing and parsing, bit for bit."""

import random

import numpy as np
import pytest

import mlirlab
from mlirlab.ir import AffineMap, DenseElements, TensorType
from mlirlab.ir.affine import dim, symbol
from mlirlab.ir.attributes import attribute_text
from mlirlab.syntax.attributes import AttributeReader


def read(text):
    return AttributeReader().attribute(text)


@pytest.mark.parametrize(
    "text, printed",
    [
        ("tensor<4x?xf32>", None),
        ("tensor<0x4xf32>", None),
        ("tensor<4 x f32>", "tensor<4xf32>"),
        ("tensor<*xcomplex<f64>>", None),
        ("memref<2xvector<4xi8>, strided<[?], offset: 3>, 1 : i32>", None),
        (
            "memref<2x3xf32, affine_map<(d0, d1)[s0, s1] -> (d0 * s1 + s0 + d1)>>",
            "memref<2x3xf32, strided<[?, 1], offset: ?>>",
        ),
        ("memref<2xf32, offset: 1, strides: [2]>", "memref<2xf32, strided<[2], offset: 1>>"),
        ("(f32, tuple<i1, index>) -> (() -> ())", None),
        ('!acme.thing<a -> b, (c >= 0), <"x>">>', None),
        ("0x7F800000 : f32", None),
        ("255 : i8", "-1 : i8"),
        ('{a, "b c" = "q\\22\\0A", d = [1, 2 : i32, @e::@"f g"]}', None),
        ("array<i1: true, false>", None),
        ("dense<(1.0, -2.0)> : tensor<2xcomplex<f32>>", "dense<(1.000000e+00,-2.000000e+00)> : tensor<2xcomplex<f32>>"),
        ("sparse<[[0, 1]], [5]> : tensor<1x2xi32>", "dense<[[0, 5]]> : tensor<1x2xi32>"),
        (
            "affine_map<(i, j)[n] -> (i-1, -j + n, (4 * i + j) mod 4)>",
            "affine_map<(d0, d1)[s0] -> (d0 - 1, -d1 + s0, d1 mod 4)>",
        ),
        ("affine_set<(i) : (i <= 9, i mod 2 == 0)>", "affine_set<(d0) : (-d0 + 9 >= 0, d0 mod 2 == 0)>"),
    ],
)
def test_attribute_prints_as(text, printed):
    assert attribute_text(read(text)) == (printed or text)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64", "f8E4M3FN", "i8", "ui16", "i64"])
@pytest.mark.parametrize("size", [1, 90, 300])
def test_random_bits_survive_printing(element, size):
    type = TensorType((size,), read(element))
    data = np.frombuffer(np.random.default_rng(size).bytes(size * type.dtype.itemsize), type.dtype)
    assert read(str(DenseElements(type, data))).data.tobytes() == data.tobytes()


def random_expression(rng, depth):
    """An expression, and the same as a Python function of d0, d1 and s0."""
    if depth == 0:
        k = rng.randrange(3)
        return [dim(0), dim(1), symbol(0)][k], lambda point: point[k]
    (a, f), (b, g), c = random_expression(rng, depth - 1), random_expression(rng, depth - 1), rng.randint(1, 6)
    return rng.choice(
        [
            (a + b, lambda p: f(p) + g(p)),
            (a - b - c, lambda p: f(p) - g(p) - c),
            (a * (c - 3), lambda p: f(p) * (c - 3)),
            (a // c, lambda p: f(p) // c),
            (a % c, lambda p: f(p) % c),
            (a.ceildiv(c), lambda p: -(-f(p) // c)),
        ]
    )


def test_affine_expressions_keep_their_value_when_simplified_and_reprinted():
    rng = random.Random(0)
    for _ in range(200):
        expression, reference = random_expression(rng, 4)
        map = AffineMap.of(2, [expression], 1)
        assert read(str(map)) == map
        point = [rng.randint(-20, 20) for _ in range(3)]
        assert map.evaluate(point) == (reference(point),), map


def test_users_names_are_kept_and_blocks_may_stand_in_any_order():
    module = mlirlab.parse("""func.func @f(%c-1_i32: i32) -> i32 {
      cf.br ^define
    ^use:
      return %pair#1 : i32
    ^define:
      %pair:2 = arith.mulsi_extended %c-1_i32, %c-1_i32 : i32
      cf.br ^use
    }""")
    assert "%pair:2 = arith.mulsi_extended %c-1_i32" in str(module)
    assert mlirlab.parse(str(module)).f(1 << 17) == 4


def test_locations_are_kept():
    module = mlirlab.parse('func.func @f() {\n  return loc(#loc1)\n}\n#loc = loc("a.py":3:4)\n#loc1 = loc("x"(#loc))')
    assert 'return loc("x"("a.py":3:4))' in module.to_text(locations=True)
    assert "loc(" not in str(module)
