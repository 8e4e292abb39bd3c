"""Run a function of an MLIR file, and print its results and the buffers that it wrote."""

from argparse import ArgumentParser, Namespace

from mlirlab.api.calls import call_view
from mlirlab.api.module import ModuleFunction, definition_of, entry_of
from mlirlab.cli.inputs import add_call_arguments, call_arguments, read_module
from mlirlab.diagnostics import MLIRError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MLIR text, or - for standard input")
    add_call_arguments(parser)
    parser.add_argument(
        "--native", action="store_true", help="run it as machine code, print its speed, and fail if NumPy disagrees"
    )
    parser.add_argument("--passes", metavar="PIPELINE", help="with --native: what to run in place of its schedule")


def main(options: Namespace) -> None:
    module = read_module(options.file)
    function = entry_of(module, options.entry)
    arguments = call_arguments(definition_of(function), options)
    if options.native:
        _run_natively(function, arguments, options)
    elif options.passes is not None:
        raise MLIRError("--passes goes with --native", hint="or pipe the output of mlirlab opt into mlirlab run -")
    else:
        print(call_view(function, arguments, grid=options.grid, constants=options.constants).text)


def _run_natively(function: ModuleFunction, arguments: list[object], options: Namespace) -> None:
    if options.constants is not None:
        raise MLIRError("machine code takes no --constants")
    compiled = function.native(options.passes)
    speed = compiled.speed(*arguments, grid=options.grid)
    print(call_view(function, arguments, grid=options.grid, compiled=compiled).text)
    print(f"\n{speed}")
    if speed.is_wrong:
        raise MLIRError("the machine code does not give NumPy's answer")
