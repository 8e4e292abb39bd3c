"""`%%mlir` and `%mlir`."""

from argparse import Namespace
from os.path import expanduser
from typing import Any

from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

import mlirlab.magics.options  # noqa: F401  (fills OPTIONS)
from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_text
from mlirlab.magics.binding import bind, is_variable_name, signatures, unbound_note
from mlirlab.magics.cell import OPTIONS, Cell
from mlirlab.magics.line import LineParser
from mlirlab.runtime.launch import parameters
from mlirlab.views.calls import call_view
from mlirlab.views.style import View, escape, panel

_HELP = """Read MLIR, and make its public functions callable from Python.

    %%mlir [NAME] [options]         the rest of the cell is MLIR
    %mlir FILE [NAME] [options]     the file is

NAME is bound to the Module. A function is never bound over a builtin or a variable of yours.
With no option, the signatures are shown, and a @main that takes no arguments is run.

"""


def _parser(magic: str, *positionals: str) -> LineParser:
    parser = LineParser(magic)
    for name in positionals:
        parser.add_argument(name, metavar=name.upper(), nargs="?" if name == "name" else None)
    for flag, option in OPTIONS.items():
        parser.add_argument(flag, **option.settings)
    return parser


@magics_class
class MLIRMagics(Magics):
    _blank_lines = 0

    def count_blank_lines(self, info: Any) -> None:
        """IPython drops those above a cell magic, but the user still sees them."""
        raw = info.raw_cell or ""
        self._blank_lines = raw[: len(raw) - len(raw.lstrip())].count("\n")

    @no_var_expand
    @line_cell_magic
    def mlir(self, line: str, cell: str | None = None) -> None:
        if cell is None:
            options = _parser("%mlir", "file", "name").read(line)
            self._show(read_text(expanduser(options.file)), options.file, options)
        else:
            text = "\n" * (self._blank_lines + 1) + cell.removeprefix("\ufeff")
            self._show(text, None, _parser("%%mlir", "name").read(line))

    mlir.__doc__ = _HELP + _parser("mlir").format_help().partition("\n\n")[2]

    def _show(self, text: str, filename: str | None, options: Namespace) -> None:
        if options.name and not is_variable_name(options.name):
            raise MLIRError(f"{options.name} cannot be the name of a Python variable", hint="run %%mlir? for help")
        assert self.shell is not None
        cell = Cell(text, filename, options, self.shell.user_ns)
        values = {flag: getattr(options, flag.lstrip("-").replace("-", "_")) for flag in OPTIONS}
        chosen = [
            (option, values[flag]) for flag, option in OPTIONS.items() if option.show and values[flag] is not None
        ]
        refused = {}
        try:
            refused = bind(cell.module, options.name, cell.variables)
        except MLIRError:
            if not any(option.reads_text for option, _ in chosen):
                raise
        if not chosen:
            display(signatures(cell.module, options.name, refused))
            _run_main(cell)
        elif notes := [
            unbound_note(name, reason, options.name) for name, reason in refused.items() if name.isidentifier()
        ]:
            display(View(panel("", aside="<br>".join(map(escape, notes))), "\n".join(notes)))
        for option, value in chosen:
            if option.show and (view := option.show(cell, value)) is not None:
                display(view)


def _run_main(cell: Cell) -> None:
    main = cell.module._functions.get("main")
    if main and not main.is_external and not parameters(main):
        display(call_view(cell.module["main"], ()))


def register(shell: Any) -> None:
    magics = MLIRMagics(shell)
    shell.register_magics(magics)
    shell.events.register("pre_run_cell", magics.count_blank_lines)
