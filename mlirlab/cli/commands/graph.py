"""Draw the dataflow graph of a function, with its fusion groups and dispatch regions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mlirlab.cli.inputs import read_module
from mlirlab.diagnostics import MLIRError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MLIR text, or - for standard input")
    parser.add_argument("-o", "--output", metavar="X.svg", help="a .svg or .dot file (default: DOT on standard output)")
    parser.add_argument("--entry", metavar="F", help="the function (default: @main, or the only public one)")
    parser.add_argument("--passes", metavar="PIPELINE", default="", help="passes to run first")
    parser.add_argument("--focus", metavar="VALUE", help="draw only what is near this value")
    parser.add_argument("--collapse", action="store_true", default=None, help="draw one node per kernel")


def main(options: Namespace) -> None:
    module = read_module(options.file).apply(options.passes)
    graph = module.graph(options.entry, focus=options.focus, collapse=options.collapse)
    if options.output is None:
        print(graph.source, end="")
        return
    path = Path(options.output)
    if path.suffix not in (".svg", ".dot", ".gv"):
        raise MLIRError(f"cannot write {path}: the name must end in .svg or .dot")
    try:
        path.write_text(graph.svg() if path.suffix == ".svg" else graph.source, encoding="utf-8")
    except OSError as error:
        raise MLIRError(f"cannot write {path}: {error.strerror}") from None
