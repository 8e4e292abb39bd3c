"""Python's cycle collector walks all live objects again and again while a big program is built, and frees nothing."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class SharedSetting:
    """A change to the whole process that several threads may want at once. The last to finish undoes it.

    `change` makes it, and returns the function that undoes it.
    """

    def __init__(self, change: Callable[[], Callable[[], None]]) -> None:
        self._change = change
        self._lock = threading.RLock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo = self._change()
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo()


def _pause() -> Callable[[], None]:
    undo = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    return undo


_PAUSE = SharedSetting(_pause)


@contextmanager
def collector_paused() -> Iterator[None]:
    """With it running, ten times the ops take about fourteen times as long. Also serves as a decorator."""
    with _PAUSE:
        yield
