"""The functions that the tracer builds from simpler ones, against NumPy itself."""

import copy

import numpy as np
import pytest
from test_tracing import assert_same

from mlirlab import from_numpy

# Each is called with a 4x6 matrix and a vector of 6.
CALLS = [
    lambda x, v: [np.flipud(x), np.fliplr(x), *np.vsplit(x, 2), *np.hsplit(x, [1]), *np.hsplit(v, 3)],
    lambda x, v: [np.dstack([x, x]), np.dstack([v, v]), np.column_stack([v, x.T, np.ones(6)])],
    lambda x, v: [np.rot90(x.reshape(2, 3, 4), k, axes) for k in range(-1, 3) for axes in [(0, 1), (2, 0)]],
    lambda x, v: [np.delete(x, 1, 1), np.delete(x, [0, -1]), np.delete(x, slice(2), axis=0)],
    lambda x, v: [np.diag(each, k) for each in (x, v) for k in (-2, 0, 1)],
    lambda x, v: [*np.meshgrid(v, x[:, 0], np.arange(2)), *np.meshgrid(v, x[:, 0], indexing="ij")],
    lambda x, v: [np.apply_along_axis(f, 1, x.reshape(2, 3, 4)) for f in (np.sum, np.diag, np.cumsum)],
    lambda x, v: [np.select([x > 3, x > 1], [x, v]), np.select([v > 2], [1], 0.5)],
    lambda x, v: [np.isclose(x, v), np.isclose(x, 3, atol=1), np.isclose(2, v), np.allclose(x, x)],
    lambda x, v: [np.ptp(x, 1), np.median(x), np.median(x[:3], 0), np.median(x, axis=-1, keepdims=True)],
    lambda x, v: [np.average(x, 1, v), np.average(x.T, 0, v, keepdims=True), np.average(x, weights=x), np.average(x)],
    lambda x, v: [np.cov(x), np.cov(x, rowvar=False, bias=True), np.cov(v, ddof=2)],
    lambda x, v: [*np.gradient(x), *np.gradient(x, 0.5, 2), np.gradient(x, 0.1, axis=1), np.gradient(v[:2])],
    lambda x, v: [np.vdot(x, x), np.inner(x, v), np.inner(x, x), np.linalg.multi_dot([x.T, x, v])],
    lambda x, v: [np.linalg.matrix_power(x[:, :4], n) for n in (1, 2, 5)],
    lambda x, v: [np.kron(x, v), np.kron(np.eye(2), x), np.cross(x[:, :3], v[3:])],
    lambda x, v: [
        function(x[0, :first], v[:second], mode)
        for function in (np.convolve, np.correlate)
        for mode in ("full", "same", "valid")
        for first, second in [(6, 3), (5, 4), (4, 4), (2, 5), (3, 6), (4, 6)]
    ],
    lambda x, v: [np.linalg.norm(x, order, 1) for order in (0, 1, 2, 3, np.inf, -np.inf)] + [np.linalg.norm(x, "fro")],
    lambda x, v: [x.reshape(3, 8, order="F"), x.ravel("F"), x.flatten("F"), np.pad(x, 1, constant_values=(2, 2))],
    lambda x, v: [np.hypot(x, v), np.deg2rad(x), np.degrees(x), np.heaviside(x - 2, v)],
    lambda x, v: [copy.deepcopy({"x": x})["x"], x.nbytes, x.itemsize, bool(f"{x.sum():.3f}")],
]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("call", CALLS, ids=range(len(CALLS)))
def test_against_numpy(call, dtype):
    rng = np.random.default_rng(0)
    x, v = rng.integers(-2, 7, (4, 6)).astype(dtype), rng.integers(1, 6, 6).astype(dtype)
    for found, expected in zip(from_numpy(call, x, v).main(x, v), call(x, v), strict=True):
        assert_same(found, expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_infinities_and_nans():
    def call(v):
        pairs = [function(v[:, None], v) for function in (np.hypot, np.heaviside, np.isclose)]
        return [*pairs, np.nan_to_num(v), np.nan_to_num(v, nan=1, neginf=-9), np.median(v), np.diag(v)]

    v = np.array([-np.inf, -2.5, 0, 1e30, np.inf, np.nan], np.float32)
    for found, expected in zip(from_numpy(call, v).main(v), call(v), strict=True):
        assert_same(found, expected)
