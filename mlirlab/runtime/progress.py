"""Tells how far a run has come by looking at its stack from another thread, so that the run itself pays nothing."""

import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from mlirlab.ir import Function
from mlirlab.runtime.compile import NAMES, OPS_BY_LINE

QUIET_SECONDS = 2.0
INTERVAL = 0.5


class Progress(NamedTuple):
    seconds: float
    place: str
    share: float | None  # of the grid or the outermost loop, where that has a known end

    def __str__(self) -> str:
        return f"running for {self.seconds:.0f} s: {self.place}"


class Watcher(threading.Thread):
    """Reports on any long run of the thread that made it, and reports None once that run is over."""

    def __init__(self, report: Callable[[Progress | None], None]) -> None:
        super().__init__(daemon=True)
        self._report, self._watched, self._done = report, threading.get_ident(), threading.Event()

    def stop(self) -> None:
        self._done.set()
        self.join()

    def run(self) -> None:
        current, began, is_showing = None, 0.0, False
        while not self._done.wait(INTERVAL):
            frames = _generated_frames(sys._current_frames().get(self._watched))
            run = frames[0].f_locals.get("run") if frames else None
            if run is not current:
                current, began = run, time.monotonic() - INTERVAL
            if run and time.monotonic() - began >= QUIET_SECONDS:
                self._report(Progress(time.monotonic() - began, *_place(run, frames)))
                is_showing = True
            elif is_showing:
                self._report(None)
                is_showing = False
        if is_showing:
            self._report(None)


def _generated_frames(frame: FrameType | None) -> list[FrameType]:
    """Outermost first."""
    frames = []
    while frame:
        if frame.f_code.co_filename == "<mlirlab>":
            frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def _place(run: Any, frames: list[FrameType]) -> tuple[str, float | None]:
    if run.grid != (1, 1, 1):
        (x, y, z), (_, height, depth) = run.program_id, run.grid
        done, total = (x * height + y) * depth + z, run.grid[0] * height * depth
        return f"program {done + 1:,} of {total:,}", done / total
    ops = [frame.f_globals[OPS_BY_LINE][(frame.f_lineno or 1) - 1] for frame in frames]
    depth = next((k for k, op in enumerate(ops) if op.regions and not isinstance(op, Function)), len(ops) - 1)
    op = ops[depth]
    place = f"{op.name} at line {op.location.line}" if op.location else op.name
    names = frames[depth].f_globals[NAMES]
    held: dict[str, Any] = {}
    for frame in frames[: depth + 2]:
        held |= frame.f_locals if frame.f_globals[NAMES] is names else {}
    try:
        now, lower, upper = (int(held[names[value]]) for value in (op.induction_variable, op.lower, op.upper))
    except (AttributeError, KeyError, TypeError):  # not a counted loop, or caught between two iterations
        return place, None
    return f"{place}, counting up to {upper:,}, now at {now:,}", (now - lower) / max(upper - lower, 1)
