"""`%%mlir_log` and `%mlir_log`."""

from os.path import expanduser

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from mlirlab.api.log import load_log, parse_log
from mlirlab.diagnostics import MLIRError
from mlirlab.magics.binding import is_variable_name
from mlirlab.magics.line import LineParser
from mlirlab.magics.line_numbers import CellLines


@magics_class
class LogMagics(Magics):
    def __init__(self, shell: InteractiveShell, lines: CellLines) -> None:
        super().__init__(shell)
        self._lines = lines

    @no_var_expand
    @line_cell_magic
    def mlir_log(self, line: str, cell: str | None = None) -> None:
        """Open the output of --mlir-print-ir-after-all in the pass viewer.

            %%mlir_log [NAME]         the rest of the cell is the log
            %mlir_log FILE [NAME]     the file is, which may be gzipped

        NAME is bound to the PassLog.
        """
        parser = LineParser("%mlir_log" if cell is None else "%%mlir_log")
        if cell is None:
            parser.add_argument("file", metavar="FILE")
        parser.add_argument("name", metavar="NAME", nargs="?")
        options = parser.read(line)
        if options.name and not is_variable_name(options.name):
            raise MLIRError(f"{options.name} cannot be the name of a Python variable", hint="run %mlir_log? for help")
        log = load_log(expanduser(options.file)) if cell is None else parse_log(self._lines.whole_text(cell))
        if options.name and self.shell:
            self.shell.user_ns[options.name] = log
        display(log)
