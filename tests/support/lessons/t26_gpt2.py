"""A surviving function is run by NumPy itself, against what it is for. A schedule's traffic is counted in a run."""

import re

import numpy as np
from answers import as_answer
from mutants import Mutant, python_mutants

from lessons.schedules import computes, runs, schedule_mutants, scheduled
from mlirlab.dialects import linalg, vector

MISTAKES = {
    "one-row-of-logits": ("x[last]", "x[-1]", "FAIL Gives the right answers"),
    "fold-the-norm": ("gain[:, None] * w", "(gain * w.T).T * gain[0]", "in result 0"),
    "key-value-cache": ("-np.inf", "-100", "in result 0"),
    "eleven-tokens": ("[8, 8, 1]", "[4, 8, 1]", "FAIL At most 23,000 bytes"),
}

_SLIPS = {
    r"x\[last\]": ["x[0]", "x[last - 1]", "x.T[:, last]"],
    r"head @ x\[last\]": ["(head @ x.T)[:, last]"],
    r"\[:, None\]": [""],
    r"shift @ w": ["w @ shift", "shift @ (gain[:, None] * w)"],
    r"<= position": ["< position"],
    r"-np\.inf": ["0", "-30"],
    r"\.max\(": [".min(", ".mean("],
    r"k, keys": ["v, keys", "keys, k"],
}


def _mutants(text):
    yield from python_mutants(text)
    for right, slips in _SLIPS.items():
        yield from (Mutant(slip, re.sub(right, slip, text)) for slip in slips if re.search(right, text))


def _is_one_row(exercise, text):
    """If the other rows took part in any product, they would raise a floating-point error."""
    rng = np.random.default_rng(2718)
    head, row = rng.normal(size=(9, 5)), rng.normal(size=5)
    for last in range(6):
        x = np.full((6, 5), 1e308)
        x[last] = row
        with np.errstate(over="raise"):
            if not np.allclose(as_answer(exercise, text)(x, head, last), head @ row):
                return False
    return True


def _is_folded(exercise, text):
    rng = np.random.default_rng(2718)
    (gain, shift, n), w, b = rng.normal(size=(3, 6)), rng.normal(size=(6, 9)), rng.normal(size=9)
    w2, b2 = as_answer(exercise, text)(gain, shift, w, b)
    return np.allclose(n @ w2 + b2, (gain * n + shift) @ w + b)


def _is_causal_attention(exercise, text):
    """Token by token, it must give the rows of attention over the whole sequence."""
    attend, rng = as_answer(exercise, text), np.random.default_rng(2718)
    for scale in (1, 3000):
        q, k, v, keys, values = rng.normal(size=(5, 9, 5))
        scores = np.where(np.tri(9, dtype=bool), scale * q @ k.T / np.sqrt(5), -np.inf)
        weights = np.exp(scores - scores.max(1, keepdims=True))
        for position, expected in enumerate(weights @ v / weights.sum(1, keepdims=True)):
            found, keys, values = attend(scale * q[position], k[position], v[position], keys, values, position)
            if not np.allclose(found, expected):
                return False
    return True


def _stays_in_registers(exercise, text):
    module = scheduled(exercise, text)
    elements = 2 * 11 * 32  # those of the tanh
    for op, _, result in runs(module):
        if isinstance(op, linalg.Matmul) or (op.name.startswith(("vector.", "arith.")) and _lanes(op) > 64):
            return False
        if isinstance(op, vector.TransferRead):
            elements += len(np.unique(result))  # random numbers are all different
        elif isinstance(op, vector.TransferWrite):
            elements += op.vector_type.size
    return 4 * elements <= 23_000 and computes(module, lambda x, up, bias, down: np.tanh(x @ up + bias) @ down + x)


def _lanes(op):
    return max((result.type.size for result in op.results if str(result.type).startswith("vector")), default=0)


METHODS = {
    "one-row-of-logits": (_mutants, _is_one_row),
    "fold-the-norm": (_mutants, _is_folded),
    "key-value-cache": (_mutants, _is_causal_attention),
    "eleven-tokens": (schedule_mutants, _stays_in_registers),
}
