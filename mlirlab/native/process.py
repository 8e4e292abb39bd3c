"""The notebook's end of the worker. There is one worker, started at first use and again after it has died."""

import atexit
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from multiprocessing import Pipe
from pathlib import Path
from typing import cast

import numpy as np

from mlirlab.diagnostics import CannotRun, InternalError, MLIRError
from mlirlab.native.arena import Arena

Library = Callable[[str, Sequence[float]], object]
"""Does a library function for the running code, given its name and its arguments."""

_KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_ARENA_MAX": "1", "MALLOC_TRIM_THRESHOLD_": str(2**30)}
"""Or glibc would hand each large buffer back to the system, and the next run would wait for its pages again."""
_CAUSES = {
    "SIGSEGV": "it touched memory that is not its own or is read-only, or ran out of memory or of stack",
    "SIGBUS": "it touched memory that is not its own",
    "SIGFPE": "it divided an integer by zero, or the least integer by -1",
    "SIGILL": "it got to a place that it promised never to reach",
    "SIGTRAP": "it got to a place that it promised never to reach",
    "SIGABRT": "it freed a buffer twice, or wrote past the end of one",
    "SIGKILL": "the system ended it, most likely for lack of memory",
}


def require_llvmlite() -> None:
    if os.name != "posix":
        raise CannotRun("machine code needs Linux or macOS", hint="on Windows, run Jupyter under WSL")
    if find_spec("llvmlite") is None:
        raise CannotRun("machine code needs llvmlite, which is not installed", hint='pip install "mlirlab[native]"')


class Process:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.forgotten: list[int] = []  # the entries of functions that Python has dropped
        self._scratch: dict[str, np.ndarray] = {}
        self._connection, theirs = Pipe()
        their_lifeline, self._lifeline = Pipe(duplex=False)
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        descriptors = [theirs.fileno(), their_lifeline.fileno()]
        self._child = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("worker.py"), *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._complaints,
            pass_fds=[*descriptors, arena.file.fileno()],
            env=os.environ | _KEEP_FREED_MEMORY | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # an interrupt is for the notebook, which then decides
        )
        theirs.close()
        their_lifeline.close()
        self._bases: tuple[int, int] | None = None

    @property
    def is_alive(self) -> bool:
        return not self._connection.closed and self._child.poll() is None

    def request(self, method: str, *arguments: object, library: Library | None = None) -> object:
        """Whatever cuts an exchange short, such as an interrupt, ends the worker: it may be in an endless loop."""
        try:
            self._connection.send((method, *arguments))
            kind, value = self._connection.recv()
            while kind == "call":
                assert library, "only running code makes calls"
                self._connection.send(("resume", library(*value)))
                kind, value = self._connection.recv()
        except (EOFError, ConnectionError):
            raise self._cause_of_death(is_running=library is not None or method in ("copy", "free")) from None
        except BaseException:
            self.end()
            raise
        if kind == "failed":
            raise InternalError(f"LLVM refused the code: {value}")
        return value

    def _cause_of_death(self, is_running: bool) -> MLIRError:
        self._child.kill()  # this does not change the status of one that is already on its way out
        status = self._child.wait()
        self._complaints.seek(0)
        last_words = self._complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
        self.end()
        name = next((each.name for each in signal.Signals if each == -status), f"status {status}")
        if not is_running:
            return CannotRun(f"the process that compiles machine code has stopped ({last_words or name})")
        hint = "machine code checks nothing: the same call without .native() runs on NumPy, which names the line"
        return MLIRError(f"the machine code crashed ({name}): {_CAUSES.get(name, last_words)}", hint=hint)

    def end(self) -> None:
        self._child.kill()
        self._child.wait()
        self.let_go()

    def let_go(self) -> None:
        for end in (self._connection, self._lifeline, self._complaints):
            end.close()

    def address_of(self, array: np.ndarray, is_writable: bool = True) -> int:
        """Where the worker sees an array of the arena."""
        if self._bases is None:
            self._bases = cast(tuple[int, int], self.request("map", self.arena.file.fileno(), self.arena.size))
        offset = self.arena.offset_of(array)
        assert offset is not None, "the array must lie in the arena"
        readable, writable = self._bases
        return (writable if is_writable else readable) + offset

    def scratch(self, purpose: str, size: int) -> np.ndarray:
        """Bytes of the arena that are used again by the next call, since fresh pages cost more than a copy."""
        if purpose not in self._scratch or self._scratch[purpose].size < size:
            self._scratch.pop(purpose, None)
            self._scratch[purpose] = self.arena.allocate(size)
        return self._scratch[purpose][:size]

    def read(self, address: int, size: int) -> np.ndarray:
        """A copy of bytes that only the worker sees."""
        passage = self.scratch("reading", size)
        self.request("copy", self.address_of(passage), address, size)
        return passage.copy()


@cache
def shared_arena() -> Arena:
    return Arena()


class _Current:
    def __init__(self) -> None:
        self.process: Process | None = None
        self.turn = threading.RLock()

    def end(self) -> None:
        if self.process:
            self.process.end()

    def forget(self) -> None:
        """A forked child gets a worker and an arena of its own."""
        if self.process:
            self.process.let_go()
        self.process, self.turn = None, threading.RLock()
        shared_arena.cache_clear()


_current = _Current()
atexit.register(_current.end)
if os.name == "posix":
    os.register_at_fork(after_in_child=_current.forget)


@contextmanager
def worker() -> Iterator[Process]:
    """Threads take turns at it."""
    with _current.turn:
        if _current.process is None or not _current.process.is_alive:
            _current.end()
            _current.process = Process(shared_arena())
        process = _current.process
        while process.forgotten:
            process.request("unload", process.forgotten.pop())
        yield process
