"""List what each pass of a log changed, write it as a web page, or find the pass that changed the answer.

With --check, the exit status is 0 if the answers are the same, 1 if a pass changed them, and 2 if it cannot be told.
With two logs, it is 0 if their dumps are the same, 1 if they differ, and 2 on an error.
"""

import sys
from argparse import ArgumentParser, Namespace

from mlirlab.api.check import Check
from mlirlab.api.log import PassLog, load_log, model_of
from mlirlab.cli.inputs import (
    add_call_arguments,
    add_tolerances,
    given_arguments,
    require_writable,
    write_bug_report,
    write_text,
)
from mlirlab.diagnostics import MLIRError
from mlirlab.logs.log import Log
from mlirlab.logs.request import Scope, read_range
from mlirlab.logs.verdict import DIFFERENT, INCONCLUSIVE, SAME

_STATUS = {SAME: 0, DIFFERENT: 1, INCONCLUSIVE: 2}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the output of --mlir-print-ir-after-all: a file or a folder")
    parser.add_argument("other", metavar="NEW", nargs="?", help="a second log, to compare the first with")
    parser.add_argument("-o", "--output", metavar="REPORT.html", help="write the pass viewer as one page")
    parser.add_argument("--diff", type=int, metavar="N", help="print what changed in snapshot N")
    parser.add_argument("--check", action="store_true", help="run every snapshot, and compare the answers")
    parser.add_argument("--range", metavar="A:B", help="list or check only the snapshots from A to before B")
    parser.add_argument("--function", metavar="NAME", help="list or check only the passes on this function or dispatch")
    parser.add_argument("--stop-at-first", action="store_true", help="end the check at the first divergence")
    add_call_arguments(parser)
    parser.add_argument("--source", metavar="X.mlir", help="the compiler's input, to check the first pass against")
    parser.add_argument(
        "--expected", action="append", metavar="X.npy", help="once for each result, or a .npz or .safetensors file"
    )
    add_tolerances(parser)
    parser.add_argument("--reproducer", metavar="FOLDER", help="where to save a divergence (default: a temporary one)")
    parser.add_argument("--bug-report", metavar="BUG.md", help="reduce a divergence, and write a report to file")
    parser.add_argument("--tool", help="for --bug-report: the compiler that printed the log, such as mlir-opt")
    parser.add_argument("--passes", help="for --bug-report: the passes and flags, if the log's header is not enough")
    parser.set_defaults(refuse=parser.error, failure_status=_failure_status)


def _failure_status(options: Namespace) -> int:
    return _STATUS[INCONCLUSIVE] if options.check or options.other else 1  # there, 1 would read as a finding


def main(options: Namespace) -> int:
    if (options.source or options.expected) and not options.check:
        options.refuse("--source and --expected are for --check")
    if options.other:
        return _compare(options)
    log, status = load_log(options.file), 0
    scope = Scope(None if options.range is None else read_range(options.range, len(log)), options.function)
    if options.diff is not None:
        if not -len(log) <= options.diff < len(log):
            options.refuse(f"there is no snapshot {options.diff}: this log has {len(log)}")
        print(log.diff(options.diff))
    if options.bug_report:
        if not (options.check and options.tool):
            options.refuse("--bug-report needs --check, and --tool for the compiler that printed the log")
        require_writable(options.bug_report)
    if options.check:
        status = _check(log, scope, options)
    if options.output:
        from mlirlab.widgets.pass_report import report_html

        write_text(options.output, report_html(model_of(log)))
    elif options.diff is None and not options.check:
        _list(model_of(log), scope)
    return status


def _compare(options: Namespace) -> int:
    from mlirlab.api.comparison import compare_logs

    if options.check or options.diff is not None or options.range or options.function:
        options.refuse("--check, --diff, --range and --function are for one log")
    comparison = compare_logs(options.file, options.other)
    if options.output:
        write_text(options.output, f'<!DOCTYPE html>\n<meta charset="utf-8">\n{comparison._repr_html_()}\n')
    else:
        print(comparison)
    return _STATUS[SAME if comparison.first_difference is None else DIFFERENT]


def _check(log: PassLog, scope: Scope, options: Namespace) -> int:
    arguments = given_arguments(options) if options.input else ()
    check = log.check(
        options.entry,
        *arguments,
        grid=options.grid,
        constants=options.constants,
        rtol=options.rtol,
        atol=options.atol,
        seed=options.seed,
        reproducer=options.reproducer,
        snapshots=scope.snapshots,
        function=scope.function,
        stop_at_first=options.stop_at_first,
        source=options.source,
        expected=options.expected,
    )
    print(check)
    if check.diff is not None:
        print(f"\n{check.diff}")
    if options.bug_report and check.verdict == DIFFERENT:
        _report(check, options)
    return _STATUS[check.verdict]


def _report(check: Check, options: Namespace) -> None:
    """The answer has changed whether or not this works, and the exit status says so."""
    try:
        write_bug_report(check.bug_report(options.tool, options.passes), options.bug_report)
    except MLIRError as error:
        print(error, file=sys.stderr)


def _list(log: Log, scope: Scope) -> None:
    from mlirlab.views.logs.listing import listing

    scope.validate(log)
    for line in listing(log, scope):
        print(line)
