"""The course and the manual as a static site. In the repository's root: sphinx-build -c docs/site . build/site"""

import re
from collections.abc import Iterator
from pathlib import Path

from IPython.lib.lexers import IPython3Lexer
from pygments import token
from pygments.lexer import Lexer
from sphinx.application import Sphinx

from mlirlab.classroom.catalogue import UNITS
from mlirlab.views.highlight import tokens

project = html_title = "mlirlab"
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "extension/README.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "build", "**/node_modules"]

extensions = ["myst_nb", "sphinx.ext.githubpages"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the saved outputs need no kernel

html_theme = "furo"
html_additional_pages = {"index": "index.html"}
html_static_path = ["static"]
html_css_files = ["site.css"]
html_show_copyright = html_copy_source = False
templates_path = ["templates"]

_KINDS = {
    "op": token.Keyword,
    "value": token.Name.Variable,
    "symbol": token.Name.Function,
    "type": token.Keyword.Type,
    "attribute": token.Name.Attribute,
    "number": token.Number,
    "string": token.String,
    "comment": token.Comment,
}
Tokens = Iterator[tuple[int, object, str]]


class MLIRLexer(Lexer):
    def get_tokens_unprocessed(self, text: str) -> Tokens:
        position = 0
        for line in text.splitlines(keepends=True):
            for kind, piece in tokens(line):
                yield position, _KINDS.get(kind, token.Text), piece
                position += len(piece)


class CellLexer(Lexer):
    def get_tokens_unprocessed(self, text: str) -> Tokens:
        lexer = MLIRLexer() if text.startswith("%%mlir") else IPython3Lexer()
        return lexer.get_tokens_unprocessed(text)


def _contents(caption: str, pages: list[str]) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```", ""])


def _add_contents(app: Sphinx, name: str, source: list[str]) -> None:
    """The side bar follows the course's units, and then the README's table of the manual."""
    if name == root_doc:
        manual = re.findall(r"^\| \[[\w.-]+\]\((docs/[\w-]+)\.md\)", source[0], re.MULTILINE)
        source[0] += _contents("The course", ["notebooks/00_index"])
        for unit, tutorials in UNITS.items():
            source[0] += _contents(unit, [f"notebooks/{Path(tutorial.notebook).stem}" for tutorial in tutorials])
        source[0] += _contents("Manual", [*manual, "extension/README"])


def setup(app: Sphinx) -> None:
    app.add_lexer("mlir", MLIRLexer)
    app.add_lexer("python", CellLexer)  # the language of every cell
    app.connect("source-read", _add_contents)
