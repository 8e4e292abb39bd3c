"""What a `PassLog` answers with: a `Diff` of two snapshots, and a `Check` of them all."""

from pathlib import Path
from typing import TYPE_CHECKING

from mlirlab.logs import diff as diffs
from mlirlab.logs import verdict as verdicts
from mlirlab.logs.tolerance import Mismatch
from mlirlab.logs.verdict import Mark

if TYPE_CHECKING:
    from mlirlab.api.reduction import BugReport
    from mlirlab.logs.culprit.result import Culprit


class Diff:
    """The lines that differ. Names of values, blocks and aliases, locations and indentation do not count."""

    def __init__(self, model: diffs.Diff) -> None:
        self._diff = model

    @property
    def added(self) -> int:
        """How many lines are marked on the new side."""
        return self._diff.added

    @property
    def removed(self) -> int:
        """How many lines are marked on the old side."""
        return self._diff.removed

    def __repr__(self) -> str:
        return str(self._diff)

    def _repr_html_(self) -> str:
        from mlirlab.views.logs.diffs import diff_panel

        return diff_panel(self._diff)


class Check:
    """What `PassLog.check` found. Answers are compared with the outside reference, or with the first that runs."""

    def __init__(self, model: verdicts.Check) -> None:
        self._check = model

    @property
    def verdict(self) -> str:
        """One of "same", "different" and "inconclusive"."""
        return self._check.verdict

    @property
    def marks(self) -> tuple[Mark, ...]:
        """For each snapshot a `reason` and a `status`: same, different, inconclusive, not runnable or skipped."""
        return self._check.marks

    @property
    def first_divergence(self) -> int | None:
        """The index of the first snapshot whose answer differs."""
        return self._check.first_divergence

    @property
    def pass_name(self) -> str | None:
        """The pass to blame. In a log of Before dumps, that is not the one that the snapshot's header names."""
        return self._check.pass_name

    @property
    def worst(self) -> Mismatch | None:
        """The worst element at the first divergence: its `output`, `index`, and the values `expected` and `found`."""
        return self._check.worst

    @property
    def culprit(self) -> "Culprit | None":
        """The first op whose result differs though its inputs agree: `text`, `line`, `dispatch`, `expected`, `found`.

        None if there is no divergence, or if no op can be shown to be wrong; printing the check says why.
        """
        diagnosis = self._check.diagnosis
        return diagnosis.culprit if diagnosis else None

    @property
    def diff(self) -> Diff | None:
        """What the pass to blame changed."""
        changes = self._check.diff
        return Diff(changes) if changes else None

    @property
    def reproducer(self) -> Path | None:
        """The folder that holds the IR before and after that pass, and the inputs that tell them apart."""
        return self._check.reproducer

    def bug_report(self, tool: str | None = None, passes: str | None = None) -> "BugReport":
        """Reduce what the guilty pass was given. Name the `tool` if the log came from a file.

        The pass is taken from the log's header, unless `passes` gives it with its options, or the whole pipeline.
        """
        from mlirlab.api.reduction import reduced_report
        from mlirlab.reduction.from_check import bug_of_check

        return reduced_report(bug_of_check(self._check, tool, passes))

    def __repr__(self) -> str:
        diagnosis = self._check.diagnosis
        return f"{self._check}\n\n{diagnosis}" if diagnosis else str(self._check)

    def _repr_html_(self) -> str:
        from mlirlab.views.logs.checks import check_panel

        return check_panel(self._check)
