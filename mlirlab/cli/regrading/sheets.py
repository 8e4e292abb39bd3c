"""The marks as CSV that a spreadsheet opens as text, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mlirlab.cli.regrading.formulas import guarded
from mlirlab.cli.regrading.marking import Mark
from mlirlab.cli.regrading.submissions import Submission

_LONGEST = 2000  # characters of a field
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_POINTS = {"passed": 1, "failed": 0}


class Result(NamedTuple):
    submission: Submission
    marks: Mapping[str, Mark]


def grade_rows(results: Iterable[Result], exercises: Sequence[str]) -> Iterator[Sequence[object]]:
    yield ["student", "id", "passed", "out of", "stopped", "notes", *exercises]
    for submission, marks in results:
        statuses = [marks[name].status for name in exercises]
        totals = [statuses.count("passed"), len(statuses), statuses.count("stopped")]
        notes = " | ".join(dict.fromkeys(submission.notes))
        yield [submission.student, submission.id, *totals, notes, *(_POINTS.get(one, one) for one in statuses)]


def feedback_rows(results: Iterable[Result]) -> Iterator[Sequence[object]]:
    yield ["student", "exercise", *Mark._fields]
    for submission, marks in results:
        for name, mark in marks.items():
            yield [submission.student, name, *mark]


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Without the byte-order mark, Excel garbles every name that is not ASCII."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(one) if isinstance(one, str) else one for one in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _inert(text: str) -> str:
    line = _BLANKS.sub(" ", text).strip()
    return guarded(line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…")
