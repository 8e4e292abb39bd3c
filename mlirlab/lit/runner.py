"""Runs the passes of each RUN line, and judges what they print and report."""

import warnings
from collections.abc import Iterator
from os import PathLike
from typing import NamedTuple

from mlirlab.diagnostics import MLIRError, MLIRWarning, Source
from mlirlab.files import read_text
from mlirlab.lit.expectations import Report, compare, read_expectations, reports_of
from mlirlab.lit.filecheck import Mismatch, Options, match_checks, read_checks
from mlirlab.lit.run_lines import RunLine, read_run_lines
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.reading import read_module
from mlirlab.syntax import Printer
from mlirlab.syntax.parts import SEPARATOR, split_parts
from mlirlab.syntax.paste import normalize_newlines


class Outcome(NamedTuple):
    pipeline: str
    output: str
    checks: int
    failure: MLIRError | None
    stopped_at: int | None  # the line of the output that a failed CHECK line points at


def run_test(text: str, filename: str | None = None, pipeline: str = "") -> Iterator[Outcome]:
    """One outcome for each RUN line. With none, the CHECK lines match what `pipeline` gives."""
    source = Source(normalize_newlines(text), filename)
    runs = list(read_run_lines(source)) or [RunLine(None, [pipeline], filecheck=Options())]
    for run in runs:
        yield _outcome(source, run)


def require_file_passes(path: str | PathLike[str]) -> None:
    """Run a test file, and raise its first failure with the output that was checked. For use from pytest."""
    for outcome in run_test(read_text(path), str(path)):
        if outcome.failure:
            outcome.failure.add_note(f"\nThe output after '{outcome.pipeline}':\n{outcome.output}")
            raise outcome.failure


def _outcome(source: Source, run: RunLine) -> Outcome:
    outputs: list[str] = []
    count = 0
    failure = None
    for part in split_parts(source) if run.split_input else [source]:
        reports: list[Report] = []
        if run.verify_diagnostics:
            outputs.append(_compile_and_catch(part, run, reports))
            expectations = read_expectations(part)
            count += len(expectations)
            failure = failure or compare(expectations, reports, part)
        else:
            outputs.append(_compile(part, run, reports))
    output = SEPARATOR.join(outputs)
    if failure or run.filecheck is None:
        return Outcome(run.pipeline, output, count, failure, None)
    checks = read_checks(source, run.filecheck, run.location)
    count += len(checks)
    try:
        match_checks(checks, output, run.filecheck, run.location)
    except Mismatch as mismatch:
        return Outcome(run.pipeline, output, count, mismatch, mismatch.output_line)
    return Outcome(run.pipeline, output, count, None, None)


def _compile(part: Source, run: RunLine, reports: list[Report]) -> str:
    """What the passes make of `part`. Their remarks are added to `reports`."""
    module = read_module(part.text, part.filename, first_line=part.first_line)
    for _, journal in run_steps(module, parse_pipeline(run.pipeline)):
        reports += [Report("remark", remark.message, remark.line) for remark in journal.remarks]
    return Printer(run.print_generic, run.print_locations, run.print_aliases).file(module)


def _compile_and_catch(part: Source, run: RunLine, reports: list[Report]) -> str:
    """The same, with errors and warnings added to `reports` too."""
    output = ""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            output = _compile(part, run, reports)
        except MLIRError as error:
            reports += reports_of(error, part)
    for warning in caught:
        if isinstance(warning.message, MLIRWarning):
            reports += reports_of(warning.message, part)
    return output
