"""`compare_logs`, and the `LogComparison` that it returns."""

from os import PathLike

from mlirlab.api.check import Diff
from mlirlab.api.log import PassLog, load_log, model_of
from mlirlab.diagnostics import MLIRError
from mlirlab.logs.comparison import Comparison
from mlirlab.views.logs.comparison import comparison_panel, comparison_text


def compare_logs(a: PassLog | str | PathLike[str], b: PassLog | str | PathLike[str]) -> "LogComparison":
    """Align the passes of two logs, or of the logs in two files, and find the first dump that differs."""
    for log in a, b:
        if not isinstance(log, PassLog | str | PathLike):
            raise MLIRError(f"expected a PassLog or the path of a log, found a {type(log).__name__}")
    old, new = (model_of(log if isinstance(log, PassLog) else load_log(log)) for log in (a, b))
    return LogComparison(Comparison(old, new))


class LogComparison:
    """How the second of two logs differs from the first."""

    def __init__(self, model: Comparison) -> None:
        self._comparison = model

    @property
    def first_difference(self) -> tuple[int, int] | None:
        """The index in each log of the first dumps that differ. Names of values and locations do not count."""
        found = self._comparison.first_difference
        return (found[0].index, found[1].index) if found else None

    @property
    def diff(self) -> Diff | None:
        """Between those two dumps."""
        found = self._comparison.first_difference
        return Diff(found[2]) if found else None

    @property
    def dropped(self) -> list[int]:
        """The snapshots of the first log whose passes the second does not run."""
        return [snapshot.index for snapshot in self._comparison.dropped]

    @property
    def added(self) -> list[int]:
        """The snapshots of the second log whose passes the first does not run."""
        return [snapshot.index for snapshot in self._comparison.added]

    def __repr__(self) -> str:
        return comparison_text(self._comparison)

    def _repr_html_(self) -> str:
        return comparison_panel(self._comparison)
