"""Tutorial 18's exercises. Verdicts are checked on an iteration space, and loops by the order of their stores."""

from itertools import combinations, count, permutations, product

import numpy as np
from answers import as_answer, solution
from mutants import mlir_mutants, python_mutants

import mlirlab
from mlirlab.analysis.accesses import trace_accesses
from mlirlab.api.module import definition_of, entry_of

MISTAKES = {
    "may-interchange": (">= zero", "> zero", "gives False, but no target would come before its source"),
    "false-dependence": ("0 to 4", "0 to 8", "%a after the call"),
    "fuse-with-a-shift": ("%products[%i - 1]", "%products[%i]", "%products after the call"),
    "least-skew": ("(di - dj - 1) // di", "-dj // di", "which turns (2, -1) into (2, -1)"),
    "steep-wavefront": ("3 to 25", "3 to 24", "element [8, 8]"),
}


def _keeps_order(distances, order):
    """Sorts two dependent iterations as the new nest would run them."""
    source = (5,) * len(order)
    targets = [tuple(np.add(source, distance)) for distance in distances]
    return all(min(source, target, key=lambda point: [point[loop] for loop in order]) == source for target in targets)


def _judges_rightly(exercise, text):
    answer = as_answer(exercise, text)
    forward = [one for one in product((-3, 0, 1), repeat=3) if next(filter(None, one), 0) >= 0]
    cases = product(combinations(forward, 2), permutations(range(3)))
    return all(answer(distances, order) == _keeps_order(distances, order) for distances, order in cases)


def _skews_least(exercise, text):
    answer = as_answer(exercise, text)
    forward = [(0, 0), (0, 9), *product((1, 2, 3, 11), range(-24, 3))]
    return all(
        answer(distances) == next(factor for factor in count() if all(j + factor * i >= 0 for i, j in distances))
        for distances in combinations(forward, 2)
    )


_SHAPES = {
    "false-dependence": [[(6, 8)]],
    "fuse-with-a-shift": [[(n,)] * 3 for n in (1, 2, 7, 23)],
    "steep-wavefront": [[(9, 10)]],
}


def _observed(text, shapes):
    """What it leaves in random buffers, and every access that it makes."""
    rng = np.random.default_rng(2718)
    buffers = [rng.integers(-(10**6), 10**6, shape, np.int32) for shape in shapes]
    function = entry_of(mlirlab.parse(text))
    touches = trace_accesses(definition_of(function), buffers, None, None, {}).touches
    function(*buffers)
    return [one.tolist() for one in buffers], [(one.op.name, one.positions.tolist()) for one in touches]


def _runs_as_the_model(exercise, text):
    """No mutant adds or removes a loop, so with the same accesses in the same order it has the same dependences."""
    model = solution(exercise.name)
    return all(_observed(text, shapes) == _observed(model, shapes) for shapes in _SHAPES[exercise.name])


METHODS = {
    "may-interchange": (python_mutants, _judges_rightly),
    "least-skew": (python_mutants, _skews_least),
    **dict.fromkeys(_SHAPES, (mlir_mutants, _runs_as_the_model)),
}
SECONDS_PER_STEP = dict.fromkeys(METHODS, 1)
