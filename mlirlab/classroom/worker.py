"""The program at the other end of sandbox.py. It ends when its input does."""

import faulthandler
import os
import pickle
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from mlirlab.caps import limits
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.job import Job
from mlirlab.classroom.sandbox import Message, Signal
from mlirlab.diagnostics import MLIRError
from mlirlab.passes.registry import all_passes
from mlirlab.runtime.progress import Watcher

_ORPHAN_FACTOR = 100  # this limit is on the clock, so it lies far beyond what a busy machine needs


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the Jupyter kernel gets the interrupt too, and decides
    warnings.simplefilter("ignore")
    jobs = open(os.dup(0), "rb")  # noqa: SIM115
    replies = open(os.dup(1), "wb")  # noqa: SIM115
    lock = Lock()
    for stream in (0, 1):  # so that print() and input() in an answer cannot touch the messages
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def send(message: Message) -> None:
        data = pickle.dumps(message)
        with lock:
            replies.write(data)
            replies.flush()

    all_passes()  # importing them is not charged to the first answer
    Watcher(lambda progress: send(progress.place if progress else "")).start()
    send(os.getpid())
    with suppress(EOFError):
        while True:
            _run(pickle.load(jobs), send)


def _run(job: Job, send: Callable[[Message], None]) -> None:
    try:
        try:
            exercise, answer = job.unpack()
        finally:
            send(Signal.READY)
        limits.tensor_bytes = exercise.megabytes * 2**20 // 4
        # Should the Jupyter kernel die meanwhile, nobody else would end an endless loop.
        faulthandler.dump_traceback_later(_ORPHAN_FACTOR * exercise.seconds, exit=True)
        for finding in exercise.check(answer):
            if finding.error:
                job.explain_absence(finding.error)
            send(finding)
    except Exception as error:
        failure = error if isinstance(error, MLIRError) else MLIRError(f"{type(error).__name__}: {error}")
        job.explain_absence(failure)
        send(Finding("Can be graded", False, "the grader could not finish", failure))
    finally:
        faulthandler.cancel_dump_traceback_later()
    send(Signal.DONE)


if __name__ == "__main__":
    main()
