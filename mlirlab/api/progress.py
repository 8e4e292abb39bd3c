"""Shows how far a check has come, and leaves no trace when it ends."""

import time
from collections.abc import Iterable, Iterator, Sequence

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display
from tqdm import tqdm

from mlirlab.logs.snapshot import Snapshot
from mlirlab.widgets import is_static

_INTERVAL = 0.3  # seconds before the first report, and between reports


def with_progress(snapshots: Sequence[Snapshot]) -> Iterable[Snapshot]:
    if is_static():
        return snapshots
    shell = get_ipython()
    if shell and shell.has_trait("kernel"):
        return _counted_in_cell(snapshots)
    # `disable=None` keeps the bar out of a file, such as the log of a CI run.
    return tqdm(snapshots, desc="Running snapshots", unit="snapshot", leave=False, delay=_INTERVAL, disable=None)


def _counted_in_cell(snapshots: Sequence[Snapshot]) -> Iterator[Snapshot]:
    """tqdm's notebook bar is a widget, which a saved notebook would reopen as an error."""
    handle: DisplayHandle | None = None
    reported = time.monotonic()
    try:
        for done, snapshot in enumerate(snapshots):
            if time.monotonic() - reported >= _INTERVAL:
                count = {"text/plain": f"Running snapshots: {done:,} of {len(snapshots):,}"}
                if handle:
                    handle.update(count, raw=True)
                else:
                    handle = display(count, raw=True, display_id=True)
                reported = time.monotonic()
            yield snapshot
    finally:
        if handle:
            handle.update({"text/plain": ""}, raw=True)
