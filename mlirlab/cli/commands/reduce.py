"""Shrink a program on which passes crash or change the answer, and write a bug report in Markdown.

Ctrl-C reports the smallest program so far. The exit status is 0 if there is a report, and 1 if there is none.
"""

from argparse import ArgumentParser, Namespace

from mlirlab.api.module import definition_of, entry_of
from mlirlab.cli.inputs import (
    add_call_arguments,
    add_tolerances,
    call_arguments,
    read_module,
    require_writable,
    write_bug_report,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MLIR text, or - for standard input")
    parser.add_argument(
        "--tool", help="a compiler such as mlir-opt, iree-opt or iree-compile (default: mlirlab itself)"
    )
    parser.add_argument("--passes", default="", help="a pipeline such as cse,inline; or flags, as in --passes=--cse")
    parser.add_argument("-o", "--output", default="-", metavar="BUG.md", help="the report; or with .mlir, the program")
    add_call_arguments(parser)
    add_tolerances(parser)


def main(options: Namespace) -> None:
    from mlirlab.api.reduction import bug_report

    require_writable(options.output)
    module = read_module(options.file)
    report = bug_report(
        module,
        options.passes,
        tool=options.tool,
        entry=options.entry,
        inputs=call_arguments(definition_of(entry_of(module, options.entry)), options) if options.input else None,
        grid=options.grid,
        constants=options.constants,
        rtol=options.rtol,
        atol=options.atol,
        seed=options.seed,
    )
    write_bug_report(report, options.output)
