"""Tells when another process has used too much, in measures that a busy machine does not change."""

import time
from contextlib import suppress

import psutil

WAIT_FACTOR = 6
"""A budget is processor time. A process may sleep, or wait for its own children, this many times as long."""
_WINDOW_SECONDS = 1.0
_ASLEEP_BELOW = 0.01  # of a processor; even a very busy machine gives more to a process that wants to run


class Budget:
    """It counts from when it is made. Ask it often."""

    def __init__(self, process: psutil.Process, seconds: float, megabytes: int) -> None:
        self._process = process
        self._seconds = seconds
        self._megabytes = megabytes
        self._worked_before, self._bytes_before = _usage(process)
        self._waited = 0.0
        self._window_start = time.monotonic()
        self._worked_before_window = self._worked_before
        self._delegated: float | None = None  # listing the children is slow, so a quick job never does

    def excess(self, place: str = "") -> str | None:
        """How the process has gone over, if it has. `place` is where it is running."""
        worked, held = _usage(self._process)
        if held - self._bytes_before > self._megabytes * 2**20:
            return f"it was stopped for using over {self._megabytes:,} MiB of memory"
        if time.monotonic() - self._window_start > _WINDOW_SECONDS:
            self._end_window(worked)
        if worked - self._worked_before > self._seconds or self._waited > WAIT_FACTOR * self._seconds:
            where = f" in {place}" if place else ""
            return f"it was stopped after {self._seconds:g} s{where}. Is a loop endless?"
        return None

    def _end_window(self, worked: float) -> None:
        delegated = sum(_usage(child)[0] for child in _descendants(self._process))
        if self._delegated is not None and delegated > self._delegated:
            self._waited += delegated - self._delegated
        elif worked - self._worked_before_window < _ASLEEP_BELOW * _WINDOW_SECONDS:
            self._waited += _WINDOW_SECONDS
        self._window_start, self._worked_before_window, self._delegated = time.monotonic(), worked, delegated


def kill_with_children(process: psutil.Process) -> None:
    for doomed in [*_descendants(process), process]:
        with suppress(psutil.Error):
            doomed.kill()


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return list(process.children(recursive=True))
    except psutil.Error:
        return []


def _usage(process: psutil.Process) -> tuple[float, int]:
    """Processor seconds and bytes."""
    try:
        times = process.cpu_times()
        return times.user + times.system, process.memory_info().rss
    except psutil.Error:  # it has ended, and its pipe will say so
        return 0, 0
