"""Tutorial 21's exercises: each task's own words, on other sizes and on the worst landscapes that it allows."""

from itertools import product

import numpy as np
from answers import as_answer
from mutants import python_mutants

MISTAKES = {
    "register-space": ("< registers", "<= registers", "needs 4 registers"),
    "noisy-clock": ("min(first[one], measure(one), measure(one))", "measure(one) + measure(one)", "really takes"),
    "count-the-fetches": (" or columns < n", "", "FAIL Is right where a loop is one tile"),
    "guided-search": ("cache(measure)", "measure", "of the calls were repeats"),
}


def _lists_the_space(tiles):
    for m, n, lanes, registers in product((1, 5, 12), (2, 9, 24), (1, 2, 3), (2, 7, 10, 13, 40)):
        wanted = [
            (rows, vectors * lanes)
            for rows, vectors in product(range(1, 13), range(1, 25))
            if m % rows == n % (vectors * lanes) == 0 and rows * vectors + vectors + 1 <= registers
        ]
        if sorted(tiles(m, n, lanes, registers)) != wanted:
            return False
    return True


def _beats_the_noise(fastest):
    """The best is exact on one run, and its rivals always are."""
    for best, exact_run in product(range(40), range(3)):
        calls = []

        def measure(candidate, best=best, exact_run=exact_run, calls=calls):
            calls.append(candidate)
            rank = (candidate - best) % 40
            is_delayed = rank == 0 and (calls.count(candidate) - 1) % 3 != exact_run
            return (100 + rank if rank < 10 else 220) * (1.5 if is_delayed else 1)

        if fastest(list(range(40)), measure) != best or len(calls) > 60:
            return False
    return True


def _counts_the_fetches(fetches):
    """An element is fetched at each step at which it is needed, and was not needed at the step before."""
    for lengths, sizes in product([(1, 1, 1), (3, 5, 4), (5, 2, 3)], product((1, 2, 3, 4, 5), repeat=3)):
        tile_of = np.indices(lengths) // np.reshape(sizes, (3, 1, 1, 1))
        before, total = set(), 0
        for tile in np.unique(tile_of.reshape(3, -1), axis=1).T:
            points = np.argwhere((tile == tile_of.T).all(axis=-1).T).tolist()
            needed = {one for i, j, k in points for one in (("a", i, k), ("b", k, j), ("c", i, j))}
            before, total = needed, total + len(needed - before)
        if fetches(*lengths, *sizes) != total:
            return False
    return True


def _climbs(search):
    space = [list(range(10, 19))] * 3
    for best, offset in product([(14, 14, 14), (10, 18, 11)], product((-3, 0, 3), repeat=3)):
        guess, calls = np.clip(np.add(best, offset), 10, 18).tolist(), []

        def steps(one, other):
            return sum(abs(x - y) for x, y in zip(one, other, strict=True))

        def measure(candidate, best=best, calls=calls):
            calls.append(candidate)
            return steps(candidate, best)

        if search(space, lambda candidate, guess=guess: steps(candidate, guess), measure) != best or len(calls) > 55:
            return False
    return True


_TASKS = {
    "register-space": _lists_the_space,
    "noisy-clock": _beats_the_noise,
    "count-the-fetches": _counts_the_fetches,
    "guided-search": _climbs,
}


def _is_right(exercise, text):
    return _TASKS[exercise.name](as_answer(exercise, text))


METHODS = dict.fromkeys(_TASKS, (python_mutants, _is_right))
SECONDS_PER_STEP = {"guided-search": 0.4}
