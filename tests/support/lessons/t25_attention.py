"""Attention. A mutant is right if it agrees with the plain formula on other inputs, and loads no more than it may."""

import ast
from inspect import cleandoc

import numpy as np
from answers import as_answer
from mutants import python_mutants

import mlirlab
from mlirlab.api.module import entry_of

MISTAKES = {
    "merge-halves": ("np.maximum(top_a, top_b)", "0", "is nan"),
    "blocks-in-window": ("window + 1", "window", "first=2, block=2, window=1, n=3)` gives [0, 2], not [2]"),
    "online-entropy": ("mix * shrink", "mix", "FAIL Gives the right answers: for the blocks"),
    "log-sum-exp-kernel": ('other=-float("inf")', "other=0.0", "in %out_ptr after the call"),
    "window-attention": ("range(earliest,", "range(earliest // BLOCK * BLOCK,", "is nan"),
}
SECONDS_PER_STEP = {"log-sum-exp-kernel": 0.5, "window-attention": 0.5}


def _mutants_of(name):
    """Of the lines that a student writes, which the starter lacks."""

    def lines_of(text):
        return {line.strip() for line in ast.unparse(ast.parse(cleandoc("\n" + text))).splitlines()}

    def mutate(text):
        written = lines_of(text) - lines_of(mlirlab.exercise(name).starter)
        return [mutant for mutant in python_mutants(text) if written - lines_of(mutant.text)]

    return mutate


def _weights(scores):
    return np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))


def _scores(rng, *shape):
    return rng.normal(rng.choice([-300, 0, 300]), rng.choice([1, 100]), shape).astype(np.float32).astype(float)


def _merges(merge, rng):
    scores, values = _scores(rng, 7, 10), rng.normal(size=(10, 4))
    halves = []
    for half in (slice(3), slice(3, None)):
        top = scores[:, half].max(1, keepdims=True)
        halves += [top, np.exp(scores[:, half] - top).sum(1, keepdims=True), _weights(scores[:, half]) @ values[half]]
    return np.allclose(merge(*map(np.float32, halves)), _weights(scores) @ values, atol=1e-3)


def _lists_blocks(key_blocks, rng):
    n, block, window = map(int, rng.integers(1, [90, 12, 40]))
    sees = np.tri(n) - np.tri(n, k=-window)
    starts = range(0, n, block)
    return all(
        list(key_blocks(i, block, window, n)) == [j for j in starts if sees[i : i + block, j : j + block].any()]
        for i in starts
    )


def _finds_entropy(entropy, rng):
    scores = 10 * _scores(rng, 40)
    logs = scores - np.logaddexp.reduce(scores)
    return np.isclose(entropy(iter(np.array_split(scores, rng.integers(1, 9)))), -np.exp(logs) @ logs, atol=1e-7)


def _sums_rows(kernel, rng):
    n = int(rng.integers(1, 200))
    x, out = np.float32(_scores(rng, 3, n)), np.zeros(3, np.float32)
    kernel(x, out, n, grid=(3,))
    is_one_pass = kernel.cost(x, out, n, grid=(3,)).bytes <= 3 * 4 * (n + 2 * 16)
    return np.allclose(out, x.max(1) - np.log(_weights(np.float64(x)).max(1)), atol=1e-3) and is_one_pass


def _attends(kernel, rng):
    n, window = map(int, rng.integers(1, [150, 40]))
    q, k, v, out = rng.standard_normal((4, n, 16), np.float32)
    programs = -(-n // 16)
    kernel(q, k, v, out, n, window, grid=(programs,))
    expected = [_weights(k[: i + 1][-window:] @ q[i] / 4) @ v[: i + 1][-window:] for i in range(n)]
    blocks = kernel.cost(q, k, v, out, n, window, grid=(programs,)).bytes / 1024 / programs
    return np.allclose(out, expected, atol=1e-4) and blocks <= 2 + 2 * (window / 16 + 3)


def _proof_by(trial, *examples, **constexprs):
    def is_right(exercise, text):
        answer, rng = as_answer(exercise, text), np.random.default_rng(2718)
        if examples:
            answer = entry_of(mlirlab.from_triton(answer, *examples, **constexprs))
        return all(trial(answer, rng) for _ in range(12 if examples else 60))

    return is_right


_POINTER = np.zeros(1, np.float32)
_PROOFS = {
    "merge-halves": _proof_by(_merges),
    "blocks-in-window": _proof_by(_lists_blocks),
    "online-entropy": _proof_by(_finds_entropy),
    "log-sum-exp-kernel": _proof_by(_sums_rows, _POINTER, _POINTER, 0, BLOCK=16),
    "window-attention": _proof_by(_attends, *[_POINTER] * 4, 0, 0, D=16, BLOCK=16),
}
METHODS = {name: (_mutants_of(name), proof) for name, proof in _PROOFS.items()}
