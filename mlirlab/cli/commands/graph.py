"""Draw the dataflow graph of a function, with its fusion groups and dispatch regions."""

from argparse import ArgumentParser, Namespace

from mlirlab.cli.inputs import read_module, write_text
from mlirlab.diagnostics import MLIRError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="MLIR text, or - for standard input")
    parser.add_argument("-o", "--output", metavar="X.svg", default="-", help="a .svg or .dot file (default: print DOT)")
    parser.add_argument("--entry", metavar="F", help="the function (default: @main, or the only public one)")
    parser.add_argument("--passes", metavar="PIPELINE", default="", help="passes to run first")
    parser.add_argument("--focus", metavar="VALUE", help="draw only what is near this value")
    parser.add_argument("--collapse", action="store_true", default=None, help="draw one node per kernel")
    parser.add_argument("--layers", action="store_true", help="draw a box around each layer of the model")


def main(options: Namespace) -> None:
    module = read_module(options.file).apply(options.passes)
    graph = module.graph(options.entry, focus=options.focus, collapse=options.collapse, layers=options.layers)
    if not options.output.endswith(("-", ".svg", ".dot", ".gv")):
        raise MLIRError(f"cannot write {options.output}: the name must end in .svg or .dot")
    write_text(options.output, graph.svg() if options.output.endswith(".svg") else graph.source)
