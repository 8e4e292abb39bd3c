"""From text to IR and back. No dialect is named here: each op brings its own syntax."""

from mlirlab.syntax import directives
from mlirlab.syntax.formats import Directive
from mlirlab.syntax.interfaces import CustomSyntax, ShortName, Upgradable, printed_name
from mlirlab.syntax.parser import Parser, read_ops
from mlirlab.syntax.printer import Printer, to_text
from mlirlab.syntax.state import OpState
