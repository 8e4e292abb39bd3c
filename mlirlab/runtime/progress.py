"""Tells how far a run has come by looking at its stack from another thread, so that the run itself pays nothing."""

import math
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import NamedTuple

import numpy as np

from mlirlab.ir import Function, LoopLike, Value
from mlirlab.runtime.compile import CompiledRegion
from mlirlab.runtime.run import Run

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
            run = frames[0][1].f_locals.get("run") if frames else None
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


def _generated_frames(frame: FrameType | None) -> list[tuple[CompiledRegion, FrameType]]:
    """Outermost first."""
    frames = []
    while frame:
        if code := CompiledRegion.running_in(frame):
            frames.append((code, frame))
        frame = frame.f_back
    return frames[::-1]


def _place(run: Run, frames: list[tuple[CompiledRegion, FrameType]]) -> tuple[str, float | None]:
    if run.grid != (1, 1, 1):
        first_program = [np.min(axis) for axis in run.program_id]
        done, total = int(np.ravel_multi_index(first_program, run.grid)), math.prod(run.grid)
        return f"program {done + 1:,} of {total:,}", done / total
    ops = [code.op_at(frame.f_lineno) for code, frame in frames]
    depth = next((k for k, op in enumerate(ops) if op.regions and not isinstance(op, Function)), len(ops) - 1)
    op, code = ops[depth], frames[depth][0]
    place = f"{op.name} at line {op.location.line}" if op.location else op.name
    if not isinstance(op, LoopLike) or len(op.bounds()) != 1:
        return place, None
    variables = {}
    for other_code, frame in frames[: depth + 2]:  # the last of these is the loop's body
        if other_code is code:
            variables.update(frame.f_locals)
    bounds = op.bounds()[0]
    if bounds.lower is None or bounds.upper is None:
        return place, None
    try:
        now, lower, upper = (
            int(variables[code.names[bound]]) if isinstance(bound, Value) else bound
            for bound in (bounds.variable, bounds.lower, bounds.upper)
        )
    except (KeyError, TypeError):  # it was caught between two iterations, or runs many at once
        return place, None
    return f"{place}, counting up to {upper:,}, now at {now:,}", (now - lower) / max(upper - lower, 1)
