"""Running programs, against the NumPy that one would write by hand."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import mlirlab
from benchmarks import gpu_kernels, programs
from benchmarks.measure import race
from benchmarks.programs import function, generic, tensor

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.standard_normal(shape, np.float32)


def checked_race(work, ours, baseline, target):
    np.testing.assert_allclose(ours(), baseline(), rtol=1e-3, atol=1e-3)
    return race(work, ours, baseline, target)


def matmul(lhs, rhs, out):
    sizes = {"i": 512, "j": 480, "k": 544}
    a, b, c = (floats(*(sizes[loop] for loop in at)) for at in (lhs, rhs, out))
    f = mlirlab.parse(programs.matmul(sizes, lhs, rhs, out)).f
    left, right = a if lhs == "ik" else a.T, b if rhs == "kj" else b.T
    left, right = (left, right) if out == "ij" else (right.T, left.T)
    return checked_race(f"matmul as a generic, {lhs},{rhs}->{out}", lambda: f(a, b, c), lambda: c + left @ right, 1.3)


def elementwise():
    type, (a, b) = tensor(2000, 2000), floats(2, 2000, 2000)
    steps = [
        "mulf %x0, %x1",
        "addf %t0, %x0",
        "subf %t1, %x1",
        "mulf %t2, %t0",
        "addf %t3, %x1",
        "mulf %t4, %x0",
        "subf %t5, %t1",
    ]
    body = [*(f"%t{k} = arith.{step}" for k, step in enumerate(steps)), "%y = arith.addf %t6, %x1"]
    text = f"%e = tensor.empty() : {type}\n" + generic("ij", dict.fromkeys(("%a", "%b", "%e"), ("ij", type)), body)
    f = mlirlab.parse(function({"a": type, "b": type}, type, text)).f

    def expression():
        product = a * b
        total = product + a
        return ((total - b) * product + b) * a - total + b

    return checked_race("elementwise generic of 8 ops, 4M elements", lambda: f(a, b), expression, 0.8)


def convolution(layout):
    last = layout == "nhwc_hwcf"
    shapes = (
        [(4, 50, 50, 24), (3, 3, 24, 48), (4, 48, 48, 48)]
        if last
        else [(4, 24, 50, 50), (48, 24, 3, 3), (4, 48, 48, 48)]
    )
    (x, w, c), types = (floats(*shape) for shape in shapes), [tensor(*shape) for shape in shapes]
    text = f"%r = linalg.conv_2d_{layout} ins(%x, %w : {types[0]}, {types[1]}) outs(%c : {types[2]}) -> {types[2]}"
    f = mlirlab.parse(function(dict(zip("xwc", types)), types[2], text)).f

    def by_windows():
        if last:
            return c + np.tensordot(sliding_window_view(x, (3, 3), (1, 2)), w, ((4, 5, 3), (0, 1, 2)))
        return c + np.tensordot(sliding_window_view(x, (3, 3), (2, 3)), w, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)

    return checked_race(f"3x3 convolution, {layout}", lambda: f(x, w, c), by_windows, 1.5)


def tiles():
    (a, b), f = floats(2, 1536, 1536), mlirlab.parse(programs.tiles(1536, 32)).f

    def in_place():
        out = b.copy()
        for i in range(0, 1536, 32):
            for j in range(0, 1536, 32):
                out[i : i + 32, j : j + 32] = a[i : i + 32, j : j + 32] + out[i : i + 32, j : j + 32]
        return out

    return checked_race("32x32 tiles over 1536x1536", lambda: f(a, b), in_place, 3)


def recurrence():
    f = mlirlab.parse(programs.RECURRENCE).f

    def loop(a=0.5, b=1.25):
        x = b
        for _ in range(100_000):
            x = x * a + b
        return x

    return checked_race("scalar recurrence, 100,000 trips", lambda: f(100_000, 0.5, 1.25), loop, 12)


def matmul_loops(order, dialect, size=160):
    (a, b), f = floats(2, size, size), mlirlab.parse(programs.matmul_loops(size, order, dialect)).f

    def ours():
        c = np.zeros_like(a)
        f(a, b, c)
        return c

    def rank_one_updates():
        c = np.zeros_like(a)
        for k in range(size):
            c += np.outer(a[:, k], b[k])
        return c

    return checked_race(f"matmul as {dialect}.for loops, {order}, {size} cubed", ours, rank_one_updates, 3)


def lowered_matmul(size=100):
    (a, b), lowered = floats(2, size, size), mlirlab.parse(programs.matmul_loops(size, "ijk", "scf")).apply("to-llvm")

    def ours():
        c = np.zeros_like(a)
        lowered.f(a, b, c)
        return c

    def rank_one_updates():
        return sum(np.outer(a[:, k], b[k]) for k in range(size))

    return checked_race(f"matmul in the llvm dialect, {size} cubed", ours, rank_one_updates, 3)


def layer_norm():
    kernel = mlirlab.load(Path(__file__).with_name("layer_norm.mlir")).layer_norm_kernel
    x, (gain, bias), (mean, rstd) = floats(1000, 1000), floats(2, 1000), floats(2, 1000)

    def ours():
        y = np.empty_like(x)
        kernel(x, y, gain, bias, mean, rstd, 1000, 1000, 1e-5, grid=(1000,))
        return y

    def with_numpy():
        centred = x - x.mean(axis=1, keepdims=True)
        return centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5) * gain + bias

    return checked_race("Triton layer norm, 1000x1000", ours, with_numpy, 25)


def gpu_matmul(size=256):
    a, b = floats(2, size, size)
    f = mlirlab.parse(gpu_kernels.matmul(size, size, size, tile=16)).f

    def ours():
        c = np.zeros_like(a)
        f(a, b, c)
        return c

    def rank_1_updates():
        c = np.zeros_like(a)
        for k in range(size):
            c += a[:, k, None] * b[k]
        return c

    return checked_race(f"GPU matmul through shared memory, {size} cubed", ours, rank_1_updates, 100)


def rows(options):
    for layout in ("ik kj ij", "ki kj ij", "ik jk ij", "ki jk ji"):
        yield matmul(*layout.split())
    yield elementwise()
    yield from map(convolution, ("nhwc_hwcf", "nchw_fchw"))
    yield tiles()
    yield recurrence()
    for order, dialect in (("ijk", "affine"), ("ikj", "affine"), ("ijk", "scf"), ("kji", "scf")):
        yield matmul_loops(order, dialect)
    for size in (100, 256, 500):
        yield matmul_loops("ijk", "affine", size)
    yield lowered_matmul()
    yield layer_norm()
    yield gpu_matmul()
