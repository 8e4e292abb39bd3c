"""Shows how far a check, a reduction or a search has come, and leaves no trace when it ends."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display
from tqdm import tqdm

from mlirlab.logs.snapshot import Snapshot
from mlirlab.widgets import is_static

_INTERVAL = 0.3  # seconds before the first report, and between reports


def with_progress(snapshots: Sequence[Snapshot]) -> Iterable[Snapshot]:
    if is_static():
        return snapshots
    if _is_in_cell():
        return _counted_in_cell(snapshots)
    # `disable=None` keeps the bar out of a file, such as the log of a CI run.
    return tqdm(snapshots, desc="Running snapshots", unit="snapshot", leave=False, delay=_INTERVAL, disable=None)


def _counted_in_cell(snapshots: Sequence[Snapshot]) -> Iterator[Snapshot]:
    with _line_in_cell() as show:
        for done, snapshot in enumerate(snapshots):
            show(f"Running snapshots: {done:,} of {len(snapshots):,}")
            yield snapshot


@contextmanager
def status_line(as_html: Callable[[], str] | None = None) -> Iterator[Callable[[str], object]]:
    """For work of unknown length. It gives a function that shows a line of text in place of the last.

    A notebook shows what `as_html` draws instead.
    """
    if is_static():
        yield lambda text: None
    elif _is_in_cell():
        with _line_in_cell(as_html) as show:
            yield show
    else:
        with tqdm(bar_format="{desc} [{elapsed}]", leave=False, delay=_INTERVAL, disable=None, miniters=1) as bar:

            def show_in_terminal(text: str) -> None:
                bar.set_description_str(text, refresh=False)
                bar.update()

            yield show_in_terminal


def _is_in_cell() -> bool:
    shell = get_ipython()
    return shell is not None and shell.has_trait("kernel")


@contextmanager
def _line_in_cell(as_html: Callable[[], str] | None = None) -> Iterator[Callable[[str], None]]:
    """tqdm's notebook bar is a widget, which a saved notebook would reopen as an error."""
    handle: DisplayHandle | None = None
    reported = time.monotonic()

    def show(text: str) -> None:
        nonlocal handle, reported
        if time.monotonic() - reported >= _INTERVAL:
            output = {"text/plain": text} | ({"text/html": as_html()} if as_html else {})
            if handle:
                handle.update(output, raw=True)
            else:
                handle = display(output, raw=True, display_id=True)
            reported = time.monotonic()

    try:
        yield show
    finally:
        if handle:
            handle.update({"text/plain": ""}, raw=True)
