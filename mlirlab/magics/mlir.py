"""`%%mlir` and `%mlir`."""

from argparse import Namespace
from os.path import expanduser

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

import mlirlab.magics.options  # noqa: F401  (fills OPTIONS)
from mlirlab.analysis.entry_points import functions_of
from mlirlab.api.calls import call_view
from mlirlab.api.module import ir_of
from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_text
from mlirlab.magics.binding import bind, is_variable_name, signatures, unbound_note
from mlirlab.magics.cell import OPTIONS, Cell, Option
from mlirlab.magics.line import LineParser
from mlirlab.magics.line_numbers import CellLines
from mlirlab.passes.transform import holds_schedule
from mlirlab.runtime.launch import parameters
from mlirlab.views.style import View, escape, panel

_HELP = """Read MLIR, and make its public functions callable from Python.

    %%mlir [NAME] [options]         the rest of the cell is MLIR
    %mlir FILE [NAME] [options]     the file is

NAME is bound to the Module. A function is never bound over a builtin or a variable of yours.
With no option, the signatures are shown, and a @main that takes no arguments is run.
A cell that holds a schedule shows what each of its steps does.

"""


def line_parser(magic: str, takes_file: bool = False) -> LineParser:
    parser = LineParser(magic)
    if takes_file:
        parser.add_argument("file", metavar="FILE")
    parser.add_argument("name", metavar="NAME", nargs="?")
    for flag, option in OPTIONS.items():
        parser.add_argument(flag, **option.settings)
    return parser


@magics_class
class MLIRMagics(Magics):
    def __init__(self, shell: InteractiveShell, lines: CellLines) -> None:
        super().__init__(shell)
        self._lines = lines

    @no_var_expand
    @line_cell_magic
    def mlir(self, line: str, cell: str | None = None) -> None:
        if cell is None:
            options = line_parser("%mlir", takes_file=True).read(line)
            self._show(read_text(expanduser(options.file)), options.file, options)
        else:
            self._show(self._lines.whole_text(cell), None, line_parser("%%mlir").read(line))

    mlir.__doc__ = _HELP + line_parser("mlir").format_help().rpartition("\n\n")[2]

    def _show(self, text: str, filename: str | None, options: Namespace) -> None:
        if options.name and not is_variable_name(options.name):
            raise MLIRError(f"{options.name} cannot be the name of a Python variable", hint="run %%mlir? for help")
        assert self.shell is not None
        cell = Cell(text, filename, options, self.shell.user_ns)
        chosen = _chosen(options)
        refused = {}
        try:
            refused = bind(cell.module, options.name, cell.variables)
        except MLIRError:
            if not any(option.reads_text for option, _ in chosen):
                raise
        if not chosen:
            display(signatures(cell.module, options.name, refused))
            if holds_schedule(ir_of(cell.module)):
                _show_schedule(cell)
            _run_main(cell)
        else:
            _show_unbound(refused, options.name)
        for option, value in chosen:
            if option.show and (view := option.show(cell, value)) is not None:
                display(view)


def _show_schedule(cell: Cell) -> None:
    from mlirlab.api.log import trace_until_failure

    steps, failure = trace_until_failure(cell.module, "transform-interpreter")
    if not failure or len(steps) > 1:
        display(steps)
    if failure:
        raise failure


def _chosen(options: Namespace) -> list[tuple[Option, object]]:
    """The options that were given and show something, each with its value."""
    chosen = []
    for flag, option in OPTIONS.items():
        value = vars(options)[flag.lstrip("-").replace("-", "_")]
        if option.show and value is not None:
            chosen.append((option, value))
    return chosen


def _show_unbound(refused: dict[str, str], module_name: str | None) -> None:
    notes = [unbound_note(name, reason, module_name) for name, reason in refused.items() if name.isidentifier()]
    if notes:
        display(View(panel("", aside="<br>".join(map(escape, notes))), "\n".join(notes)))


def _run_main(cell: Cell) -> None:
    main = functions_of(ir_of(cell.module)).get("main")
    if main and not main.is_external and not parameters(main):
        display(call_view(cell.module["main"], ()))
