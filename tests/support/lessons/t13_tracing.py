"""A surviving NumPy function is run by NumPy itself, beside the model. A surviving tracer is given random formulas."""

import random
import re

import numpy as np
from answers import as_answer, solution
from mutants import Mutant, python_mutants

import mlirlab

MISTAKES = {
    "trace-a-branch": ("np.abs(e) <= 1", "e <= 1", "FAIL Gives the right answers"),
    "stay-in-float32": (
        "q @ k.T / q.shape[1] ** 0.5",
        "(q @ k.T / np.sqrt(q.shape[1])).astype(np.float32)",
        "FAIL No op gives `f64`",
    ),
    "smooth-without-writes": (
        "[x[:1], middle, x[-1:]]",
        "[x[:1], *(middle[i : i + 1] for i in range(len(middle))), x[-1:]]",
        "FAIL At most 30",
    ),
    "padded-softmax": ("-np.inf", "-1e9", "FAIL Gives the right answers"),
    "tidy-tracer": ('"-", other, self', '"-", self, other', "for `2 - x`"),
}

_SLIPS = {
    r"np\.abs": "",
    r"np\.exp": "np.exp2",
    r"\.max\(": ".min(",
    r"axis=1, ": "",
    r", keepdims=True": "",
    r"\[:, None\]": "",
    r"-np\.inf": "0",
    r"np\.float32": "np.float64",
    r"self, other\)\n": "other, self)\n",
    r"other, self": "self, other",
    r'"\+\*"': '"+*-/"',
    r"\+\*": "+",
    r"raise TypeError": "return bool",
}


def _mutants(text):
    yield from python_mutants(text)
    for right, wrong in _SLIPS.items():
        for found in re.finditer(right, text):
            yield Mutant(f"{found[0]} -> {wrong}", text[: found.start()] + wrong + text[found.end() :])


def _floats(rng, *shape):
    return (rng.standard_normal(shape) * rng.choice([0.5, 2, 30])).astype(np.float32)


def _padded(rng):
    x = _floats(rng, *rng.integers(1, 12, 2)) * 10
    lengths = rng.integers(1, x.shape[1] + 1, len(x))
    for row, length in zip(x, lengths):
        row[length:] = rng.choice([np.nan, 1e9, 0])
    return x, lengths


_DOMAINS = {
    "trace-a-branch": lambda rng: [_floats(rng, 3, rng.integers(1, 30))],
    "stay-in-float32": lambda rng: np.split(_floats(rng, 12, rng.integers(1, 9)), [rng.integers(1, 12)]),
    "smooth-without-writes": lambda rng: [_floats(rng, rng.integers(2, 30))],
    "padded-softmax": _padded,
}


def _is_right_numpy(exercise, text):
    mutant, model = as_answer(exercise, text), as_answer(exercise, solution(exercise.name))
    rng = np.random.default_rng(2718)
    for _ in range(200):
        arguments = _DOMAINS[exercise.name](rng)
        found, expected = mutant(*arguments), model(*arguments)
        if (found.shape, found.dtype) != (expected.shape, expected.dtype) or not np.allclose(found, expected):
            return False
    printed = str(mlirlab.from_numpy(mutant, *arguments))
    return "f64" not in printed and printed.count("stablehlo.") <= 30


def _formula(rng, depth):
    """It has an `x` or a `y` in it."""
    if depth == 0:
        return rng.choice("xy")
    operands = [_formula(rng, depth - 1), rng.choice([_formula(rng, depth - 1), "2", "3"])]
    rng.shuffle(operands)
    return f"({operands[0]} {rng.choice('+-*/')} {operands[1]})"


def _recorded(trace, formula):
    """Operands that commute are put in order."""
    try:
        ops, result = trace(eval(f"lambda x, y: {formula}"), "x", "y")
    except TypeError:
        return "refused"
    return [(symbol, *(sorted(pair, key=str) if symbol in "+*" else pair)) for symbol, *pair in ops], result


def _is_right_tracer(exercise, text):
    mutant, model = as_answer(exercise, text), as_answer(exercise, solution(exercise.name))
    rng = random.Random(2718)
    formulas = [_formula(rng, 4) for _ in range(200)] + ["x or y", "x if y != 2 else y", "min(x, y)"]
    return all(_recorded(mutant, formula) == _recorded(model, formula) for formula in formulas)


METHODS = dict.fromkeys(_DOMAINS, (_mutants, _is_right_numpy)) | {"tidy-tracer": (_mutants, _is_right_tracer)}
