"""GPU kernels. A mutant is right if it agrees with NumPy at other sizes, and costs no more than the task allows."""

import warnings

import numpy as np
from mutants import Mutant, mlir_mutants

import mlirlab
from mlirlab.api.module import entry_of

MISTAKES = {
    "cover-the-matrix": ("scf.if %inside", "scf.if %has_column", "out of bounds"),
    "coalesce-the-loop": ("k * 64 + t", "k * 8 + t", "data race"),
    "race-free-scan": ("      gpu.barrier\n      %own", "      %own", "data race"),
    "sums-without-conflicts": ("r * 33", "r * 32", "FAIL No bank conflicts: for 128 by 32 elements, yours has 3,968"),
    "block-maximum": ("0xFF800000", "0.0", "is 0.0, not -"),
}
SECONDS_PER_STEP = {"block-maximum": 0.5, "sums-without-conflicts": 0.3}


def _mutants_of(name):
    """Of the lines that a student writes, which the starter lacks. Each barrier is also left out."""

    def mutate(text):
        given = {line.strip() for line in mlirlab.exercise(name).starter.splitlines()}
        lines = text.splitlines()
        written = {number for number, line in enumerate(lines) if line.strip() not in given}
        for mutant in mlir_mutants(text):
            if any(lines[number] != mutant.text.split("\n")[number] for number in written):
                yield mutant
        for number, line in enumerate(lines):
            if "gpu.barrier" in line:
                yield Mutant(f"no barrier above {lines[number + 1]}", "\n".join(lines[:number] + lines[number + 1 :]))

    return mutate


def _floats(rng, *shape):
    return rng.normal(rng.choice([-1e6, 0, 9]), 3, shape).astype(np.float32)


def _integers(rng, *shape):
    return rng.integers(-(10**6), 10**6, shape, np.int32)


def _adds_bias(kernel, rng):
    x = _floats(rng, *rng.integers(1, 100, 2))
    bias = _floats(rng, x.shape[1])
    expected = x + bias
    kernel(x, bias)
    return np.array_equal(x, expected)


def _squares(kernel, rng):
    x, out = _floats(rng, 2, rng.integers(1, 3000))
    kernel(x, out)
    return np.array_equal(out, x**2) and kernel.threads(*_floats(rng, 2, 2048)).transactions == 2 * 2048 // 8


def _scans(kernel, rng):
    x = _integers(rng, rng.integers(1, 9), 64)
    expected = np.add.accumulate(x, axis=1)
    kernel(x)
    return np.array_equal(x, expected)


def _sums_rows(kernel, rng):
    x = _integers(rng, rng.integers(1, 100), 32)
    out = _integers(rng, len(x))
    kernel(x, out)
    return np.array_equal(out, np.add.reduce(x, axis=1)) and kernel.threads(x, out).bank_conflicts == 0


def _finds_maxima(kernel, rng):
    """Each column holds the maximum of some row."""
    n = rng.integers(1, 300)
    x, out = _floats(rng, n, n) + 99 * np.eye(n, dtype=np.float32), _floats(rng, n)
    kernel(x, out)
    threads = kernel.threads(_floats(rng, 1, 1096), out[:1])
    is_cheap = threads.transactions <= 2300 / 16 and threads.bank_conflicts == 0 and threads.divergent_branches <= 10
    return np.array_equal(out, x.diagonal()) and is_cheap


def _proof_by(trial):
    def is_right(exercise, text):
        rng = np.random.default_rng(2718)
        with warnings.catch_warnings(action="error", category=mlirlab.MLIRWarning):
            kernel = entry_of(mlirlab.parse(text))
            return all(trial(kernel, rng) for _ in range(5))

    return is_right


_TRIALS = {
    "cover-the-matrix": _adds_bias,
    "coalesce-the-loop": _squares,
    "race-free-scan": _scans,
    "sums-without-conflicts": _sums_rows,
    "block-maximum": _finds_maxima,
}
METHODS = {name: (_mutants_of(name), _proof_by(trial)) for name, trial in _TRIALS.items()}
