"""List the dispatches of a function with the layers and lines that they came from, or take one out with its inputs."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from mlirlab.api.module import definition_of, entry_of
from mlirlab.cli.inputs import add_call_arguments, call_arguments, protect_inputs, read_module, write_text
from mlirlab.diagnostics import MLIRError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MLIR text, or - for standard input")
    parser.add_argument("--passes", metavar="PIPELINE", default="", help="passes to run first, such as to-dispatch")
    parser.add_argument("--sort", default="order", metavar="COLUMN", help="root, flops, bytes, layer or line")
    parser.add_argument("--extract", type=int, metavar="N", help="write dispatch N as a module, and its inputs")
    parser.add_argument("-o", "--output", metavar="X.mlir", help="where to write it; the inputs go to X.npz")
    add_call_arguments(parser)
    parser.set_defaults(refuse=parser.error)


def main(options: Namespace) -> None:
    if (options.extract is None) != (options.output in (None, "-")):
        options.refuse("--extract N and -o X.mlir go together")
    function = entry_of(read_module(options.file).apply(options.passes), options.entry)
    if options.extract is None:
        print(function.dispatches(options.sort))
        return
    dispatches, path = function.dispatches(), Path(options.output).with_suffix(".npz")
    if not 0 <= options.extract < len(dispatches):
        raise MLIRError(f"there is no dispatch {options.extract}: @{function.__name__} has {len(dispatches)}")
    protect_inputs(Namespace(**vars(options) | {"output": str(path)}))
    module, inputs = dispatches[options.extract].extract(*call_arguments(definition_of(function), options))
    write_text(options.output, module.to_text())
    try:
        np.savez(path, *inputs)
    except OSError as error:
        raise MLIRError(f"cannot write {path}: {error.strerror}") from None
    print(shlex.join(["mlirlab", "run", options.output, "--input", str(path)]))
