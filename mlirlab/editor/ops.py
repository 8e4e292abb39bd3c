"""What the editor says about an op, from its declaration."""

import re
from inspect import cleandoc
from textwrap import dedent, shorten

from mlirlab.ir import Op

_LONGEST_SYNTAX = 80


def documentation_of(op_class: type[Op]) -> str:
    return cleandoc(op_class.__doc__ or "")


def example_of(op_class: type[Op]) -> str:
    return dedent(op_class.example).strip("\n").rstrip()


def syntax_of(op_class: type[Op]) -> str:
    """What follows the op's name in its example, which is easier to read than its format string."""
    names = "|".join(re.escape(name) for name in (op_class.name, *op_class.spellings))
    use = re.search(rf'(?<![\w.#!])(?:{names})(?![\w.])"?(.*)', op_class.example)
    return shorten(use[1], _LONGEST_SYNTAX, placeholder=" …") if use else ""
