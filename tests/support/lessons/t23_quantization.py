"""Quantization. The proofs run an answer as plain NumPy, beside arithmetic on Python's own numbers."""

import re
from functools import cache
from itertools import product

import numpy as np
from answers import as_answer
from mutants import mlir_mutants, python_mutants, with_slips

import mlirlab
from mlirlab.api.module import Module, ir_of
from mlirlab.extend import apply_patterns

MISTAKES = {
    "dequantize-channels": ("extsi %zero", "extui %zero", "in the result, element [0, 0] is"),
    "four-bit-groups": ("np.abs(groups)", "groups", "FAIL Gives the right answers"),
    "zero-points-out": ("x.shape[1] * x_zero", "x_zero", "4 of 4 differ"),
    "add-in-integers": ("(total + 2 ** (SHIFT - 1))", "total", "FAIL Gives the right answers"),
    "scales-out": (">= 2**17", "> 2**17", "FAIL Keeps the meaning of a very long sum"),
}

_SLIPS = [
    ("extsi", "extui"),
    ("np.int32", "np.int16"),
    ("np.int32", "np.float32"),
    ("np.round", "np.floor"),
    ("np.round", "np.trunc"),
    ("np.abs", ""),
    (".max(", ".sum("),
    ("a_scales, b_scales", "b_scales, a_scales"),
]


def _bytes(rng, *shape):
    return rng.integers(-128, 128, shape, np.int8)


def _dequantizes(exercise, text):
    rng, function = np.random.default_rng(23), mlirlab.parse(text).to_floats
    for rows, columns in [(1, 40), (30, 7), (6, 6)]:
        q, zeros, scales = _bytes(rng, rows, columns), _bytes(rng, columns), rng.random(columns, np.float32)
        expected = [[(int(n) - int(zero)) * scale for n, zero, scale in zip(row, zeros, scales)] for row in q]
        if not np.allclose(function(q, scales, zeros), expected):
            return False
    return True


def _quantizes_groups(exercise, text):
    rng = np.random.default_rng(23)
    w = rng.standard_normal((30, 10, 4)) * 10.0 ** rng.integers(-25, 25, (30, 10, 1)) * rng.integers(0, 4, (30, 10, 1))
    w = w.astype(np.float32)
    q, scales = as_answer(exercise, text)(w.reshape(30, 40))
    for group, stored, scale in zip(w.reshape(-1, 4), q.reshape(-1, 4), scales.ravel(), strict=True):
        is_tight = max(abs(group)) / scale > 6.9999 if group.any() else scale == 1
        if not is_tight or max(abs(group)) / scale > 7.0001 or max(abs(group / scale - stored)) > 0.5001:
            return False
    return q.shape == (30, 40) and scales.shape == (30, 10)


def _is_in_integers(function, *arguments):
    return not re.search(r"f32|f64|divide|remainder", str(mlirlab.from_numpy(function, *arguments)))


def _multiplies_with_zero_points(exercise, text):
    rng, function = np.random.default_rng(23), as_answer(exercise, text)
    for m, k, n in [(4, 7, 2), (1, 900, 3), (5, 5, 5)]:
        x, w, x_zero, w_zeros = arguments = _bytes(rng, m, k), _bytes(rng, k, n), _bytes(rng), _bytes(rng, n)
        found = function(*arguments)
        for i, j in product(range(m), range(n)):
            terms = [(int(a) - int(x_zero)) * (int(b) - int(w_zeros[j])) for a, b in zip(x[i], w[:, j])]
            if found[i, j] != sum(terms):
                return False
    return "x @ w" in text and _is_in_integers(function, *arguments)


def _adds(exercise, text):
    """In hundredths, the sum is a whole number, and the result's step is 7."""
    function = as_answer(exercise, text)
    a, b = np.mgrid[-128:128, -128:128]
    hundredths = 2 * (a + 100) + 6 * (b - 3)
    expected = np.clip((hundredths + 3) // 7 + 10, -128, 127)
    a, b = a.astype(np.int8), b.astype(np.int8)
    return np.array_equal(function(a, b), expected) and _is_in_integers(function, a, b)


@cache
def _layers():
    """Each layer, its arguments, and whether it must be rewritten."""
    rng, layers = np.random.default_rng(23), []
    cases = [(3, dtype, axes) for dtype in (np.int8, np.int32) for axes in product((0, 1), repeat=2)]
    for terms, dtype, axes in [*cases, (2**17 - 1, np.int8, (0, 1)), (2**17, np.int8, (0, 1))]:
        side = 3 if terms == 3 else 1
        a, b = (
            rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
            if side == 3
            else np.full(shape, -128, dtype)
            for shape in [(side, terms), (terms, side)]
        )
        arguments = a, b, *2 ** rng.integers(0, 5, (2, side)).astype(np.float32)
        must_change = dtype == np.int8 and axes == (0, 1) and terms < 2**17
        layers.append((_layer(arguments, axes), arguments, must_change))
    return layers


def _layer(arguments, axes):
    def tensor(array, element="f32"):
        return f"tensor<{'x'.join(map(str, array.shape))}x{element}>"

    a, b, s, _ = arguments
    element, result = f"i{8 * a.itemsize}", tensor(np.outer(s, s))
    body = "".join(
        f"""%{name}1 = stablehlo.convert %{name} : ({tensor(q, element)}) -> {tensor(q)}
        %{name}2 = stablehlo.broadcast_in_dim %{name}s, dims = [{axis}] : ({tensor(s)}) -> {tensor(q)}
        %{name}3 = stablehlo.multiply %{name}1, %{name}2 : {tensor(q)}\n"""
        for name, q, axis in zip("ab", (a, b), axes)
    )
    return mlirlab.parse(f"""
    func.func @f(%a: {tensor(a, element)}, %b: {tensor(b, element)}, %as: {tensor(s)}, %bs: {tensor(s)}) -> {result} {{
      {body}
      %y = stablehlo.dot_general %a3, %b3, contracting_dims = [1] x [0] : ({tensor(a)}, {tensor(b)}) -> {result}
      return %y : {result}
    }}""")


def _takes_scales_out(exercise, text):
    for before, arguments, must_change in _layers():
        root = ir_of(before).clone()
        apply_patterns(root, [as_answer(exercise, text)])
        after = Module(root)
        if must_change and not re.search(r"dot_general %a, %b.*xi32>", str(after)):
            return False
        if not np.allclose(after.f(*arguments), before.f(*arguments)):
            return False
    return True


METHODS = {
    "dequantize-channels": (with_slips(mlir_mutants, _SLIPS), _dequantizes),
    "four-bit-groups": (with_slips(python_mutants, _SLIPS), _quantizes_groups),
    "zero-points-out": (with_slips(python_mutants, _SLIPS), _multiplies_with_zero_points),
    "add-in-integers": (with_slips(python_mutants, _SLIPS), _adds),
    "scales-out": (with_slips(python_mutants, _SLIPS), _takes_scales_out),
}
SECONDS_PER_STEP = dict.fromkeys(METHODS, 2)  # no mutant is endless, so none should fail by the clock
