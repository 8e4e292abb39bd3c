"""Runs a check in a second Python process, and ends that process if it goes over its budget.

Only another process can be stopped wherever it is, inside a C call too, on every OS. It guards the kernel against
mistakes. It is no defence against malice: the answer runs with the user's own rights.
"""

import atexit
import marshal
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from types import CodeType
from typing import Any

import cloudpickle
import psutil

from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Op
from mlirlab.ir.registry import find_op

WALL_FACTOR = 6
"""The budget is processor time, so that a busy machine fails nobody. An answer that only waits gets this much more."""
_POLL_SECONDS, _START_SECONDS = 0.01, 120
_GONE = object()  # stands for a message once the pipe has closed


class _Pickler(cloudpickle.Pickler):
    """Sends a notebook's functions by value, but op classes by name: a copy of one would match no op."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and issubclass(value, Op) and find_op(getattr(value, "name", "")) is value:
            return find_op, (value.name,)
        if isinstance(value, CodeType):  # cloudpickle would drop its file name, which leads back to the cell
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _Worker:
    """The process. It sends its id, and then for each job findings, places where a long run is, and None."""

    def __init__(self) -> None:
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "mlirlab.classroom.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        self._messages: SimpleQueue[Any] = SimpleQueue()
        self._process: Any = None
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe, suppress(Exception):
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put(_GONE)

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def stop(self) -> None:
        assert self._child.stdin
        if self._process:
            with suppress(psutil.Error):
                self._process.kill()
        self._child.kill()
        self._child.wait()
        with suppress(OSError):
            self._child.stdin.close()

    def run(self, job: bytes, exercise: Exercise) -> Iterator[Finding]:
        assert self._child.stdin
        self._await_start()
        start, (seconds_before, bytes_before) = time.monotonic(), self._usage()
        pickle.dump((list(map(os.path.abspath, sys.path)), job), self._child.stdin)
        self._child.stdin.flush()
        current, place = Finding("Can be graded", None), ""
        while (message := self._next_message()) is not None:
            if isinstance(message, Finding):
                current, place = message if message.passed is None else Finding("Can be graded", None), ""
                yield from [message] * (message.passed is not None)
            elif isinstance(message, str):
                place = message or place
            seconds, size = self._usage()
            if message is _GONE:
                why = "it crashed the process that ran it"
            elif size - bytes_before > exercise.megabytes * 2**20:
                why = f"it was stopped for using over {exercise.megabytes:,} MiB of memory"
            elif max(seconds - seconds_before, (time.monotonic() - start) / WALL_FACTOR) > exercise.seconds:
                why = f"it was stopped after {exercise.seconds:g} s{place and f' in {place}'}. Is a loop endless?"
            else:
                continue
            self.stop()
            yield replace(current, passed=False, detail=why)
            return

    def _await_start(self) -> None:
        if self._process is None:
            try:  # on Windows, the child may be only a launcher for the real one
                self._process = psutil.Process(self._messages.get(timeout=_START_SECONDS))
            except (Empty, TypeError, psutil.Error):
                hint = f"to see why, run: {sys.executable} -m mlirlab.classroom.worker"
                raise MLIRError("the process that grades answers did not start", hint=hint) from None

    def _next_message(self) -> Any:
        try:
            return self._messages.get(timeout=_POLL_SECONDS)
        except Empty:
            return ""

    def _usage(self) -> tuple[float, int]:
        try:
            return sum(self._process.cpu_times()[:2]), self._process.memory_info().rss
        except psutil.Error:  # it has ended, and the pipe will say so
            return 0, 0


_idle: list[_Worker] = []  # starting one takes most of a second, so it is kept for the next answer
_lock = Lock()


def check(exercise: Exercise, answer: Any) -> list[Finding]:
    job = BytesIO()
    try:
        _Pickler(job).dump((exercise, answer))
    except Exception as error:
        hint = "it must not use a global variable that holds an open file, a widget or the like"
        failure = MLIRError(f"cannot copy it to the process that grades it: {error}", hint=hint)
        return [Finding("Can be graded", False, error=failure)]
    with _lock:
        if _idle and not _idle[0].is_alive:
            _stop_idle()
        worker = _idle.pop() if _idle else _Worker()
        try:
            findings = list(worker.run(job.getvalue(), exercise))
        except BaseException:  # an interrupt too
            worker.stop()
            raise
        _idle.append(worker)
        return findings


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()
