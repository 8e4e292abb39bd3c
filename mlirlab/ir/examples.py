"""Each op's example as a whole program, for the manual and for the tests."""

import re
from textwrap import dedent, indent

from mlirlab.ir.operation import Op


def example_program(cls: type[Op]) -> str:
    """An example that defines no function is the body of a `@main`. Either way, `@main` runs it."""
    text = dedent(cls.example).strip("\n").rstrip()
    if re.search(r"\b\w+\.func\b", text):
        return text + "\n"
    return f"func.func @main() {{\n{indent(text, '  ')}\n  return\n}}\n"
