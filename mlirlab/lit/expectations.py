"""`// expected-error @+1 {{words}}` and its kin, compared with what reading and the passes reported."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlirlab.diagnostics import Diagnostic, Location, MLIRError, Note, Source
from mlirlab.lit.filecheck.regexes import translate

_EXPECTED = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<is_regex>-re)?"
    r" *(?:@(?P<where>[+-]\d{1,9}|above|below|unknown))? *(?:\{\{(?P<words>.*)\}\}\s*$)?"
)


class Report(NamedTuple):
    severity: str
    message: str
    line: int | None


class Expectation(NamedTuple):
    severity: str
    words: str
    regex: str
    line: int | None
    written_at: Location

    def is_met_by(self, report: Report) -> bool:
        is_same_kind = report.severity == self.severity and report.line == self.line
        return is_same_kind and re.search(self.regex, report.message) is not None


def reports_of(diagnostic: Diagnostic, source: Source) -> Iterator[Report]:
    def line_of(location: Location | None) -> int | None:
        """A place in the pipeline's text is no line of the test."""
        return location.line if location and location.source.filename == source.filename else None

    yield Report(diagnostic.severity, diagnostic.message, line_of(diagnostic.location))
    for note in diagnostic.notes:
        yield Report("note", note.message, line_of(note.location))


def read_expectations(source: Source) -> list[Expectation]:
    lines = source.text.replace("\xa0", " ").split("\n")
    written = {row: found for row, line in enumerate(lines) if (found := _EXPECTED.search(line))}
    expectations = []
    for row, found in written.items():
        location = Location(source, source.line_starts[row] + found.start())
        words, where = found["words"], found["where"]
        if words is None:
            raise MLIRError(f"write expected-{found['severity']} @+1 {{{{words of the message}}}}", location)
        if where in ("above", "below"):
            step = -1 if where == "above" else 1
            while row in written:
                row += step
        elif where and where != "unknown":
            row += int(where)
        line = None if where == "unknown" else source.first_line + row
        regex = _regex_of(words, location) if found["is_regex"] else re.escape(words)
        expectations.append(Expectation(found["severity"], words, regex, line, location))
    return expectations


def _regex_of(words: str, location: Location) -> str:
    """In `expected-error-re`, only what stands in further double braces is a regex."""
    regex = ""
    for piece in re.finditer(r"\{\{(?P<regex>.+?)\}\}|.", words):
        try:
            regex += translate(piece["regex"]) if piece["regex"] else re.escape(piece[0])
        except MLIRError as error:
            raise MLIRError(error.message, location) from None
    return regex


def compare(expectations: list[Expectation], reports: list[Report], source: Source) -> MLIRError | None:
    """The first expectation that is not met, or else the first report that none expects. A note need not be."""
    unexpected = [
        report
        for report in reports
        if report.severity != "note" and not any(expected.is_met_by(report) for expected in expectations)
    ]
    for expected in expectations:
        if not any(map(expected.is_met_by, reports)):
            notes = [Note(f"there was this {r.severity}: {r.message}", _start_of(r.line, source)) for r in unexpected]
            message = f'the expected {expected.severity} "{expected.words}" was not reported'
            if expected.line is not None:
                message += f" at line {expected.line}"
            hint = "mlirlab words its messages in its own way, not as mlir-opt does" if notes else None
            return MLIRError(message, expected.written_at, notes=notes[:3], hint=hint)
    if unexpected:
        first = unexpected[0]
        return MLIRError(f"unexpected {first.severity}: {first.message}", _start_of(first.line, source))
    return None


def _start_of(line: int | None, source: Source) -> Location | None:
    return None if line is None else source.start_of_line(line)
