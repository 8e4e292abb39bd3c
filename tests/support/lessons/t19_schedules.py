"""Tutorial 19's exercises: each task's own words, by running the scheduled program and searching its text."""

import re
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lessons.schedules import computes, counted_flops, counted_misses, runs, schedule_mutants, scheduled

MISTAKES = {
    "the-middle-matmul": ("for(middle", "for(last", "FAIL The last matmul stays whole"),
    "stale-handles": ("unroll(columns", "unroll(j", "in loops with steps"),
    "fuse-for-free": ("[0, 0, 8]", "[0, 16, 8]", "yours: 67,584"),
    "eight-lanes": ("s.peel(columns)", "", "FAIL No `linalg.*`"),
    "blur-in-tiles": ("[16, 8]", "[8, 16]", "yours: 76,800"),
}


def _tiles_the_middle(module):
    whole = [rf"matmul ins\(.* : tensor<8x{k}xf32>, tensor<{k}x{n}xf32>\)" for k, n in ((8, 32), (32, 8))]
    return (
        all(re.search(rf"(?m)^    %\w+ = linalg\.{matmul}", str(module)) for matmul in whole)
        and computes(module, lambda x, a, b, c, bias, more, out: ((x @ a + bias) @ b + more) @ c + out)
        and counted_misses(module, 2048) <= 300
    )


def _tiles_twice(module):
    steps = re.findall(r"step %c(\d+)", str(module))
    results = re.findall(r"linalg\.matmul .* -> (.*)", str(module))
    is_shaped = steps[:3] == ["16", "16", "4"] and results == ["tensor<4x8xf32>"] * 2
    return is_shaped and computes(module, lambda a, b, c: a @ b + c)


def _fuses_for_free(module):
    is_cheap = counted_flops(module) <= 66_560 and counted_misses(module, 6144) <= 260
    return is_cheap and computes(module, lambda x, w, out: np.exp(x) @ w + out)


def _uses_eight_lanes(module):
    sizes = [prod(map(int, shape.split("x"))) for shape in re.findall(r"vector<([\dx]+)xf32>", str(module))]
    names = [op.name for op, *_ in runs(module)]
    pieces = names.count("math.tanh")
    moves = names.count("vector.transfer_read"), names.count("vector.transfer_write")
    is_shaped = "linalg." not in str(module) and max(sizes) <= 8 and pieces <= 20 and moves == (2 * pieces, pieces)
    return is_shaped and computes(module, lambda x, b, out: np.tanh(x + b))


def _blur(x, across, down, out):
    return sliding_window_view(sliding_window_view(x, 5, axis=1) @ across[0], 5, axis=0) @ down[:, 0] + out


def _blurs_in_tiles(module):
    return counted_flops(module) <= 70_400 and counted_misses(module, 4096) <= 520 and computes(module, _blur)


_TASKS = {
    "the-middle-matmul": _tiles_the_middle,
    "stale-handles": _tiles_twice,
    "fuse-for-free": _fuses_for_free,
    "eight-lanes": _uses_eight_lanes,
    "blur-in-tiles": _blurs_in_tiles,
}


def _is_right(exercise, text):
    return _TASKS[exercise.name](scheduled(exercise, text))


METHODS = dict.fromkeys(_TASKS, (schedule_mutants, _is_right))
SECONDS_PER_STEP = dict.fromkeys(_TASKS, 2)  # a schedule always ends
