"""LLVM's FileCheck: https://llvm.org/docs/CommandGuide/FileCheck.html

checks.py     finds the CHECK lines of a test
patterns.py   what one of them matches: text, {{regexes}} and [[variables]]
numbers.py    [[#numeric]] variables and expressions
regexes.py    from POSIX regexes to Python's
matching.py   where in the output each may match
"""

from mlirlab.lit.filecheck.checks import read_checks
from mlirlab.lit.filecheck.matching import Mismatch, match_checks
from mlirlab.lit.filecheck.options import Options
