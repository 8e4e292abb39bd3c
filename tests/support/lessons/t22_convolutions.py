"""Convolutions, layouts and packing. The proofs compare an answer with loops over single elements."""

import re
from functools import cache
from itertools import permutations, product
from math import ceil

import numpy as np
from answers import as_answer
from mutants import mlir_mutants, python_mutants, with_slips

import mlirlab
from mlirlab.api.module import Module, ir_of
from mlirlab.extend import apply_patterns

MISTAKES = {
    "depthwise": ('"parallel", "reduction"', '"reduction", "reduction"', "the iterator type of d2 does not suit"),
    "halo-of-a-tile": ("reversed(layers)", "layers", "FAIL Is right through several layers"),
    "pack-panels": ("-rows % 2", "2 - rows % 2", "has shape [1, 2, 4, 2], not [1, 1, 4, 2]"),
    "shifted-matmuls": ("w[i, j]", "w[-1 - i, -1 - j]", "FAIL Gives the right answers"),
    "sink-through-add": ("left.permutation[axis]", "left.permutation.index(axis)", "FAIL Sinks a transpose past"),
}

_SLIPS = [
    ("ow * 2", "ow"),
    ("* stride", "* dilation"),
    ("* dilation", "* stride"),
    ("(2, 0, 3, 1)", "(2, 0, 1, 3)"),
    ("(2, 0, 3, 1)", "(0, 2, 3, 1)"),
    ("kw // 2", "kh // 2"),
    ("w[i, j]", "w[j, i]"),
    ("left.permutation[axis]", "axis"),
    ("left.operand.type", "op.result.type"),
    ("right.operand", "left.operand"),
]


def _is_depthwise(exercise, text):
    rng = np.random.default_rng(22)
    x, w, init = (rng.standard_normal(shape, np.float32) for shape in [(10, 9, 3), (4, 3, 3), (4, 4, 3)])
    expected = init.copy()
    for oh, ow, c, kh, kw in np.ndindex(4, 4, 3, 4, 3):
        expected[oh, ow, c] += x[2 * oh + kh, 2 * ow + kw, c] * w[kh, kw, c]
    return text.count('"parallel"') == 3 and np.allclose(mlirlab.parse(text).depthwise(x, w, init), expected, atol=1e-5)


def _finds_the_slice(exercise, text):
    """A NaN in the input spoils just the outputs that read it."""
    input_slice = as_answer(exercise, text)
    for layers in product([(1, 1, 1), (2, 3, 1), (3, 1, 2), (4, 2, 5)], repeat=2):
        signals = np.where(np.eye(150), np.nan, 0)
        for length, stride, dilation in layers:
            signals = sum(np.roll(signals, -k * dilation, axis=1) for k in range(length))[:, ::stride]
        (read,) = np.isnan(signals[:, 2:5]).any(axis=1).nonzero()
        if input_slice(layers, 2, 3) != (read[0], read[-1] - read[0] + 1):
            return False
    return True


def _packs(exercise, text):
    for rows, columns in product(range(1, 6), range(1, 10)):
        b = 1 + np.random.default_rng(22).random((rows, columns), np.float32)
        packed = as_answer(exercise, text)(b)
        if packed.shape != (ceil(columns / 4), ceil(rows / 2), 4, 2) or np.count_nonzero(packed) != b.size:
            return False
        if any(packed[j // 4, k // 2, j % 4, k % 2] != value for (k, j), value in np.ndenumerate(b)):
            return False
    return True


def _convolves(exercise, text):
    rng, convolve = np.random.default_rng(22), as_answer(exercise, text)
    for kh, kw in [(7, 1), (3, 5), (3, 3)]:
        x, w, expected = rng.random((6, 5, 2)), rng.random((kh, kw, 2, 2)), np.zeros((6, 5, 2))
        for oh, ow, i, j in np.ndindex(6, 5, kh, kw):
            row, column = oh + i - kh // 2, ow + j - kw // 2
            if 0 <= row < 6 and 0 <= column < 5:
                expected[oh, ow] += x[row, column] @ w[i, j]
        if not np.allclose(convolve(x, w), expected):
            return False
    traced = str(mlirlab.from_numpy(convolve, x, w))
    sizes = [np.prod(list(map(int, shape.split("x")))) for shape in re.findall(r"<([\dx]+)xf64>", traced)]
    return max(sizes) <= 8 * 7 * 2 and traced.count("dot_general") <= 9


@cache
def _sums():
    """Each function of a cube and a vector, and whether its transposes must sink."""
    cube, orders, sums = "tensor<3x3x3xf32>", list(map(list, permutations(range(3))))[1:], []
    terms = [f"transpose %y, dims = {order} : ({cube})" for order in orders]
    terms += [f"broadcast_in_dim %bias, dims = [{axis}] : (tensor<3xf32>)" for axis in range(3)]
    for order, term in product(orders, terms):
        module = mlirlab.parse(f"""
        func.func @f(%x: {cube}, %y: {cube}, %bias: tensor<3xf32>) -> {cube} {{
          %left = stablehlo.transpose %x, dims = {order} : ({cube}) -> {cube}
          %right = stablehlo.{term} -> {cube}
          %sum = stablehlo.add %left, %right : {cube}
          return %sum : {cube}
        }}""")
        sums.append((module, "bias" in term or str(order) in term))
    return sums


def _sinks(exercise, text):
    rng = np.random.default_rng(22)
    arguments = [rng.random(shape, np.float32) for shape in [(3, 3, 3), (3, 3, 3), 3]]
    for before, must_sink in _sums():
        root = ir_of(before).clone()
        apply_patterns(root, [as_answer(exercise, text)])
        after = Module(root)
        if must_sink and re.findall(r"stablehlo\.(add|transpose)", str(after)) != ["add", "transpose"]:
            return False
        if not np.array_equal(after.f(*arguments), before.f(*arguments)):
            return False
    return True


METHODS = {
    "depthwise": (with_slips(mlir_mutants, _SLIPS), _is_depthwise),
    "halo-of-a-tile": (with_slips(python_mutants, _SLIPS), _finds_the_slice),
    "pack-panels": (with_slips(python_mutants, _SLIPS), _packs),
    "shifted-matmuls": (with_slips(python_mutants, _SLIPS), _convolves),
    "sink-through-add": (with_slips(python_mutants, _SLIPS), _sinks),
}
SECONDS_PER_STEP = dict.fromkeys(METHODS, 2)  # no mutant is endless, so none should fail by the clock
