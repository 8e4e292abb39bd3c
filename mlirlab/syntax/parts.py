"""Files of several parts, with a `// -----` line between them, as `mlir-opt --split-input-file` takes."""

import re
from collections.abc import Iterator

from mlirlab.diagnostics import Source

SEPARATOR = "// -----\n"
SEPARATOR_LINE = re.compile(r"^[^\S\n]*//[^\S\n]-----[^\S\n]*$", re.MULTILINE)


def split_parts(source: Source) -> Iterator[Source]:
    """Each keeps the line numbers that it has in the whole."""
    first_line = source.first_line
    for text in SEPARATOR_LINE.split(source.text):
        yield Source(text, source.filename, first_line)
        first_line += text.count("\n")
