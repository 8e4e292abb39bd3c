"""The program at the other end of sandbox.py. It ends when its input does."""

import faulthandler
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

from mlirlab.caps import limits
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.sandbox import WALL_FACTOR
from mlirlab.diagnostics import MLIRError
from mlirlab.passes.registry import all_passes
from mlirlab.runtime.progress import Watcher


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the kernel gets the interrupt too, and decides
    warnings.simplefilter("ignore")
    jobs, replies, lock = open(os.dup(0), "rb"), open(os.dup(1), "wb"), Lock()  # noqa: SIM115
    for stream in (0, 1):  # so that print() and input() in an answer cannot touch the messages
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def send(message: Any) -> None:
        data = pickle.dumps(message)
        with lock:
            replies.write(data)
            replies.flush()

    all_passes()  # importing them is not charged to the first answer
    Watcher(lambda progress: send(progress.place if progress else "")).start()
    send(os.getpid())
    with suppress(EOFError):
        while True:
            sys.path[:], job = pickle.load(jobs)
            _run(job, send)


def _run(job: bytes, send: Callable[[Any], None]) -> None:
    try:
        exercise, answer = pickle.loads(job)
        limits.tensor_bytes = exercise.megabytes * 2**20 // 4
        # Should the kernel die meanwhile, nobody else would end an endless loop.
        faulthandler.dump_traceback_later(2 * WALL_FACTOR * exercise.seconds, exit=True)
        for finding in exercise._check(answer):
            send(finding)
    except Exception as error:
        failure = error if isinstance(error, MLIRError) else MLIRError(f"{type(error).__name__}: {error}")
        send(Finding("Can be graded", False, "the grader could not finish", failure))
    finally:
        faulthandler.cancel_dump_traceback_later()
    send(None)


if __name__ == "__main__":
    main()
