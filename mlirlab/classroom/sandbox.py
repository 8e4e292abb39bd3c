"""Runs a check in a second Python process, and ends that process if it goes over its budget.

Only another process can be stopped wherever it is, inside a C call too, on every OS. It guards the Jupyter kernel
against mistakes. It is no defence against malice: the answer runs with the user's own rights.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from queue import Empty, SimpleQueue
from threading import Lock, Thread

import psutil

from mlirlab.classroom.budget import Budget, kill_with_children
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.job import Job
from mlirlab.diagnostics import MLIRError
from mlirlab.ir.registry import users_declarations

CRASHED = "it crashed the process that ran it"
_POLL_SECONDS = 0.01
_START_SECONDS = 120
_GRADING = Finding("Can be graded", None)


class Signal(Enum):
    READY = auto()  # the job is unpacked, and its budget starts
    DONE = auto()  # the job has no more findings
    GONE = auto()  # the pipe has closed


Message = int | Finding | str | Signal
"""The worker sends its process id, and then for each job READY, findings, places where a long run is, and DONE."""


class Worker:
    def __init__(self) -> None:
        self._declarations = users_declarations()
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "mlirlab.classroom.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self._process: psutil.Process | None = None
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe, suppress(Exception):
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put(Signal.GONE)

    @property
    def is_usable(self) -> bool:
        """Once an op or a type is declared anew, what the process remembers of the old one would be wrong."""
        return self._child.poll() is None and self._declarations == users_declarations()

    def stop(self) -> None:
        assert self._child.stdin
        if self._process:
            kill_with_children(self._process)
        self._child.kill()
        self._child.wait()
        with suppress(OSError):
            self._child.stdin.close()

    def run(self, job: Job, exercise: Exercise) -> Iterator[Finding]:
        assert self._child.stdin
        self._await_start()
        pickle.dump(job, self._child.stdin)
        self._child.stdin.flush()
        self._await_ready()
        assert self._process
        budget = Budget(self._process, exercise.seconds, exercise.megabytes)
        under_way = _GRADING
        place = ""
        while (message := self._next_message()) is not Signal.DONE:
            if isinstance(message, Finding):
                place = ""
                if message.passed is None:
                    under_way = message
                else:
                    under_way = _GRADING
                    yield message
            elif isinstance(message, str) and message:
                place = message
            why = CRASHED if message is Signal.GONE else budget.excess(place)
            if why:
                self.stop()
                yield replace(under_way, passed=False, detail=why, was_stopped=True)
                return

    def _await_start(self) -> None:
        if self._process is None:
            with suppress(Empty, psutil.Error):
                process_id = self._messages.get(timeout=_START_SECONDS)
                if isinstance(process_id, int):  # on Windows, the child may be only a launcher for the real one
                    self._process = psutil.Process(process_id)
        if self._process is None:
            hint = f"to see why, run: {sys.executable} -m mlirlab.classroom.worker"
            raise MLIRError("the process that grades answers did not start", hint=hint)

    def _await_ready(self) -> None:
        """Unpacking may import the user's modules, which is not charged to the answer."""
        with suppress(Empty):
            while (message := self._messages.get(timeout=_START_SECONDS)) is not Signal.GONE:
                if message is Signal.READY:
                    return
        hint = "does importing one of your own modules exit, or never end?"
        raise MLIRError("the process that grades answers could not load this one", hint=hint)

    def _next_message(self) -> Message | None:
        try:
            return self._messages.get(timeout=_POLL_SECONDS)
        except Empty:
            return None


_idle: list[Worker] = []  # starting one takes most of a second, so it is kept for the next answer
_lock = Lock()


def check(exercise: Exercise, answer: object) -> list[Finding]:
    try:
        job = Job.pack(exercise, answer)
    except MLIRError as error:
        return [replace(_GRADING, passed=False, error=error)]
    with _lock:
        if _idle and not _idle[0].is_usable:
            _stop_idle()
        worker = _idle.pop() if _idle else Worker()
        try:
            findings = list(worker.run(job, exercise))
        except BaseException:  # an interrupt too
            worker.stop()
            raise
        _idle.append(worker)
        return findings


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()
