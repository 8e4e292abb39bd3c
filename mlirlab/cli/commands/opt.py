"""Run passes on an MLIR file, and print the result. Remarks go to standard error."""

import sys
from argparse import ArgumentParser, Namespace

from mlirlab.api.module import Module
from mlirlab.cli.inputs import read_module, read_parts, write_text
from mlirlab.passes.registry import all_passes
from mlirlab.syntax.parts import SEPARATOR


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="MLIR text (default: standard input)")
    parser.add_argument("pipeline", metavar="PIPELINE", nargs="?", default="", help="such as canonicalize,cse")
    parser.add_argument("-p", "--passes", "--pass-pipeline", metavar="PIPELINE", default="", help="the same, as a flag")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the result here")
    parser.add_argument("--generic", "--mlir-print-op-generic", action="store_true", help="print the generic form")
    parser.add_argument(
        "--print-after-all",
        "--mlir-print-ir-after-all",
        action="store_true",
        help="print a pass log to standard error, which `mlirlab log` reads",
    )
    parser.add_argument("--split-input-file", action="store_true", help="treat each // ----- part on its own")
    parser.add_argument("--list", action="store_true", help="list the passes and stop")


def main(options: Namespace) -> None:
    if options.list:
        for name, definition in sorted(all_passes().items()):
            settings = " ".join(f"{option}=" for option in definition.options)
            summary = definition.doc.partition("\n")[0]
            print(f"{name}{{{settings}}}" if settings else name)
            print(f"    {summary}")
        return
    modules = read_parts(options.file) if options.split_input_file else [read_module(options.file)]
    write_text(options.output or "-", SEPARATOR.join(_compile(module, options) for module in modules))


def _compile(module: Module, options: Namespace) -> str:
    pipeline = f"{options.pipeline},{options.passes}".strip(",")
    if options.print_after_all:
        log = module.trace(pipeline)
        for snapshot in log:
            print(f"// -----// IR Dump After {snapshot.pass_name} //----- //\n{snapshot.text}", file=sys.stderr)
        module = log[-1].module or module
    else:
        module = module.apply(pipeline)
    for remark in module.remarks:
        print(f"remark: {remark}", file=sys.stderr)
    return module.to_text(options.generic).rstrip("\n") + "\n"
