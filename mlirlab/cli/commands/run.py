"""Run a function of an MLIR file, and print its results and the buffers that it wrote."""

from argparse import ArgumentParser, Namespace

from mlirlab.api.calls import call_view
from mlirlab.api.module import definition_of, entry_of
from mlirlab.cli.inputs import add_call_arguments, call_arguments, read_module


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MLIR text, or - for standard input")
    add_call_arguments(parser)


def main(options: Namespace) -> None:
    module = read_module(options.file)
    function = entry_of(module, options.entry)
    arguments = call_arguments(definition_of(function), options)
    print(call_view(function, arguments, grid=options.grid, constants=options.constants).text)
