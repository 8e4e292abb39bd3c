"""Completes MLIR cells and the magics' flags in IPython itself, which is where every front end asks."""

import re
from collections.abc import Callable, Iterator

from IPython.core.completer import Completion
from IPython.core.interactiveshell import InteractiveShell

from mlirlab.classroom import catalogue
from mlirlab.classroom.exercises import REGISTERED
from mlirlab.editor import Candidate, Completions, complete
from mlirlab.editor.candidates import first_sentence, starting_with
from mlirlab.editor.outline import outline_of
from mlirlab.editor.pipelines import complete_pipeline
from mlirlab.editor.tokens import MAGIC_LINE, line_start
from mlirlab.magics.cell import OPTIONS

_TAKES_FLAGS = re.compile(r"\s*%%?mlir\s")
_FLAG_WITH_OPEN_VALUE = re.compile(r"""\s(?P<flag>--[\w-]+)[ =]\s*(?P<value>"[^"]*|'[^']*|(?!-)\S*(?:[{(][^})]*)?)$""")


def complete_cell(text: str, cursor: int) -> Completions | None:
    """None where Python's own completions are wanted: in other cells, for a file, and among a call's arguments."""
    before = text[line_start(text, cursor) : cursor]
    magic = MAGIC_LINE.match(text)
    if magic and cursor > magic.end():
        return complete(text, cursor)
    if not _TAKES_FLAGS.match(before):
        return None
    if given := _FLAG_WITH_OPEN_VALUE.search(before):
        option = OPTIONS.get(given["flag"])
        if option and "metavar" in option.settings:
            return _complete_value(given["flag"], given["value"].lstrip("\"'"), text, cursor)
    typed = before.rpartition(" ")[2]
    if not magic and not typed.startswith("-"):
        return None
    flags = [Candidate(flag, first_sentence(option.settings.get("help") or "")) for flag, option in OPTIONS.items()]
    return starting_with(typed, cursor, [flag for flag in flags if flag.text not in before.split()[:-1]])


def _complete_value(flag: str, typed: str, text: str, cursor: int) -> Completions | None:
    takes = OPTIONS[flag].settings["metavar"]
    if takes == "PIPELINE":
        return complete_pipeline(typed, cursor)
    if takes == "PATH" or "(" in typed:
        return None
    candidates = []
    if takes in ("CALL", "FUNCTION"):
        functions = [statement.symbol for statement in outline_of(text).statements if statement.has_regions]
        candidates = [Candidate(symbol.text.removeprefix("@"), "function") for symbol in functions if symbol]
    elif flag == "--exercise":
        catalogue.everything()  # which registers them
        candidates = [Candidate(name, "exercise") for name in REGISTERED]
    return starting_with(typed, cursor, candidates)


def register(shell: InteractiveShell) -> None:
    """A matcher would be the usual way, but before IPython 8.6 one neither sees the cell nor can silence Python's."""
    complete_python: Callable[[str, int], Iterator[Completion]] = shell.Completer.completions

    def completions(text: str, offset: int) -> Iterator[Completion]:
        found = complete_cell(text, offset)
        if found is None:
            yield from complete_python(text, offset)
            return
        for candidate in found.candidates:
            yield Completion(found.start, offset, candidate.text, type=candidate.detail or "mlir")

    shell.Completer.completions = completions
