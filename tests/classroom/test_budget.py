"""A budget stops what is endless, and not what a busy machine holds up."""

from types import SimpleNamespace

import pytest

from mlirlab.classroom import budget


class Simulated:
    """A process that gets this share of a processor, on a clock that the test advances."""

    def __init__(self, clock, share, children=()):
        self.cpu_times = lambda: SimpleNamespace(user=clock.now * share, system=0)
        self.memory_info = lambda: SimpleNamespace(rss=0)
        self.children = lambda recursive: children


@pytest.mark.parametrize(
    ("share", "childs_share", "stopped_at"),
    [(1, None, 5), (0.02, None, 250), (0, None, 30), (0.001, None, 30), (0, 1, 30), (0, 0.05, 600), (0, 0, 30)],
)
def test_only_work_and_sleep_are_charged(share, childs_share, stopped_at, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    children = [] if childs_share is None else [Simulated(clock, childs_share)]
    watched = budget.Budget(Simulated(clock, share, children), seconds=5, megabytes=100)
    while not watched.excess() and clock.now < 1000:
        clock.now += 0.01
    assert clock.now == pytest.approx(stopped_at, rel=0.06)
