"""Tutorial 20's exercises: each task's own words, by running the scheduled program and searching its text."""

import re
from fractions import Fraction
from itertools import product
from math import ceil

import numpy as np
from mutants import python_mutants

from lessons.schedules import computes, counted_misses, runs, schedule_mutants, scheduled

MISTAKES = {
    "headroom": ("seconds / moving", "seconds / (moving + computing)", "not ('memory', "),
    "order-four-loops": ("[0, 3, 2, 1]", "[0, 3, 1, 2]", "jumps from row to row of %w"),
    "another-processor": ("[8, 12, 1]", "[16, 8, 1]", "yours: 35"),
    "independent-sums": ("[64]", "[32]", "carry 32 sums"),
    "pack-a-panel": ("nofold=[0, 1, 0]", "nofold=[0, 0, 0]", "reads %b where it lies"),
}


def _gives_headroom(exercise, text):
    """At the ridge, either word is right."""
    variables = {}
    exec(text, variables)
    for flops, moved, seconds, peak, bandwidth in product(map(Fraction, (1, 3, 40)), repeat=5):
        roofs = {"compute": peak, "memory": flops / moved * bandwidth}
        word, factor = variables["headroom"](flops, moved, seconds, peak, bandwidth)
        if roofs.get(word) != min(roofs.values()) or factor * flops / seconds != roofs[word]:
            return False
    return True


def _orders_the_loops(module):
    pixels = re.search(r"\(d0, d1, d2, d3\) -> \(d\d, d\d, d3\)", str(module))
    is_right = computes(module, lambda x, w, y: y + np.einsum("nki,jk->nji", x, w))
    return bool(pixels) and is_right and counted_misses(module, 1024) <= 120


def _moves(module):
    """The shapes of the vectors that a run reads, and of those that it writes; and the bytes of each packed copy."""
    read, written, copies = [], [], []
    for op, _, result in runs(module):
        if op.name == "vector.transfer_read":
            sizes = zip(op.vector_type.shape, op.permutation_map.plain_dims)
            read.append(tuple(size for size, axis in sizes if axis is not None))
        elif op.name == "vector.transfer_write":
            written.append(op.vector_type.shape)
        elif op.name == "tensor.pad":
            copies.append(result.nbytes)
    return read, written, copies


def _is_micro_kernel(module, fits, most_bytes):
    read, written, copies = _moves(module)
    moved = 4 * sum(map(np.prod, read + written)) + 2 * sum(copies)
    is_shaped = all(fits(*shape) for shape in written) and all(shape in written or 1 in shape for shape in read)
    is_right = computes(module, lambda a, b, c: a @ b + c)
    return "linalg." not in str(module) and is_shaped and moved <= most_bytes and is_right


def _suits_a_phone(module):
    return _is_micro_kernel(module, lambda rows, columns: rows * ceil(columns / 4) + ceil(columns / 4) < 32, 4992)


def _packs(module):
    *_, copies = _moves(module)
    is_packed = sum(copies) >= 32 * 16 * 4 and max(copies) <= 512
    return is_packed and _is_micro_kernel(module, lambda *shape: shape == (4, 8), 13_000)


def _hides_latency(module):
    loops = re.findall(r"(?s)scf\.for .*? -> \((.*?)\) \{(.*?)scf\.yield", str(module))
    is_shaped = len(loops) == 1 and "vector<64xf32>" in loops[0][0] and "write" not in loops[0][1]
    return "linalg." not in str(module) and is_shaped and computes(module, lambda x, y, start: x @ y + start)


_TASKS = {
    "order-four-loops": _orders_the_loops,
    "another-processor": _suits_a_phone,
    "independent-sums": _hides_latency,
    "pack-a-panel": _packs,
}


def _is_right(exercise, text):
    return _TASKS[exercise.name](scheduled(exercise, text))


METHODS = dict.fromkeys(_TASKS, (schedule_mutants, _is_right)) | {"headroom": (python_mutants, _gives_headroom)}
SECONDS_PER_STEP = dict.fromkeys(_TASKS, 2)  # a schedule always ends
