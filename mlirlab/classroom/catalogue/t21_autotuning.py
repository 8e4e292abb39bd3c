"""Autotuning. Every time here is made up from a seed, so that no grade depends on a clock."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product

import numpy as np

from mlirlab.classroom import Requirement, WritePython
from mlirlab.diagnostics import MLIRError

Answer = Callable[..., object]
Point = tuple[int, ...]


# A space.


def _objection(tile: Point, m: int, n: int, lanes: int, registers: int) -> str | None:
    rows, columns = tile
    if min(tile) < 1 or m % rows or n % columns:
        return f"does not divide {m} by {n}"
    if columns % lanes:
        return f"has rows that are not whole vectors of {lanes}"
    needed = (rows + 1) * (columns // lanes) + 1
    return f"needs {needed} registers" if needed > registers else None


def _lists_the_space(tiles: Answer, rng: np.random.Generator) -> str | None:
    machines = [(4, 3), (4, 8), (8, 16), (4, 32), (16, 32), (1, 9)]
    for (m, n), machine in product([(1, 4), (2, 8), (6, 16), (7, 20), (30, 120), (48, 96)], machines):
        problem = (m, n, *machine)
        call, found = f"`tiles{problem}`", tiles(*problem)
        if not isinstance(found, Iterable):
            return f"{call} gives {found!r}, not a list"
        counts = Counter(map(tuple, found))
        for tile, count in counts.items():
            if objection := "is listed twice" if count > 1 else _objection(tile, *problem):
                return f"in {call}, {tile} {objection}"
        for tile in product(range(1, m + 1), range(1, n + 1)):
            if tile not in counts and not _objection(tile, *problem):
                return f"{call} leaves out {tile}"
    return None


# A model.


def _simulated_fetches(lengths: Point, sizes: Point) -> dict[str, int]:
    cuts = [
        [range(length)[start : start + size] for start in range(0, length, size)]
        for length, size in zip(lengths, sizes)
    ]
    held: dict[str, tuple[range, range]] = {}
    fetched = dict.fromkeys("abc", 0)
    for i, j, k in product(*cuts):
        for name, tile in {"a": (i, k), "b": (k, j), "c": (i, j)}.items():
            if held.get(name) != tile:
                held[name] = tile
                fetched[name] += len(tile[0]) * len(tile[1])
    return fetched


def _miscount(fetches: Answer, lengths: Point, sizes: Point, fetched: Mapping[str, int]) -> str | None:
    found = fetches(*lengths, *sizes)
    if found == sum(fetched.values()):
        return None
    parts = ", ".join(f"{count:,} of `{name}`" for name, count in fetched.items())
    return f"`fetches{(*lengths, *sizes)}` gives {found!r}, but the machine fetches {sum(fetched.values()):,}: {parts}"


def _counts_fetches(sizes_for: Callable[[int], Iterable[int]], fetches: Answer, rng: np.random.Generator) -> str | None:
    for lengths in [(4, 4, 4), (4, 6, 12), (12, 9, 6)]:
        for sizes in product(*map(sizes_for, lengths)):
            if fault := _miscount(fetches, lengths, sizes, _simulated_fetches(lengths, sizes)):
                return fault
    return None


def _proper_divisors(length: int) -> list[int]:
    return [size for size in range(length - 1, 0, -1) if length % size == 0]


def _counts_large_fetches(fetches: Answer, rng: np.random.Generator) -> str | None:
    """The tiles are too many to simulate."""
    i, j, k = map(int, rng.integers(10_000, 20_000, 3))
    m, n, depth = 2 * i, 3 * j, 5 * k
    return _miscount(fetches, (m, n, depth), (2, 3, 5), {"a": m * depth * j, "b": depth * n * i, "c": m * n})


# Searches.


class _Clock:
    """The `measure` that a search is given. `time_of(candidate, how often it has been measured before)`."""

    def __init__(self, candidates: Iterable[Point], time_of: Callable[[Point, int], float], budget: int) -> None:
        self._candidates, self._time_of, self._budget = set(candidates), time_of, budget
        self.counts: Counter[Point] = Counter()

    def knows(self, candidate: object) -> bool:
        return isinstance(candidate, tuple) and candidate in self._candidates

    def __call__(self, candidate: Point) -> float:
        if not self.knows(candidate):
            raise MLIRError(f"measure takes one of the candidates, which are tuples, and was given {candidate!r}")
        self.counts[candidate] += 1
        if self.counts.total() > self._budget:
            repeats = self.counts.total() - len(self.counts)
            raise MLIRError(f"it calls measure more than {self._budget} times; {repeats} of the calls were repeats")
        return self._time_of(candidate, self.counts[candidate] - 1)


def _misjudged(found: object, times: Mapping[Point, float], clock: _Clock) -> str | None:
    best = min(times, key=times.__getitem__)
    if not (isinstance(found, tuple) and clock.knows(found)):
        return f"it returns {found!r}, which is not one of the candidates"
    if found == best:
        return None
    return (
        f"it returns {found}, which really takes {times[found]:.1f}, but {best} takes {times[best]:.1f}. "
        f"Of its {clock.counts.total()} measurements, {clock.counts[best]} were of that one"
    )


def _noisy_race(fastest: Answer, rng: np.random.Generator, is_unlucky: bool) -> str | None:
    candidates: list[Point] = list(product((1, 2, 4, 6, 8), range(8, 72, 8)))
    spread = 1.1 if is_unlucky else 1.5
    sorted_times = [100, *rng.uniform(101, 100 * spread, 9), *rng.uniform(300, 900, 30)]
    scale, places = rng.uniform(0.1, 10), rng.permutation(len(candidates))
    times = {candidates[place]: float(scale * time) for place, time in zip(places, sorted_times)}
    delays = {candidate: rng.permutation([1, *rng.uniform(1, 1.3, 2)]) for candidate in candidates}
    if is_unlucky:  # the best looks the worst of the ten, on two runs in three
        delays[candidates[places[0]]] = rng.permutation([1, 1.5, 1.5])
    clock = _Clock(candidates, lambda candidate, run: times[candidate] * float(delays[candidate][run % 3]), 60)
    return _misjudged(fastest(list(candidates), clock), times, clock)


def _wins_races(is_unlucky: bool, fastest: Answer, rng: np.random.Generator) -> str | None:
    return next(filter(None, (_noisy_race(fastest, rng, is_unlucky) for _ in range(20))), None)


_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
_VALLEY = 4  # how many steps it reaches from the best, along each parameter


def _guided_search(search: Answer, rng: np.random.Generator, error: int) -> str | None:
    space = [list(_SIZES[start : start + length]) for start, length in ((0, 12), (2, 11), (1, 13))]
    shape = np.array(list(map(len, space)))
    best = rng.integers(shape)
    guess = np.clip(best + rng.choice([-error, error, error // 2], 3), 0, shape - 1)
    steps = np.indices(tuple(shape)).reshape(3, -1).T
    away = np.abs(steps - best)
    in_valley = 100 + away @ rng.uniform(2, 9, 3)
    real = np.where(away.max(axis=1) <= _VALLEY, in_valley, rng.uniform(250, 900, len(steps)))
    times = dict(zip(product(*space), real.tolist()))
    scores = dict(zip(product(*space), (1 + np.square(steps - guess).sum(axis=1)).tolist()))
    clock = _Clock(times, lambda candidate, _: times[candidate], 55)
    return _misjudged(search(space, scores.__getitem__, clock), times, clock)


def _finds_the_best(error: int, search: Answer, rng: np.random.Generator) -> str | None:
    return next(filter(None, (_guided_search(search, rng, error) for _ in range(12))), None)


EXERCISES = [
    WritePython(
        "register-space",
        title="Only what can win",
        difficulty="easy",
        task="The cheapest candidate is one that is never tried. List each `(rows, columns)` that is worth trying for "
        "a result of `m` by `n`, once and in any order. The tile must divide the result. Each of its rows must be a "
        "whole number of vectors of `lanes` floats. And it must not spill: its accumulators, one row of `b` and one "
        "more vector for `a` must together fit in `registers` vectors.",
        starter="""
            def tiles(m, n, lanes, registers):
                return [(rows, columns) for rows in range(1, m + 1) for columns in range(1, n + 1)]""",
        requirements=[Requirement("Lists those tiles and no others", _lists_the_space)],
        hints=[
            "Add a condition for each rule. `m % rows == 0` says that `rows` divides `m`.",
            "A row takes `columns // lanes` registers. With vectors of 8, a tile of 6 by 16 needs 12 + 2 + 1.",
        ],
    ),
    WritePython(
        "noisy-clock",
        title="Beat the noise",
        difficulty="medium",
        task="Return the fastest of 40 `candidates`, with at most 60 calls of `measure(candidate)`. A measurement is "
        "never too low, but may be up to 50% too high. Of any three successive ones of the same candidate, one is "
        "exact. Ten candidates are close to each other, and the rest take at least twice as long as any of those.",
        starter="""
            def fastest(candidates, measure):
                return min(candidates, key=measure)""",
        requirements=[
            Requirement("Finds the fastest", partial(_wins_races, False)),
            Requirement("Finds it when it is unlucky", partial(_wins_races, True)),
        ],
        hints=[
            "Three measurements of each would take 120. Which candidates can you rule out after one?",
            "The first measurement counts as one of the three. Which of the three is the exact one?",
        ],
    ),
    WritePython(
        "count-the-fetches",
        title="A model of your own",
        difficulty="medium",
        task="An accelerator has no cache, but room for one tile each of `a`, `b` and `c`. It does "
        "`c[i, j] += a[i, k] * b[k, j]`, whose loops have the lengths `m`, `n` and `k`, in tiles of `rows`, `columns` "
        "and `depth`. The loops over tiles are in that order, with `k` innermost. At each step it fetches each of the "
        "three tiles, unless it is the one that it holds already. The last tile of a loop may be smaller. Return how "
        "many numbers it fetches in all. Use a formula: there may be trillions of steps.",
        starter="""
            def fetches(m, n, k, rows, columns, depth):
                return m * k + k * n + m * n""",
        requirements=[
            Requirement("Is right where the tiles divide", partial(_counts_fetches, _proper_divisors)),
            Requirement("Is right where they do not", partial(_counts_fetches, lambda length: (length - 1, 3))),
            Requirement("Is right where a loop is one tile", partial(_counts_fetches, lambda length: (2, length, 50))),
            Requirement("Needs no loop over the tiles", _counts_large_fetches),
        ],
        hints=[
            "Ask how often the *whole* of each matrix is fetched. `a` is needed again for each column of tiles.",
            "If `k` is a single tile, which tile stays while `j` moves on? And if `j` is a single tile as well?",
        ],
    ),
    WritePython(
        "guided-search",
        title="A model, and then a climb",
        difficulty="hard",
        task="`space` is three lists of rising values, and a candidate is a tuple with one value from each: 1,716 in "
        "all. Return the fastest, with at most 55 calls of `measure(candidate)`. That is exact, but every call counts, "
        "even a repeated one. `model(candidate)` is a free estimate. Its favourite is at most 3 steps from the "
        "fastest along each list. Up to 4 steps from the fastest along each list, every step towards it gains time. "
        "Further out, the landscape is full of local optima.",
        starter="""
            from itertools import product


            def search(space, model, measure):
                return min(sorted(product(*space), key=model)[:55], key=measure)""",
        requirements=[
            Requirement("Finds the fastest where the model is nearly right", partial(_finds_the_best, 1)),
            Requirement("Finds it where the model is further off", partial(_finds_the_best, 3)),
        ],
        hints=[
            "343 candidates are within 3 steps of the model's favourite: too many to time. Climb from there instead.",
            "A step changes one value to the next in its list. Mind the ends of the lists.",
            "Nine moves with six neighbours each are too many. Keep every time in a dict, and measure nothing twice.",
        ],
    ),
]
