"""Timing and memory, as ratios."""

import gc
import time
import tracemalloc
from typing import NamedTuple

ROUNDS, SECONDS = 9, 4


class Row(NamedTuple):
    work: str
    ours: float
    baseline: float
    target: float
    unit: str = "ms"

    @property
    def ratio(self):
        return self.ours / self.baseline

    def __str__(self):
        verdict = "" if self.ratio <= self.target else "  MISSED"
        amounts = f"{self.ours:10.2f} {self.baseline:10.2f} {self.unit:3}"
        return f"{self.work:58}{amounts}{self.ratio:8.3f}x  (at most {self.target:.3g}){verdict}"


def seconds_of(function):
    gc.collect()
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def race(work, ours, baseline, target):
    return best_of(work, lambda: seconds_of(ours), lambda: seconds_of(baseline), target)


def best_of(work, time_ours, time_baseline, target):
    """The best time of each. They take turns, so that a busy moment slows both."""
    best, deadline = [float("inf")] * 2, time.perf_counter() + SECONDS
    for round in range(ROUNDS):
        best = [min(best[0], time_ours()), min(best[1], time_baseline())]
        if round >= 2 and time.perf_counter() > deadline:
            break
    return Row(work, best[0] * 1e3, best[1] * 1e3, target)


def peak_megabytes(function):
    gc.collect()
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
