"""The `mlirlab` command."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from mlirlab.cli import commands
from mlirlab.cli.inputs import protect_inputs
from mlirlab.diagnostics import MLIRError, MLIRWarning


def main(arguments: Sequence[str] | None = None) -> int:
    options = _read(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("default", MLIRWarning)
        warnings.showwarning = _show_warning
        try:
            protect_inputs(options)
            return options.command(options) or 0
        except MLIRError as error:
            print(error, file=sys.stderr)
            return int(options.failure_status(options))
        except KeyboardInterrupt as interrupt:
            print(str(interrupt) or "interrupted", file=sys.stderr)
            return 130
        except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return int(options.failure_status(options))


def _read(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    options, unparsed = parser.parse_known_args(arguments)
    if "unparsed" not in options:
        return parser.parse_args(arguments)
    options.unparsed = unparsed
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mlirlab", description="Run, transform and see the IR that ML compilers print.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        doc = module.__doc__ or ""
        subparser = subparsers.add_parser(found.name, help=doc.partition("\n")[0], description=doc)
        subparser.set_defaults(failure_status=lambda options: 1)
        module.add_arguments(subparser)
        subparser.set_defaults(command=module.main)
    return parser


def _show_warning(message: Warning | str, *details: object, **keywords: object) -> None:
    print(message, file=sys.stderr)
